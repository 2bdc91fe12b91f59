/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/plan/call.h"

#include "copy/driver/driver.h"

static unsigned strategies_for_stream(CUstream stream, bool is_captured)
{
	if (is_captured)
		return ct_strategies_under_capture();
	if (ct_stream_is_legacy(stream) || (!ct_cuda.batch_13 && !ct_cuda.batch_12))
		return ~CT_BATCH_CALLS;
	return CT_ALL_STRATEGIES;
}

void ct_call_init(struct ct_call *call, const struct ct_context *context, CUstream stream,
		  const struct ct_constraints *constraints)
{
	struct ct_target *target = &call->target;
	int goal = constraints->goal;
	bool follows_waits;

	if (!goal && copytune_default_goal() == COPYTUNE_GOAL_BUSY)
		goal = COPYTUNE_GOAL_BUSY;
	*target = (struct ct_target){ .context = context,
				      .stream = stream,
				      .is_captured = ct_stream_is_captured(stream),
				      .constraints = *constraints };
	target->constraints.goal = goal;
	target->constraints.strategies &= strategies_for_stream(stream, target->is_captured);
	call->has_aliases = ct_device_has_aliases(context->device);

	/* A graph runs later, so what the GPU is doing now says nothing about it. */
	follows_waits = constraints->may_sample && !target->is_captured &&
			(!goal || goal == COPYTUNE_GOAL_BUSY);
	call->monitor = follows_waits ? ct_monitor_find(target) : NULL;
}
