/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/execute.h"

#include "base/clock.h"
#include "copy/contention/canary.h"
#include "copy/stats/counters.h"
#include "copy/stats/nvtx.h"
#include "policy/view.h"

/* By their pitch and alignment, rows can take this many times as long as the probe's did. */
#define STRIDED_SPREAD 4

static bool is_strided(const struct ct_batch *batch)
{
	return batch->rows && ct_rows_are_strided(batch->rows);
}

/* The longest that the pick may take with no wait. */
static float expected_us(const struct ct_batch *batch, const struct ct_pick *pick)
{
	float time_us = pick->answer.time_us;

	return is_strided(batch) ? CT_MAX(time_us, STRIDED_SPREAD * (time_us - CT_CANARY_US))
				 : time_us;
}

static void send_canary(const struct ct_call *call, const struct ct_batch *batch,
			const struct ct_pick *taken)
{
	struct ct_pick avoided;

	if (ct_monitor_is_time_sliced(call->monitor)) {
		ct_monitor_seek_time_slice(call->monitor, &taken->target);
		return;
	}
	if (ct_choose_minds_time_slices(call, batch, taken) &&
	    ct_monitor_seek_time_slice(call->monitor, &taken->target))
		return;
	if (ct_choose_avoided(call, batch, taken, &avoided)) {
		bool shares_sms = taken->answer.queue != COPYTUNE_QUEUE_CE &&
				  avoided.answer.queue != COPYTUNE_QUEUE_CE;

		ct_monitor_send_canary(call->monitor, &avoided.target, &avoided.answer,
				       batch->rows ? batch->total_bytes : batch->largest_bytes,
				       shares_sms ? expected_us(batch, taken) : 0);
	}
}

static bool is_watched(const struct ct_call *call, const struct ct_pick *pick)
{
	return call->monitor && pick->answer.weighs_waits;
}

/* On a pageable route every strategy waits in the same queue. */
static bool waits_matter(const struct ct_pick *pick)
{
	return pick->answer.weighs_waits && pick->answer.time_us > 0 &&
	       !ct_route_is_pageable(pick->target.route);
}

/* Whether a sample has begun. */
static bool begin_sample(const struct ct_call *call, const struct ct_pick *pick, bool is_due)
{
	return call->monitor && waits_matter(pick) &&
	       (is_due || ct_monitor_is_due(call->monitor, pick->answer.strategy, false)) &&
	       ct_monitor_begin(call->monitor, &pick->target, pick->answer.queue);
}

bool ct_pick_is_due(const struct ct_call *call, const struct ct_pick *pick)
{
	return is_watched(call, pick) &&
	       ct_monitor_is_due(call->monitor, pick->answer.strategy, true);
}

void ct_pick_canary(const struct ct_call *call, const struct ct_batch *batch,
		    const struct ct_pick *pick)
{
	if (begin_sample(call, pick, false)) {
		send_canary(call, batch, pick);
		ct_monitor_end(call->monitor);
	}
}

int ct_strategy_in_effect(const struct ct_request *request, const struct copytune_answer *answer,
			  int route)
{
	const struct ct_driver_call *original = request->original;
	bool moves_engine = route == COPYTUNE_ROUTE_D2D;

	if (!original)
		return answer->strategy;
	/* The policy answers with a loop where none of the strategies will do. */
	if (!(request->strategies & 1U << answer->strategy))
		return original->strategy;
	if (!ct_is_batch_call(original->strategy))
		moves_engine &= answer->strategy == COPYTUNE_STRATEGY_OVERLAP &&
				(answer->queue == COPYTUNE_QUEUE_CE || answer->time_us == 0);
	return ct_is_batch_call(answer->strategy) && !moves_engine ? original->strategy
								   : (int)answer->strategy;
}

