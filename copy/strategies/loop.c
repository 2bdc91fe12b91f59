/* `loop`: a cuMemcpyAsync for each copy. */
#include "copy/driver/driver.h"
#include "copy/driver/stream.h"
#include "copy/strategies/strategy.h"

static bool has_pageable_source(const struct ct_batch *batch, int route)
{
	for (size_t i = 0; i < batch->count && route == COPYTUNE_ROUTE_UNKNOWN; i++)
		if (ct_address_is_pageable(batch->srcs[i]))
			return true;
	return route == COPYTUNE_ROUTE_PAGEABLE_H2D;
}

static CUresult run(const struct ct_batch *batch, const struct ct_target *target)
{
	CUresult result = CUDA_SUCCESS;

	/* The driver reads such a source during the call. */
	if (ct_target_must_await(target) && has_pageable_source(batch, target->route))
		result = ct_stream_await(target->context, target->stream);
	for (size_t i = 0; i < batch->count && result == CUDA_SUCCESS; i++)
		result = ct_cuda.cuMemcpyAsync(batch->dsts[i], batch->srcs[i], batch->sizes[i],
					       target->stream);
	return result;
}

const struct ct_strategy_calls ct_loop_calls = { .run = run };
