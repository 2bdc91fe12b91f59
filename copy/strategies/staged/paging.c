/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/staged/paging.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "copy/host/cpu_copy.h"
#include "copy/host/pages.h"
#include "copy/host/sysfs.h"

/* A page table maps one block, and so does a huge page. */
#define BLOCK_BYTES CT_HUGE_PAGE_BYTES

/* Looking at a page takes three system calls, which shorter copies would notice. */
#define LEAST_DOWNLOAD_BYTES (256 * CT_KIB)
#define LEAST_UPLOAD_BYTES (2 * CT_MIB)
#define LEAST_ENTRY_BYTES (32 * CT_KIB)

/* A shorter span has too few blocks for the threads. */
#define LEAST_BLOCKS_BYTES (16 * CT_MIB)

/* Threads that fault close together wait for each other. Linux maps a file's pages 16 at a time. */
#define FAULTING_PIECE_BYTES (256 * CT_KIB)
#define LEAST_PIECE_BYTES (64 * CT_KIB)
#define SPAN_PIECES 8
#define SCATTERED_PIECES 16

static bool gives_huge_pages_on_advice;

static void read_huge_page_setting(void)
{
	char setting[64];

	ct_attribute_read("/sys/kernel/mm/transparent_hugepage/enabled", setting, sizeof(setting));
	gives_huge_pages_on_advice = strstr(setting, "[madvise]");
}

/* All of the span's pages, so that a buffer with a mapping of its own keeps it in one piece. */
static bool advise(const struct ct_layout *layout, int advice)
{
	const struct ct_segment *span = layout->segments;
	size_t offset = (uintptr_t)span->host % (size_t)getpagesize();

	return madvise(span->host - offset, offset + span->bytes, advice) == 0;
}

/*
 * Touches two pages of the first whole block. If the first touch also makes the second page, the
 * program already gets huge pages, and no advice is needed. Threads share that block in short
 * pieces, as they do the span's two ends.
 */
static void begin_blocks(struct ct_paging *paging, const struct ct_layout *layout, bool may_advise)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct ct_segment *span = layout->segments;
	size_t head_bytes = -(uintptr_t)span->host % BLOCK_BYTES;
	char *block = span->host + head_bytes;

	if (!ct_page_was_untouched(block + BLOCK_BYTES / 4))
		return;
	paging->pages = CT_PAGES_NEW_BLOCKS;
	paging->blocks_start = span->start + head_bytes + BLOCK_BYTES;
	paging->blocks_end = layout->packed_bytes - (span->bytes - head_bytes) % BLOCK_BYTES;
	pthread_once(&once, read_huge_page_setting);
	paging->has_advised = may_advise && gives_huge_pages_on_advice &&
			      ct_page_was_untouched(block + BLOCK_BYTES * 3 / 4) &&
			      advise(layout, MADV_HUGEPAGE);
}

/* An address in the longest run of host memory, or NULL if all are short. */
static char *find_sample(const struct ct_layout *layout)
{
	const struct ct_segment *longest = layout->segments;
	size_t bytes;

	for (size_t i = 1; i < layout->count; i++)
		if (layout->segments[i].bytes > longest->bytes)
			longest = &layout->segments[i];
	bytes = ct_layout_host_span(layout) ? layout->packed_bytes - longest->start
					    : longest->bytes;
	return bytes >= LEAST_ENTRY_BYTES ? longest->host + ct_sample_page_offset(bytes) : NULL;
}

static void begin_upload(struct ct_paging *paging, const struct ct_layout *layout)
{
	const char *sample = find_sample(layout);

	if (sample && ct_page_was_unmapped(sample))
		paging->pages = CT_PAGES_UNMAPPED;
}

static void begin_download(struct ct_paging *paging, struct ct_layout *layout, bool may_advise)
{
	bool is_span = ct_layout_host_span(layout);
	char *sample = find_sample(layout);

	if (is_span && !layout->host_pitch && layout->packed_bytes >= LEAST_BLOCKS_BYTES)
		begin_blocks(paging, layout, may_advise);
	else if (sample && ct_page_was_untouched(sample))
		paging->pages = is_span ? CT_PAGES_NEW : CT_PAGES_NEW_SCATTERED;
	if (!ct_pages_are_new(paging))
		return;
	layout->skips_cache = false;
	/* In a shared page table, faults contend less for the lock than populating does. */
	layout->populated_bytes = is_span ? BLOCK_BYTES : LEAST_ENTRY_BYTES;
}

void ct_paging_begin(struct ct_paging *paging, struct ct_layout *layout, bool may_advise)
{
	*paging = (struct ct_paging){ CT_PAGES_PRESENT };
	if (layout->is_upload && layout->packed_bytes >= LEAST_UPLOAD_BYTES)
		begin_upload(paging, layout);
	else if (!layout->is_upload && layout->packed_bytes >= LEAST_DOWNLOAD_BYTES)
		begin_download(paging, layout, may_advise);
}

/* If the program reused these addresses for sparse data, huge pages would take more memory. */
void ct_paging_end(const struct ct_paging *paging, const struct ct_layout *layout)
{
	if (paging->has_advised)
		advise(layout, MADV_NOHUGEPAGE);
}

size_t ct_paging_piece_bytes(const struct ct_paging *paging, const struct ct_layout *layout,
			     size_t offset)
{
	size_t bytes = CT_MIN(layout->packed_bytes / SPAN_PIECES, FAULTING_PIECE_BYTES);

	if (paging->pages == CT_PAGES_PRESENT)
		return 0;
	if (paging->pages == CT_PAGES_NEW_SCATTERED)
		bytes = layout->packed_bytes / SCATTERED_PIECES;
	/* Two threads that fault on one huge page each zero a page of their own. */
	if (paging->blocks_start <= offset && offset < paging->blocks_end)
		bytes = BLOCK_BYTES;
	return CT_MAX(bytes - bytes % LEAST_PIECE_BYTES, LEAST_PIECE_BYTES);
}

size_t ct_paging_chunk_bytes(const struct ct_paging *paging, size_t offset, size_t usual_bytes)
{
	if (paging->pages != CT_PAGES_NEW_BLOCKS)
		return usual_bytes;
	return BLOCK_BYTES - (offset - paging->blocks_start) % BLOCK_BYTES;
}
