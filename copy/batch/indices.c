/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/batch/indices.h"

#include <stdlib.h>

#include "copy/driver/driver.h"
#include "copy/driver/stream.h"

static CUresult download(const struct ct_rows *rows, struct ct_side *side, int64_t *room,
			 CUstream stream)
{
	const void *indices = side->indices;

	if (!side->on_device)
		return CUDA_SUCCESS;
	side->indices = room;
	side->on_device = false;
	return ct_cuda.cuMemcpyAsync(room, indices, rows->count * rows->index_bytes, stream);
}

static void keep_in_range(struct ct_rows *rows, int64_t *dsts, int64_t *srcs)
{
	size_t kept = 0;

	for (size_t row = 0; row < rows->count; row++) {
		size_t dst = ct_side_index(rows, &rows->dst, row);
		size_t src = ct_side_index(rows, &rows->src, row);

		dsts[kept] = (int64_t)dst;
		srcs[kept] = (int64_t)src;
		kept += dst < rows->dst.index_limit && src < rows->src.index_limit;
	}
	rows->dst.indices = dsts;
	rows->src.indices = srcs;
	rows->index_bytes = sizeof(*dsts);
	rows->count = kept;
}

CUresult ct_indices_fetch(const struct ct_batch *batch, const struct ct_context *context,
			  CUstream stream, struct ct_fetched_indices *fetched)
{
	static const unsigned one = 1;
	struct ct_rows *rows = &fetched->rows;
	size_t count = batch->rows->count;
	int64_t *room = reallocarray(NULL, count, 4 * sizeof(*room));
	CUresult result;

	*fetched = (struct ct_fetched_indices){
		{ .dsts = batch->dsts, .srcs = batch->srcs, .rows = rows }, *batch->rows, room
	};
	if (!room)
		return CUDA_ERROR_OUT_OF_MEMORY;
	result = download(rows, &rows->dst, room, stream);
	if (result == CUDA_SUCCESS)
		result = download(rows, &rows->src, room + count, stream);
	if (result == CUDA_SUCCESS)
		result = ct_stream_await(context, stream);
	if (result)
		return result;
	keep_in_range(rows, room + 2 * count, room + 3 * count);
	if (rows->count && !ct_batch_scan(&fetched->batch))
		return CUDA_ERROR_INVALID_VALUE;
	return rows->count < count && rows->out_of_range
		       ? ct_cuda.cuMemcpyAsync(rows->out_of_range, &one, sizeof(one), stream)
		       : CUDA_SUCCESS;
}
