/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/strategy.h"

#define ROW(value, name, ...) [value] = &ct_##name##_ops,
static const struct ct_strategy_ops *const calls[CT_STRATEGY_END] = { CT_STRATEGY_ROWS(ROW) };

CUresult ct_strategy_prepare(int strategy, struct ct_target *target, bool may_wait)
{
	return calls[strategy]->prepare ? calls[strategy]->prepare(target, may_wait) : CUDA_SUCCESS;
}

CUresult ct_strategy_run(int strategy, const struct ct_batch *batch, const struct ct_target *target)
{
	return calls[strategy]->run(batch, target);
}
