/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/pages.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "copy/host/cpu_copy.h"
#include "copy/host/numa.h"
#include "copy/host/pool.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1; earlier kernels refuse it */
#endif

/* About what the driver takes to make a huge page's worth of small pages. */
#define SMALL_PAGES_US 1000

/*
 * How far huge pages may fall behind that rate, as when a helper is preempted. What they have
 * gained in earlier allocations adds to the grace.
 */
#define LEAST_GRACE_US 2000
#define MOST_GRACE_US 20000

/* After huge pages have lost time, they are not tried for this many times as long. */
#define PAUSE_RATIO 100
#define LONGEST_PAUSE_US 60e6

/* The small pages of a shared mapping go into one tree, under a lock. More threads are slower. */
#define MOST_SHARED_PAGE_THREADS 4

static _Atomic double grace_us = LEAST_GRACE_US, huge_pages_paused_until_us;

struct small_pages {
	struct ct_loop loop;
	char *start;
	bool (*make)(void *start, size_t bytes);
	bool has_policy;
	struct ct_memory_policy policy;
};

/* For a new mapping. Pages from ct_pages_populate() take 1.5 times as long to free. */
static bool write_zeros(void *start, size_t bytes)
{
	for (size_t offset = 0; offset < bytes; offset += CT_LEAST_PAGE_BYTES)
		((volatile char *)start)[offset] = 0;
	return true;
}

static bool make_piece(struct ct_loop *loop, size_t offset, size_t bytes)
{
	const struct small_pages *pages = (struct small_pages *)loop;
	struct ct_memory_policy own;
	bool changes_policy = pages->has_policy && ct_memory_policy_get(&own), is_made;

	if (changes_policy)
		ct_memory_policy_set(&pages->policy);
	is_made = pages->make(pages->start + offset, bytes);
	if (changes_policy)
		ct_memory_policy_set(&own);
	return is_made;
}

/* One thread would be slower than the driver. Returns whether any page was made. */
static bool make_small_pages(bool (*make)(void *start, size_t bytes), void *start, size_t bytes,
			     struct ct_threads threads)
{
	struct small_pages pages = {
		.loop = { make_piece, bytes, CT_HUGE_PAGE_BYTES, .needs_helpers = true },
		.start = start,
		.make = make,
	};

	pages.has_policy = ct_memory_policy_get(&pages.policy);
	if (!pages.has_policy && ct_host_has_several_nodes())
		return false;
	ct_memory_policy_name_node(&pages.policy);
	return ct_loop_run(&pages.loop, threads);
}

struct huge_pages {
	struct ct_loop loop;
	char *start;
	double start_us;
	atomic_size_t made;
	atomic_bool is_refused; /* the kernel has no such pages for this process */
};

/* How much longer the huge pages have taken so far than small pages would have. */
static double lost_us(const struct huge_pages *pages)
{
	return ct_real_us() - pages->start_us - SMALL_PAGES_US * (double)pages->made;
}

/* On a fragmented host this compacts memory, which can take long and still fail. */
static bool collapse(struct ct_loop *loop, size_t offset, size_t bytes)
{
	struct huge_pages *pages = (struct huge_pages *)loop;

	if (madvise(pages->start + offset, bytes, MADV_COLLAPSE) == 0)
		pages->made++;
	else if (errno == EINVAL)
		pages->is_refused = true;
	return !pages->is_refused && lost_us(pages) < grace_us;
}

/*
 * Shared memory usually gets no huge page from a fault, but MADV_COLLAPSE makes one around a small
 * page, on that page's node. So the caller makes the small pages. An interleaving policy picks the
 * node by a page's index, so the index varies. Returns the offset at which it gave up, or the end.
 */
static size_t make_huge_pages(char *start, size_t count, struct ct_threads threads)
{
	struct huge_pages pages = {
		.loop = { collapse, count * CT_HUGE_PAGE_BYTES, CT_HUGE_PAGE_BYTES },
		.start = start,
	};
	double loss_us;
	size_t stop;

	for (size_t i = 0; i < count; i++)
		start[i * CT_HUGE_PAGE_BYTES + i * 0x9e3779b1 % CT_HUGE_PAGE_BYTES] = 0;
	/* The pages stay, since they are shared. A mapped one costs its collapse a TLB flush. */
	madvise(start, pages.loop.bytes, MADV_DONTNEED);
	pages.start_us = ct_real_us();
	stop = ct_loop_run(&pages.loop, threads);
	loss_us = lost_us(&pages);
	if (pages.is_refused && !pages.made)
		huge_pages_paused_until_us = ct_real_us() + LONGEST_PAUSE_US;
	else if (loss_us >= grace_us || !pages.made)
		huge_pages_paused_until_us =
			ct_real_us() + CT_MIN(PAUSE_RATIO * loss_us, LONGEST_PAUSE_US);
	grace_us = CT_MIN(CT_MAX(grace_us - loss_us, LEAST_GRACE_US), MOST_GRACE_US);
	return stop;
}

