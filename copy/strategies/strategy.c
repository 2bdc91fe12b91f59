/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/strategy.h"

#define ROW(value, name, ...) [value] = &ct_##name##_ops,
static const struct ct_strategy_ops *const ops[CT_STRATEGY_END] = { CT_STRATEGY_ROWS(ROW) };

CUresult ct_strategy_prepare(int strategy, const struct ct_context *context, bool may_wait)
{
	return ops[strategy]->prepare ? ops[strategy]->prepare(context, may_wait) : CUDA_SUCCESS;
}

CUresult ct_strategy_run(int strategy, const struct ct_batch *batch, const struct ct_target *target)
{
	return ops[strategy]->run(batch, target);
}
