/* SPDX-License-Identifier: Apache-2.0 */
/* `batch` and `overlap`: the driver's batch call, without and with its flag. */
#include "copy/driver/driver.h"
#include "copy/strategies/strategy.h"

/* The most entries in one call: drivers have failed on batches of tens of thousands. */
#define MOST_ENTRIES 4096

static CUresult call_driver(const struct ct_batch *batch, unsigned flags, CUstream stream)
{
	CUmemcpyAttributes attributes = { .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
					  .flags = flags };
	CUresult result = CUDA_SUCCESS;

	for (size_t i = 0; i < batch->count && result == CUDA_SUCCESS; i += MOST_ENTRIES) {
		size_t count = CT_MIN(batch->count - i, MOST_ENTRIES), first = 0, failed;

		if (ct_cuda.batch_13)
			result =
				ct_cuda.batch_13(batch->dsts + i, batch->srcs + i, batch->sizes + i,
						 count, &attributes, &first, 1, stream);
		else
			result =
				ct_cuda.batch_12(batch->dsts + i, batch->srcs + i, batch->sizes + i,
						 count, &attributes, &first, 1, &failed, stream);
	}
	return result;
}

static CUresult run_batch(const struct ct_batch *batch, const struct ct_target *target)
{
	return call_driver(batch, 0, target->stream);
}

static CUresult run_overlap(const struct ct_batch *batch, const struct ct_target *target)
{
	return call_driver(batch, CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE, target->stream);
}

const struct ct_strategy_ops ct_batch_ops = { .run = run_batch };
const struct ct_strategy_ops ct_overlap_ops = { .run = run_overlap };
