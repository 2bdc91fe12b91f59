/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/parallel_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>

#include "copy/host/cpu_copy.h"
#include "copy/host/faults.h"

/* Threads finish together only if each has several pieces. */
#define PIECES_A_THREAD ((size_t)8)
#define LEAST_PIECE_BYTES (64 * CT_KIB)

/* Threads that make pages in the same 2 MiB contend for the lock of one page table. */
#define MOST_PIECE_BYTES (2 * CT_MIB)

/* The preloaded memcpy() passes a copy of this size straight on, so a piece starts no new loop. */
#define STEP_BYTES (CT_LEAST_PARALLEL_BYTES / 2)

static size_t piece_bytes(size_t bytes, size_t least_pieces)
{
	size_t piece = LEAST_PIECE_BYTES;

	while (piece < MOST_PIECE_BYTES && 2 * piece * least_pieces <= bytes)
		piece *= 2;
	return piece;
}

bool ct_is_on_signal_stack(void)
{
	stack_t stack;

	return sigaltstack(NULL, &stack) || stack.ss_flags & SS_ONSTACK;
}

struct copy {
	struct ct_loop loop;
	char *dst;
	const char *src;
	bool checks_pages, is_untouched;
};

static bool is_accessible(char *dst, const char *src, size_t bytes)
{
	struct ct_page_check check = { 0 };

	for (size_t offset = 0; offset < bytes; offset += CT_LEAST_PAGE_BYTES)
		ct_page_check_add(&check, dst + offset, src + offset);
	ct_page_check_add(&check, dst + bytes - 1, src + bytes - 1);
	return ct_page_check_end(&check);
}

static bool copy_piece(struct ct_loop *loop, size_t offset, size_t bytes)
{
	const struct copy *copy = (struct copy *)loop;
	char *dst = copy->dst + offset;
	const char *src = copy->src + offset;

	if (copy->is_untouched)
		ct_pages_populate(dst, bytes);
	if (copy->checks_pages && !is_accessible(dst, src, bytes))
		return false;
	for (size_t done = 0; done < bytes; done += STEP_BYTES)
		ct_copy_past_cache(dst + done, src + done, CT_MIN(bytes - done, STEP_BYTES));
	ct_copy_fence();
	return true;
}

size_t ct_parallel_memcpy(void *dst, const void *src, size_t bytes, struct ct_threads threads)
{
	struct copy copy = {
		.loop = { copy_piece, bytes, .needs_helpers = true },
		.dst = dst,
		.src = src,
	};
	uintptr_t distance = (uintptr_t)dst - (uintptr_t)src;
	int saved_errno = errno;
	size_t done = 0;

	if (distance >= bytes && -distance >= bytes && !ct_is_on_signal_stack()) {
		copy.checks_pages = ct_faults_are_handled();
		copy.is_untouched = ct_page_was_untouched(copy.dst + bytes / 2);
		copy.loop.piece_bytes = piece_bytes(
			bytes, threads.count * (copy.is_untouched ? 1 : PIECES_A_THREAD));
		done = ct_loop_run(&copy.loop, threads);
	}
	errno = saved_errno;
	return done;
}

struct read {
	struct ct_loop loop;
	int descriptor, flags;
	char *dst;
	off_t offset;
};

static bool read_piece(struct ct_loop *loop, size_t offset, size_t bytes)
{
	const struct read *read = (struct read *)loop;

	return preadv2(read->descriptor, &(struct iovec){ read->dst + offset, bytes }, 1,
		       read->offset + (off_t)offset, read->flags) == (ssize_t)bytes;
}

size_t ct_parallel_pread(int descriptor, void *dst, size_t bytes, off_t offset,
			 struct ct_threads threads)
{
	int saved_errno = errno;
	struct statfs filesystem;
	struct stat file;
	size_t done = 0;

	/* With O_DIRECT the CPU copies nothing. */
	if (!ct_is_on_signal_stack() && fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) &&
	    offset >= 0 && offset < file.st_size && !(fcntl(descriptor, F_GETFL) & O_DIRECT) &&
	    fstatfs(descriptor, &filesystem) == 0) {
		size_t present = CT_MIN(bytes, (size_t)(file.st_size - offset));
		struct read read = {
			.loop = { read_piece, present,
				  piece_bytes(present, threads.count * PIECES_A_THREAD),
				  .needs_helpers = true },
			.descriptor = descriptor,
			/* tmpfs has no disk to wait for, and may refuse the flag. */
			.flags = filesystem.f_type == TMPFS_MAGIC ? 0 : RWF_NOWAIT,
			.dst = dst,
			.offset = offset,
		};

		if (present >= CT_LEAST_PARALLEL_BYTES)
			done = ct_loop_run(&read.loop, threads);
	}
	errno = saved_errno;
	return done;
}
