/* SPDX-License-Identifier: Apache-2.0 */
/* `loop`: a cuMemcpyAsync for each copy, or one 2D or 3D call for strided ones. */
#include "copy/driver/driver.h"
#include "copy/driver/stream.h"
#include "copy/strategies/strategy.h"

static bool has_pageable_source(const struct ct_batch *batch, int route)
{
	for (size_t i = 0; i < ct_batch_entries(batch) && route == COPYTUNE_ROUTE_UNKNOWN; i++)
		if (ct_address_is_pageable(batch->srcs[i]))
			return true;
	return route == COPYTUNE_ROUTE_PAGEABLE_H2D;
}

static CUresult copy_strided(char *dst, const char *src, const struct ct_rows *rows,
			     CUstream stream)
{
	const CUDA_MEMCPY2D copy = {
		.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
		.srcDevice = src,
		.srcPitch = rows->src.stride_bytes,
		.dstMemoryType = CU_MEMORYTYPE_UNIFIED,
		.dstDevice = dst,
		.dstPitch = rows->dst.stride_bytes,
		.WidthInBytes = rows->bytes,
		.Height = rows->count,
	};
	CUresult result = CUDA_SUCCESS;

	if (copy.srcPitch < CT_PITCH_LIMIT_BYTES && copy.dstPitch < CT_PITCH_LIMIT_BYTES)
		return ct_cuda.cuMemcpy2DAsync(&copy, stream);
	for (size_t row = 0; row < rows->count && result == CUDA_SUCCESS; row++)
		result = ct_cuda.cuMemcpyAsync(dst + row * copy.dstPitch, src + row * copy.srcPitch,
					       rows->bytes, stream);
	return result;
}

static CUresult run(const struct ct_batch *batch, const struct ct_target *target)
{
	CUresult result = CUDA_SUCCESS;

	/* The driver reads such a source during the call. */
	if (ct_target_must_await(target) && has_pageable_source(batch, target->route))
		result = ct_stream_await(target->context, target->stream);
	if (ct_batch_volume(batch) && result == CUDA_SUCCESS)
		return ct_cuda.cuMemcpy3DAsync(batch->rows->volume, target->stream);
	if (batch->rows && result == CUDA_SUCCESS)
		return copy_strided(*batch->dsts, *batch->srcs, batch->rows, target->stream);
	for (size_t i = 0; i < batch->count && result == CUDA_SUCCESS; i++)
		result = ct_cuda.cuMemcpyAsync(batch->dsts[i], batch->srcs[i], batch->sizes[i],
					       target->stream);
	return result;
}

const struct ct_strategy_ops ct_loop_ops = { .run = run };
