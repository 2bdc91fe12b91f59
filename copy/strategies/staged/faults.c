/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/staged/faults.h"

#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/macros.h"

#define PAGES_A_CALL 64

static bool is_handled(int signal)
{
	struct sigaction action;

	return sigaction(signal, NULL, &action) ||
	       (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN);
}

bool ct_faults_are_handled(void)
{
	return is_handled(SIGSEGV) || is_handled(SIGBUS);
}

static size_t bytes_to_next_page(const char *address)
{
	return CT_LEAST_PAGE_BYTES - (uintptr_t)address % CT_LEAST_PAGE_BYTES;
}

struct check {
	bool is_upload, has_failed;
	uintptr_t last_page;
	size_t count;
	struct iovec host[PAGES_A_CALL], pinned[PAGES_A_CALL];
};

/* This also makes missing pages, and unlike MADV_POPULATE_READ it scales over threads. */
static void flush(struct check *check)
{
	ssize_t copied = (check->is_upload ? process_vm_readv : process_vm_writev)(
		getpid(), check->pinned, check->count, check->host, check->count, 0);

	check->has_failed |= copied != (ssize_t)check->count;
	check->count = 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes through one of them */
static void add_pages(void *context, char *host, char *pinned, size_t bytes)
{
	struct check *check = context;

	for (size_t offset = 0; offset < bytes; offset += bytes_to_next_page(host + offset)) {
		uintptr_t page = (uintptr_t)(host + offset) / CT_LEAST_PAGE_BYTES;

		if (page == check->last_page)
			continue;
		check->last_page = page;
		check->host[check->count] = (struct iovec){ host + offset, 1 };
		check->pinned[check->count++] = (struct iovec){ pinned + offset, 1 };
		if (check->count == PAGES_A_CALL)
			flush(check);
	}
}

bool ct_extent_is_accessible(const struct ct_layout *layout, struct ct_extent extent)
{
	struct check check = { .is_upload = layout->is_upload, .last_page = UINTPTR_MAX };

	ct_layout_visit(layout, extent, add_pages, &check);
	if (check.count)
		flush(&check);
	return !check.has_failed;
}

/* The stream's earlier work may be writing there, so the store is atomic. */
void ct_destinations_touch(const struct ct_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		const struct ct_rows *rows = batch->rows;
		char *dst =
			rows ? (char *)*batch->dsts + i * rows->dst.stride_bytes : batch->dsts[i];
		size_t bytes = rows ? rows->bytes : batch->sizes[i];

		for (size_t offset = 0; offset < bytes; offset += bytes_to_next_page(dst + offset))
			__atomic_fetch_or((volatile char *)dst + offset, 0, __ATOMIC_RELAXED);
	}
}
