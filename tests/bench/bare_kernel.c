/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/bench/bare_kernel.h"

#include "copy/driver/driver.h"
#include "copy/strategies/strategy.h"

int bare_kernel(void *const *dsts, const void *const *srcs, const size_t *sizes, size_t count,
		int route, unsigned link_blocks, struct CUstream_st *stream)
{
	struct ct_batch batch = { .dsts = dsts, .srcs = srcs, .sizes = sizes, .count = count };
	struct ct_context context;
	struct ct_target target = {
		.context = &context, .stream = stream, .route = route, .link_blocks = link_blocks
	};
	CUresult result = ct_driver_load() || !ct_batch_scan(&batch)
				  ? CUDA_ERROR_INVALID_VALUE
				  : ct_context_enter(&context, stream, NULL, NULL);

	if (result)
		return result;
	result = ct_strategy_prepare(COPYTUNE_STRATEGY_KERNEL, &context, true);
	if (result == CUDA_SUCCESS)
		result = ct_strategy_run(COPYTUNE_STRATEGY_KERNEL, &batch, &target);
	ct_context_leave(&context);
	return result;
}
