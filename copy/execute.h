/* SPDX-License-Identifier: Apache-2.0 */
/* Running a plan. It makes no choice, and does not know whether the call was intercepted. */
#pragma once

#include "copy/plan/plan.h"

/* Enqueues the plan's batch. Besides the driver's results it can give those of strategy.h. */
CUresult ct_execute(const struct ct_plan *plan, const struct ct_call *call);

/*
 * ct_execute() runs the strategy between these two, which take any sample that the plan asks for. A
 * caller that makes a driver call of its own instead does so between them too. The second takes
 * what the first returned.
 */
bool ct_sample_begin(const struct ct_plan *plan, const struct ct_call *call);
void ct_sample_end(const struct ct_plan *plan, const struct ct_call *call, bool is_timed,
		   CUresult result);
