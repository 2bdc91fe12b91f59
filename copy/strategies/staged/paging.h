/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How threads share a staged copy whose pageable memory has no pages yet, or has none mapped. Page
 * faults then take longer than copying does. Each thread takes the faults of its own piece, since a
 * page that was just zeroed is still in that thread's cache.
 */
#pragma once

#include "copy/strategies/staged/layout.h"

enum ct_pages {
	CT_PAGES_PRESENT,
	CT_PAGES_UNMAPPED,      /* an upload's source, such as a file that has just been mapped */
	CT_PAGES_NEW,           /* a download's destination, which is one span */
	CT_PAGES_NEW_BLOCKS,    /* the same, and so long that it is shared out in blocks of 2 MiB */
	CT_PAGES_NEW_SCATTERED, /* a download's destinations, with gaps between them */
};

struct ct_paging {
	enum ct_pages pages;

	/* For CT_PAGES_NEW_BLOCKS: the whole blocks, as offsets in the packed batch. */
	size_t blocks_start, blocks_end;
	bool has_advised; /* Linux was asked for huge pages */
};

/*
 * Looks at a page or two, and sets how the layout copies. With `may_advise`, ct_paging_end() must
 * follow when the copy is done.
 */
void ct_paging_begin(struct ct_paging *paging, struct ct_layout *layout, bool may_advise);
void ct_paging_end(const struct ct_paging *paging, const struct ct_layout *layout);

/* How much a thread should claim at this offset, or 0 if the pages make no difference. */
size_t ct_paging_piece_bytes(const struct ct_paging *paging, const struct ct_layout *layout,
			     size_t offset);

/* The size of the chunk that starts at this offset: `usual_bytes`, or up to a block's end. */
size_t ct_paging_chunk_bytes(const struct ct_paging *paging, size_t offset, size_t usual_bytes);

static inline bool ct_pages_are_new(const struct ct_paging *paging)
{
	return paging->pages >= CT_PAGES_NEW;
}