/* What the caller would have done without copytune. */
static int strategy_asked(const struct ct_driver_call *original, const struct ct_batch *batch)
{
	if (original)
		return original->strategy;
	return is_strided(batch) ? COPYTUNE_STRATEGY_LOOP
				 : (int)ct_fixed_rule(batch->largest_bytes);
}

/* Makes the copy that a strategy has handed back with `refusal`. */
static CUresult run_instead(const struct ct_call *call, const struct ct_batch *batch, int route,
			    CUresult refusal, int *strategy)
{
	const struct ct_request *request = call->request;
	struct ct_pick pick;

	if (request->original) {
		*strategy = request->original->strategy;
		*request->passing = CT_PASSED_FOR_NOW;
		return request->original->run(request->original);
	}
	pick = ct_choose(call, batch, route,
			 refusal == CT_WOULD_FAULT ? 1U << COPYTUNE_STRATEGY_LOOP
						   : ~(1U << *strategy));
	*strategy = pick.answer.strategy;
	return ct_strategy_run(*strategy, batch, &pick.target);
}

/* Runs all or a part of what the caller asked for, and not a part of a strategy's work. */
static CUresult run_for_caller(const struct ct_call *call, const struct ct_batch *batch,
			       const struct ct_pick *pick)
{
	const struct ct_request *request = call->request;
	const struct ct_driver_call *original = request->original;
	const struct ct_batch *asked = call->unmerged ? call->unmerged : batch;
	int route = pick->target.route;
	int strategy = ct_strategy_in_effect(request, &pick->answer, route);
	double start_us = ct_is_counting ? ct_now_us() : 0;
	CUresult result;

	if (!original) {
		result = ct_strategy_run(strategy, batch, &pick->target);
	} else if (strategy == original->strategy &&
		   (!call->unmerged || ct_route_is_pageable(route))) {
		*request->passing = call->monitor && waits_matter(pick) ? CT_PASSED_FOR_NOW
									: CT_PASSED_REGARDLESS;
		result = original->run(original);
	} else {
		ct_nvtx_begin(strategy);
		result = ct_strategy_run(strategy, batch, &pick->target);
		ct_nvtx_end();
	}
	if (result == CT_DONE_BY_LOOP) {
		strategy = COPYTUNE_STRATEGY_LOOP;
		result = CUDA_SUCCESS;
	} else if (result == CT_DECLINED || result == CT_WOULD_FAULT) {
		result = run_instead(call, batch, route, result, &strategy);
	}
	if (ct_is_counting && result == CUDA_SUCCESS)
		ct_count_call(asked, route, strategy_asked(original, asked), strategy, start_us);
	return result;
}

CUresult ct_carry_out(const struct ct_call *call, const struct ct_batch *batch,
		      const struct ct_pick *pick, bool is_due)
{
	bool is_sampled = begin_sample(call, pick, is_due);
	CUresult result = call->is_delegated
				  ? ct_strategy_run(pick->answer.strategy, batch, &pick->target)
				  : run_for_caller(call, batch, pick);

	if (is_sampled && result == CUDA_SUCCESS) {
		ct_monitor_time_copy(call->monitor, &pick->target, pick->answer.queue,
				     expected_us(batch, pick));
		send_canary(call, batch, pick);
	}
	if (is_sampled)
		ct_monitor_end(call->monitor);
	if (is_watched(call, pick))
		ct_monitor_note_traffic(call->monitor, pick->target.route, pick->answer.time_us);
	return result;
}

CUresult ct_carry_out_delegated(struct ct_delegate *delegate, const struct ct_batch *batch,
				int route, unsigned allowed)
{
	struct ct_call *call = (struct ct_call *)delegate;
	struct ct_pick pick = ct_choose(call, batch, route, allowed);
	CUresult result;

	/* Towards loading the kernel, all the parts count as one batch. */
	call->may_load = false;
	call->is_delegated = true;
	result = ct_carry_out(call, batch, &pick, false);
	call->is_delegated = false;
	return result;
}
