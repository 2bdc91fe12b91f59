/* SPDX-License-Identifier: Apache-2.0 */
/* The CPU's own copies, into pinned memory and out of it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

#include "base/macros.h"

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23 /* Linux 5.14; earlier kernels refuse it, and pages then fault */
#endif

/* memcpy() that neither reads the destination nor leaves it in the cache, where the CPU can. */
void ct_copy_past_cache(void *dst, const void *src, size_t bytes);

/* Orders this thread's copies before its later stores. */
void ct_copy_fence(void);

/* Has Linux make the pages of a range, which is faster than a fault for each. Whether it did. */
bool ct_pages_populate(void *start, size_t bytes);

/* Makes the page at `address`. Returns whether it was missing. */
bool ct_page_was_untouched(void *address);

/* Maps the page at `address` for reading. Returns whether it was not, as just after mmap(). */
bool ct_page_was_unmapped(const void *address);

/*
 * The offset of the page to test in a range. The first pages may have been mapped for the data
 * before them, and a much later page would disturb a cold file's readahead.
 */
static inline size_t ct_sample_page_offset(size_t bytes)
{
	return CT_MIN(bytes / 2, 256 * CT_KIB);
}

/* One turn of a busy wait. */
static inline void ct_cpu_pause(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}
