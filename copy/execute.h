/* SPDX-License-Identifier: Apache-2.0 */
/* Running a pick: by its strategy or by the program's own call, counted, and now and then sampled.
 */
#pragma once

#include "copy/plan/choose.h"

/* With `is_due`, the caller has already found that it is to be sampled. */
CUresult ct_carry_out(const struct ct_call *call, const struct ct_batch *batch,
		      const struct ct_pick *pick, bool is_due);

/* The function of a call's delegate. */
CUresult ct_carry_out_delegated(struct ct_delegate *delegate, const struct ct_batch *batch,
				int route, unsigned allowed);

/* Counts a pick that was made with no route. Returns whether to sample it, which takes the route.
 */
bool ct_pick_is_due(const struct ct_call *call, const struct ct_pick *pick);

/* For a pick that will share a call with others, and so cannot be timed: only its canary is sent.
 */
void ct_pick_canary(const struct ct_call *call, const struct ct_batch *batch,
		    const struct ct_pick *pick);

/* The strategy as which a pick runs. One that comes to a program's own call is left to that. */
int ct_strategy_in_effect(const struct ct_request *request, const struct copytune_answer *answer,
			  int route);
