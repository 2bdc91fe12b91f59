/* `loop`: a cuMemcpyAsync for each copy. */
#include "copy/driver/driver.h"
#include "copy/strategies/strategy.h"

static CUresult run(const struct ct_batch *batch, const struct ct_target *target)
{
	CUresult result = CUDA_SUCCESS;

	for (size_t i = 0; i < batch->count && result == CUDA_SUCCESS; i++)
		result = ct_cuda.cuMemcpyAsync(batch->dsts[i], batch->srcs[i], batch->sizes[i],
					       target->stream);
	return result;
}

const struct ct_strategy_calls ct_loop_calls = { .run = run };
