/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/batch/rows.h"

#include "base/macros.h"
#include "policy/routes.h"

static enum copytune_form form_of(const struct ct_rows *rows, int route)
{
	const struct ct_side *host;

	if (!ct_rows_are_strided(rows))
		return ct_rows_have_device_indices(rows) ? COPYTUNE_FORM_DEVICE_INDEXED
							 : COPYTUNE_FORM_BATCH;
	host = ct_route_table[route].source == CT_DEVICE_MEMORY ? &rows->dst : &rows->src;
	return route != COPYTUNE_ROUTE_D2D && host->stride_bytes > rows->bytes
		       ? COPYTUNE_FORM_HOST_STRIDED
		       : COPYTUNE_FORM_STRIDED;
}

struct copytune_question ct_question_about(const struct ct_batch *batch, int route)
{
	return (struct copytune_question){
		.size = sizeof(struct copytune_question),
		.route = route,
		.count = batch->count,
		.total_bytes = batch->total_bytes,
		.largest_bytes = batch->largest_bytes,
		.form = batch->rows ? form_of(batch->rows, route) : COPYTUNE_FORM_BATCH,
		.is_unaligned = (batch->dst_span.low | batch->src_span.low | batch->total_bytes) %
					CT_ALIGNED_BYTES !=
				0,
	};
}

static bool are_in_range(const struct ct_rows *rows, const struct ct_side *side)
{
	size_t highest = 0;

	if (!side->indices)
		return rows->count <= side->index_limit;
	for (size_t row = 0; row < rows->count && !side->on_device; row++)
		highest = CT_MAX(highest, ct_side_index(rows, side, row));
	return highest < side->index_limit && side->index_limit <= UINT32_MAX;
}

static bool scan_side(const struct ct_rows *rows, const struct ct_side *side,
		      const void *const *layers, struct ct_span *span)
{
	intptr_t bytes, end;

	if (side->stride_bytes < rows->bytes || !are_in_range(rows, side) ||
	    __builtin_mul_overflow(side->index_limit - 1, side->stride_bytes, &bytes) ||
	    __builtin_add_overflow(bytes, rows->bytes, &bytes))
		return false;
	*span = (struct ct_span){ UINTPTR_MAX, 0 };
	for (size_t layer = 0; layer < rows->layers; layer++) {
		uintptr_t start = (uintptr_t)layers[layer];

		if (!start || __builtin_add_overflow(start, bytes, &end))
			return false;
		*span = (struct ct_span){ CT_MIN(span->low, start),
					  CT_MAX(span->high, (uintptr_t)end) };
	}
	return true;
}

bool ct_rows_scan(struct ct_batch *batch)
{
	const struct ct_rows *rows = batch->rows;

	batch->largest_bytes = rows->bytes;
	return !__builtin_mul_overflow(rows->layers, rows->count, &batch->count) &&
	       !__builtin_mul_overflow(batch->count, rows->bytes, &batch->total_bytes) &&
	       batch->total_bytes &&
	       scan_side(rows, &rows->dst, (const void *const *)batch->dsts, &batch->dst_span) &&
	       scan_side(rows, &rows->src, batch->srcs, &batch->src_span);
}

CUresult ct_rows_list(const struct ct_batch *batch, struct ct_list *list)
{
	const struct ct_rows *rows = batch->rows;
	const struct ct_side *dst = &rows->dst, *src = &rows->src;

	if (!ct_list_init(list, batch->count))
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (size_t layer = 0; layer < rows->layers; layer++)
		for (size_t row = 0; row < rows->count; row++)
			ct_list_add(list,
				    (char *)batch->dsts[layer] +
					    ct_side_index(rows, dst, row) * dst->stride_bytes,
				    (const char *)batch->srcs[layer] +
					    ct_side_index(rows, src, row) * src->stride_bytes,
				    rows->bytes);
	return ct_list_end(list);
}
