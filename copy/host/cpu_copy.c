/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/cpu_copy.h"

#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/macros.h"

#ifdef __x86_64__
#include <immintrin.h>

/* A shorter copy is mostly its two ends, which go through the cache. */
#define LEAST_STREAMED_BYTES 1024

/* A core's prefetcher stops at the end of a page, so copying several pages at once is faster. */
#define PAGE_LINES 64
#define PAGES_AT_ONCE 8
#define LINES_A_TURN 2

#define WITH_AVX2 __attribute__((target("avx2")))

WITH_AVX2 static inline void stream_line(__m256i *dst, const __m256i_u *src, size_t line)
{
	__m256i low = _mm256_loadu_si256(src + 2 * line);
	__m256i high = _mm256_loadu_si256(src + 2 * line + 1);

	_mm256_stream_si256(dst + 2 * line, low);
	_mm256_stream_si256(dst + 2 * line + 1, high);
}

WITH_AVX2 static void stream_lines(__m256i *dst, const __m256i_u *src, size_t lines)
{
	size_t done = 0, pages;

	for (; (pages = CT_MIN((lines - done) / PAGE_LINES, PAGES_AT_ONCE));
	     done += pages * PAGE_LINES)
		for (size_t line = done; line < done + PAGE_LINES; line += LINES_A_TURN)
			for (size_t page = 0; page < pages; page++)
				for (size_t i = 0; i < LINES_A_TURN; i++)
					stream_line(dst, src, line + page * PAGE_LINES + i);
	for (; done < lines; done++)
		stream_line(dst, src, done);
}

void ct_copy_past_cache(void *dst, const void *src, size_t bytes)
{
	size_t head = -(uintptr_t)dst % CT_CACHE_LINE_BYTES, done = 0;

	if (bytes >= LEAST_STREAMED_BYTES && __builtin_cpu_supports("avx2")) {
		size_t lines = (bytes - head) / CT_CACHE_LINE_BYTES;

		memcpy(dst, src, head);
		stream_lines((void *)((char *)dst + head), (const void *)((const char *)src + head),
			     lines);
		done = head + lines * CT_CACHE_LINE_BYTES;
	}
	memcpy((char *)dst + done, (const char *)src + done, bytes - done);
}

void ct_copy_fence(void)
{
	_mm_sfence();
}
#else
/* Arm cores detect a run of stores to whole cache lines, and then do not read those lines. */
void ct_copy_past_cache(void *dst, const void *src, size_t bytes)
{
	memcpy(dst, src, bytes);
}

void ct_copy_fence(void)
{
	__sync_synchronize();
}
#endif

static bool populate(const void *start, size_t bytes, int advice)
{
	size_t offset = (uintptr_t)start & (size_t)(getpagesize() - 1);

	return madvise((char *)start - offset, offset + bytes, advice) == 0;
}

bool ct_pages_populate(void *start, size_t bytes)
{
	return populate(start, bytes, MADV_POPULATE_WRITE);
}

static long faults_so_far(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

/* Not by mincore(), for which systemd's usual filter of system calls kills a service. */
static bool populating_faults(const void *address, int advice)
{
	long before = faults_so_far();

	populate(address, 1, advice);
	return faults_so_far() != before;
}

bool ct_page_was_untouched(void *address)
{
	return populating_faults(address, MADV_POPULATE_WRITE);
}

bool ct_page_was_unmapped(const void *address)
{
	return populating_faults(address, MADV_POPULATE_READ);
}
