/* SPDX-License-Identifier: Apache-2.0 */
/* Asking the policy for a batch's strategy, among those that can run. */
#pragma once

#include "copy/contention/monitor.h"
#include "copy/plan/planner.h"

/* What holds for all parts of one call. */
struct ct_call {
	struct ct_delegate delegate; /* first, so that its function can find the call */
	struct ct_target target;     /* without a route */
	const struct ct_request *request;
	enum copytune_goal goal;
	unsigned strategies; /* that can run */
	bool may_load;
	bool has_aliases;                /* see ct_device_has_aliases() */
	const struct ct_batch *unmerged; /* the caller's, if its runs are being copied; else NULL */
	bool is_delegated;               /* a strategy is having a part of its work run */
	struct ct_monitor *monitor;      /* NULL where the call rules out following the waits */
};

/* A strategy, and the target that has been prepared for it. */
struct ct_pick {
	struct copytune_answer answer;
	struct ct_target target;
};

void ct_call_begin(struct ct_call *call, const struct ct_request *request);

/* Picks without knowing the route, to spare pointer queries. Returns the routes that it suits. */
unsigned ct_choose_for_any_route(const struct ct_call *call, const struct ct_batch *batch,
				 struct ct_pick *pick);

/* Picks within the set `allowed`. It may load a strategy, if that has paid. */
struct ct_pick ct_choose(const struct ct_call *call, const struct ct_batch *batch, int route,
			 unsigned allowed);

/* The policy's answer if every strategy were ready. It prepares and changes nothing. */
struct copytune_answer ct_choose_in_theory(const struct ct_call *call, const struct ct_batch *batch,
					   int route);

/* Looks for what would be picked in place of `taken` if one of the waits had gone. */
bool ct_choose_avoided(const struct ct_call *call, const struct ct_batch *batch,
		       const struct ct_pick *taken, struct ct_pick *avoided);

/* Whether `taken` needs the SMs, and a copy engine would be picked beside another process. */
bool ct_choose_minds_time_slices(const struct ct_call *call, const struct ct_batch *batch,
				 const struct ct_pick *taken);
