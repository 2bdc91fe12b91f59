/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A batch's entries laid end to end on a line. Any extent of the line can lie in a pinned buffer,
 * so cutting large entries and packing small ones are one thing. No driver calls.
 */
#pragma once

#include "copy/batch/rows.h"

struct ct_segment {
	char *host, *device;
	size_t start, bytes; /* on the line */
};

struct ct_layout {
	struct ct_segment *segments;
	size_t count, packed_bytes;
	bool is_upload;

	/* A strided batch has one segment, its first row. The others follow it on the line. */
	size_t host_pitch, device_pitch; /* else 0 */

	bool skips_cache;  /* the CPU's stores do */
	bool is_untouched; /* the destination has no pages yet */

	/* Room for ct_layout_batch(). */
	void **dsts;
	const void **srcs;
	size_t *sizes;
	struct ct_strided strided;
};

/* A extent of the line, and where its first byte lies in pinned memory. */
struct ct_extent {
	size_t start, end;
	char *pinned;
};

/* The room that a layout needs for each entry. */
#define CT_LAYOUT_ENTRY_BYTES (sizeof(struct ct_segment) + 2 * sizeof(void *) + sizeof(size_t))

/* The layout keeps no pointer to the batch's arrays. */
void ct_layout_init(struct ct_layout *layout, void *room, const struct ct_batch *batch,
		    bool is_upload);

/*
 * The end of the longest extent from `start`, of up to `bytes`, that can be made a batch and that
 * leaves no rest below CT_INLINE_UPLOAD_BYTES.
 */
size_t ct_layout_reach(const struct ct_layout *layout, size_t start, size_t bytes);

/* Calls `visit` for each run of bytes in the extent that is contiguous on the host. */
typedef void ct_layout_visitor(void *context, char *host, char *pinned, size_t bytes);
void ct_layout_visit(const struct ct_layout *layout, struct ct_extent extent,
		     ct_layout_visitor *visit, void *context);

/* Copies any extent between the host's entries and pinned memory. Any thread may. */
void ct_layout_copy(const struct ct_layout *layout, struct ct_extent extent);

/*
 * The scanned batch that copies a extent between pinned memory and the device; with no pinned
 * memory, between the entries themselves. It may be empty, and lasts until the next call.
 */
struct ct_batch ct_layout_batch(struct ct_layout *layout, struct ct_extent extent);
