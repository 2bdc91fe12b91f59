/* SPDX-License-Identifier: Apache-2.0 */
/* Batches that are given as rows. No driver calls. */
#pragma once

#include "copy/batch/batch.h"
#include "policy/forms.h"

/* A 2D copy as a batch. It points into itself, so it must stay where it was made. */
struct ct_strided {
	struct ct_batch batch;
	struct ct_rows rows;
	void *dst;
	const void *src;
};

/* Rows with no gaps on either side make a single copy. The batch has yet to be scanned. */
static inline void ct_strided_init(struct ct_strided *it, void *dst, size_t dst_pitch,
				   const void *src, size_t src_pitch, size_t width, size_t height)
{
	size_t total_bytes;

	*it = (struct ct_strided){
		.batch = { .dsts = &it->dst, .srcs = &it->src, .count = height, .rows = &it->rows },
		.rows = { .dst = { .stride_bytes = dst_pitch, .index_limit = height },
			  .src = { .stride_bytes = src_pitch, .index_limit = height },
			  .layers = 1,
			  .count = height,
			  .bytes = width },
		.dst = dst,
		.src = src,
	};
	if (dst_pitch < width || src_pitch < width ||
	    (height > 1 && (dst_pitch > width || src_pitch > width)) ||
	    __builtin_mul_overflow(width, height, &total_bytes))
		return;
	it->rows.bytes = total_bytes;
	it->batch = (struct ct_batch){
		.dsts = &it->dst, .srcs = &it->src, .sizes = &it->rows.bytes, .count = 1
	};
}

/* From a layer's start to the end of the last row that it has room for. */
static inline size_t ct_side_bytes(const struct ct_rows *rows, const struct ct_side *side)
{
	return (side->index_limit - 1) * side->stride_bytes + rows->bytes;
}

/* The index of a row, if the host can read it. A negative index comes out above any limit. */
static inline size_t ct_side_index(const struct ct_rows *rows, const struct ct_side *side,
				   size_t row)
{
	if (!side->indices)
		return row;
	return rows->index_bytes == sizeof(int32_t) ? (size_t)((const int32_t *)side->indices)[row]
						    : (size_t)((const int64_t *)side->indices)[row];
}

static inline bool ct_rows_are_strided(const struct ct_rows *rows)
{
	return rows->layers == 1 && !rows->dst.indices && !rows->src.indices;
}

static inline bool ct_rows_have_device_indices(const struct ct_rows *rows)
{
	return rows->dst.on_device || rows->src.on_device;
}

/* What the policy needs to know about any scanned batch. The caller adds what it allows. */
struct copytune_question ct_question_about(const struct ct_batch *batch, int route);

/* ct_batch_scan() for rows. It also refuses too short a stride, and a host index out of range. */
bool ct_rows_scan(struct ct_batch *batch);

/* Lists each row as an entry. The host must be able to read the indices. */
CUresult ct_rows_list(const struct ct_batch *batch, struct ct_list *list);
