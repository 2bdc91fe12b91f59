/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The packed form of a batch: its entries end to end, each at an offset. Any extent of it can lie
 * in a pinned buffer, so cutting large entries and packing small ones are the same thing. No driver
 * calls.
 */
#pragma once

#include "copy/batch/volume.h"

/* An entry, or a part of one. */
struct ct_segment {
	char *host, *device;
	size_t start, bytes; /* in the packed batch */
};

struct ct_layout {
	struct ct_segment *segments;
	size_t count, packed_bytes;
	bool is_upload;

	/* A strided batch has one segment, its first row. The other rows follow with no gaps. */
	size_t host_pitch, device_pitch; /* 0 for any other batch */

	/* For a volume, or else NULL and zeros. Only the caller's thread may follow the pointer. */
	const CUDA_MEMCPY3D *volume;
	size_t slice_bytes;    /* when packed */
	size_t host_slice_gap; /* on the host, beyond the pitch of a slice's last row */

	bool skips_cache;       /* the CPU copies with non-temporal stores */
	size_t populated_bytes; /* before it copies a run this long, it makes its pages */

	/* Room for ct_layout_batch(). */
	void **dsts;
	const void **srcs;
	size_t *sizes;
	struct ct_volume part;
};

/* A range of offsets in the packed batch, and where its first byte lies in pinned memory. */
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
 * The start of the batch's host memory, if that is one run of `packed_bytes - segments->start`
 * bytes in the packed order. Otherwise NULL.
 */
char *ct_layout_host_span(const struct ct_layout *layout);

/*
 * The end of the longest extent from `start`, of up to `bytes`, that ct_layout_batch() can express.
 * It never leaves less than CT_INLINE_UPLOAD_BYTES for the last chunk.
 */
size_t ct_layout_chunk_end(const struct ct_layout *layout, size_t start, size_t bytes);

/* Calls `visit` for each run of bytes in the extent that is contiguous on the host. */
typedef void ct_layout_visitor(void *context, char *host, char *pinned, size_t bytes);
void ct_layout_visit(const struct ct_layout *layout, struct ct_extent extent,
		     ct_layout_visitor *visit, void *context);

/* Copies any extent between the program's memory and pinned memory. Any thread may call it. */
void ct_layout_copy(const struct ct_layout *layout, struct ct_extent extent);

/*
 * The scanned batch that copies an extent between pinned memory and the device. If `extent.pinned`
 * is NULL, it copies between the program's memory and the device. It may be empty, and is valid
 * until the next call.
 */
struct ct_batch ct_layout_batch(struct ct_layout *layout, struct ct_extent extent);