/* The driver refuses more. Where Linux overcommits freely, making the pages would end in a kill. */
static bool fits_in_memory(size_t bytes)
{
	return bytes / (size_t)getpagesize() < (size_t)sysconf(_SC_PHYS_PAGES);
}

static char *map_aligned(size_t bytes)
{
	size_t room_bytes = bytes + CT_HUGE_PAGE_BYTES;
	char *room = mmap(NULL, room_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *start;

	if (room == MAP_FAILED)
		return NULL;
	start = room + -(uintptr_t)room % CT_HUGE_PAGE_BYTES;
	if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) == MAP_FAILED) {
		munmap(room, room_bytes);
		return NULL;
	}
	munmap(room, (size_t)(start - room));
	munmap(start + bytes, (size_t)(room + CT_HUGE_PAGE_BYTES - start));
	return start;
}

void *ct_pages_map(size_t bytes, struct ct_threads threads)
{
	struct ct_threads few = { CT_MIN(threads.count, MOST_SHARED_PAGE_THREADS),
				  threads.ignores_load };
	size_t page_bytes = (size_t)getpagesize();
	/* With larger small pages, as on some Arm hosts, a huge page is far larger too. */
	bool tries_huge_pages =
		page_bytes == CT_LEAST_PAGE_BYTES &&
		(threads.ignores_load || ct_real_us() >= huge_pages_paused_until_us);
	size_t done = 0;
	char *start;

	if (threads.count > 1)
		ct_pool_start();
	if (bytes < CT_HUGE_PAGE_BYTES || !fits_in_memory(bytes) ||
	    (!tries_huge_pages &&
	     (bytes < 2 * CT_HUGE_PAGE_BYTES || ct_threads_available(few) == 1)))
		return NULL;
	start = map_aligned((bytes + page_bytes - 1) / page_bytes * page_bytes);
	/* After mlockall(), mmap() has made every page. */
	if (!start || !ct_page_was_untouched(start))
		return start;
	if (tries_huge_pages)
		done = make_huge_pages(start, bytes / CT_HUGE_PAGE_BYTES, threads);
	if (bytes - done > CT_HUGE_PAGE_BYTES)
		make_small_pages(write_zeros, start + done, bytes - done, few);
	return start;
}

enum backing {
	OTHER_MEMORY,
	PRIVATE_MEMORY,
	SHARED_MEMORY
};

/* A line is like "7f00-7f80 rw-s 00000000 00:01 2052      /dev/zero (deleted)". */
static enum backing backing_in(const char *permissions_onward)
{
	static const char *const shared[] = { "/dev/zero ", "/dev/shm/", "/memfd:", "/SYSV" };
	const char *path = strchr(permissions_onward, '/');

	if (permissions_onward[3] == 'p')
		return PRIVATE_MEMORY;
	for (size_t i = 0; path && i < CT_LENGTH(shared); i++)
		if (strncmp(path, shared[i], strlen(shared[i])) == 0)
			return SHARED_MEMORY;
	return OTHER_MEMORY;
}

/* What backs a range, if it lies in one mapping. */
static enum backing backing_of(uintptr_t start, size_t bytes)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	enum backing backing = OTHER_MEMORY;
	uintptr_t high = 0;
	char *line = NULL, *rest;
	size_t capacity;

	if (!maps)
		return backing;
	while (high <= start && getline(&line, &capacity, maps) > 0) {
		uintptr_t low = strtoul(line, &rest, 16);

		high = strtoul(rest + 1, &rest, 16);
		if (low <= start && start < high && bytes <= high - start)
			backing = backing_in(rest + 1);
	}
	free(line);
	fclose(maps);
	return backing;
}

/* Not for a file on disk: populating would dirty it, and Linux may then refuse to pin it. */
static bool lacks_pages(void *start, size_t bytes, enum backing backing)
{
	return backing != OTHER_MEMORY && ct_page_was_untouched((char *)start + bytes / 2);
}

bool ct_pages_would_prefault(void *start, size_t bytes)
{
	return lacks_pages(start, bytes, backing_of((uintptr_t)start, bytes));
}

bool ct_pages_prefault(void *start, size_t bytes, struct ct_threads threads)
{
	enum backing backing;

	if (threads.count <= 1 || !fits_in_memory(bytes))
		return false;
	ct_pool_start();
	if (ct_threads_available(threads) == 1)
		return false;
	backing = backing_of((uintptr_t)start, bytes);
	if (backing == SHARED_MEMORY)
		threads.count = CT_MIN(threads.count, MOST_SHARED_PAGE_THREADS);
	return lacks_pages(start, bytes, backing) &&
	       make_small_pages(ct_pages_populate, start, bytes, threads);
}
