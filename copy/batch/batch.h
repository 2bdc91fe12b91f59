/* SPDX-License-Identifier: Apache-2.0 */
/* A batch of copies, and what one pass over it shows. No driver calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "copy/driver/cuda_abi.h"

/* The addresses from `low` up to, but not including, `high`. */
struct ct_span {
	uintptr_t low, high;
};

/* Where the rows lie in each layer of the sources or the destinations. */
struct ct_side {
	size_t stride_bytes;
	size_t index_limit;  /* how many rows a layer has room for */
	const void *indices; /* or NULL for 0, 1, 2 and so on */
	bool on_device;      /* the indices are in device memory */
	bool is_array;       /* the rows are in a CUDA array, and have no addresses */
};

/* Copies of one size, at the same offsets in each layer: a 2D copy's rows, or blocks by index. */
struct ct_rows {
	struct ct_side dst, src;
	size_t layers;
	size_t count, bytes;    /* in each layer, and of each row */
	size_t index_bytes;     /* 4 or 8 */
	unsigned *out_of_range; /* or NULL */

	/* Unless NULL, only this 3D copy says where the rows are. See copy/batch/volume.h. */
	const CUDA_MEMCPY3D *volume;
};

struct ct_batch {
	void *const *dsts;
	const void *const *srcs;
	const size_t *sizes;
	size_t count; /* of copies */

	/* With rows, `dsts` and `srcs` hold where each layer starts, and there are no sizes. */
	const struct ct_rows *rows;

	/* From ct_batch_scan(). */
	size_t total_bytes, largest_bytes;
	struct ct_span dst_span, src_span;
};

/* The length of the batch's arrays. */
static inline size_t ct_batch_entries(const struct ct_batch *batch)
{
	return batch->rows ? batch->rows->layers : batch->count;
}

static inline const CUDA_MEMCPY3D *ct_batch_volume(const struct ct_batch *batch)
{
	return batch->rows ? batch->rows->volume : NULL;
}

/* Fills in the totals and spans. False if an entry is empty, NULL or outside any address space. */
bool ct_batch_scan(struct ct_batch *batch);

/*
 * A batch that owns its arrays. It starts with `dsts` NULL, and may be filled any number of times.
 * Free it whether or not filling it succeeds.
 */
struct ct_list {
	struct ct_batch batch;
	void **dsts;
	const void **srcs;
	size_t *sizes;
};

/* Empties the list, and makes room for this many entries. False when out of memory. */
bool ct_list_init(struct ct_list *list, size_t room);
void ct_list_free(const struct ct_list *list);

static inline void ct_list_add(struct ct_list *list, void *dst, const void *src, size_t bytes)
{
	list->dsts[list->batch.count] = dst;
	list->srcs[list->batch.count] = src;
	list->sizes[list->batch.count++] = bytes;
}

/* Scans the list once it is filled. Gives CUDA_ERROR_INVALID_VALUE if ct_batch_scan() fails. */
CUresult ct_list_end(struct ct_list *list);

/*
 * Lists the entries that are not empty; with `routes`, only those whose route is in the set
 * `wanted`.
 */
CUresult ct_batch_select(const struct ct_batch *batch, const unsigned char *routes, unsigned wanted,
			 struct ct_list *part);

/* Whether a sample of the entries has a run: an entry that continues the last on both sides. */
bool ct_batch_has_runs(const struct ct_batch *batch);

/* Lists a scanned batch with each such run as one entry. */
CUresult ct_batch_merge(const struct ct_batch *batch, struct ct_list *merged);
