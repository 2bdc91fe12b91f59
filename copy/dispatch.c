#include "copy/dispatch.h"

#include <stdlib.h>

#include "base/clock.h"
#include "copy/allocations.h"
#include "copy/choose.h"
#include "copy/driver/stream.h"
#include "copy/indices.h"
#include "copy/marks.h"
#include "copy/route.h"
#include "copy/tally/tally.h"
#include "copy/waits/scout.h"
#include "policy/view.h"

/* By their pitch and alignment, rows can take this many times as long as the probe's did. */
#define STRIDED_SPREAD 4

/* Fewer rows in a layer cost the driver less as entries than as a 2D call. */
#define LEAST_STRIDED_ROWS 8

/* The longest that the pick may take with no wait. */
static float expected_us(const struct ct_batch *batch, const struct ct_pick *pick)
{
	float time_us = pick->answer.time_us;

	if (!batch->rows || !ct_rows_are_strided(batch->rows))
		return time_us;
	return CT_MAX(time_us, STRIDED_SPREAD * (time_us - CT_SCOUT_US));
}

static void scout_for_avoided(const struct ct_call *call, const struct ct_batch *batch,
			      const struct ct_pick *taken)
{
	struct ct_pick avoided;

	if (ct_choose_avoided(call, batch, taken, &avoided)) {
		bool shares_sms = taken->answer.queue != COPYTUNE_QUEUE_CE &&
				  avoided.answer.queue != COPYTUNE_QUEUE_CE;

		ct_watch_send_scout(call->watch, &avoided.target, &avoided.answer,
				    batch->rows ? batch->total_bytes : batch->largest_bytes,
				    shares_sms ? expected_us(batch, taken) : 0);
	}
}

static bool is_watched(const struct ct_call *call, const struct ct_pick *pick)
{
	return call->watch && pick->answer.weighs_waits;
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
	return call->watch && waits_matter(pick) &&
	       (is_due || ct_watch_is_due(call->watch, pick->answer.strategy, false)) &&
	       ct_watch_begin(call->watch, pick->target.stream);
}

/* The strategy as which a pick runs. One that comes to a program's own call is left to that. */
static int in_effect(const struct ct_original *original, const struct copytune_answer *answer,
		     int route)
{
	bool moves_engine = route == COPYTUNE_ROUTE_D2D;

	if (!original)
		return answer->strategy;
	/* A loop stands in for the batch call where that would read its sources too late. */
	if (answer->strategy == COPYTUNE_STRATEGY_LOOP && original->contract > CT_IN_STREAM_ORDER)
		return original->strategy;
	if (!ct_is_flag(original->strategy))
		moves_engine &= answer->strategy == COPYTUNE_STRATEGY_OVERLAP &&
				(answer->queue == COPYTUNE_QUEUE_CE || answer->time_us == 0);
	return ct_is_flag(answer->strategy) && !moves_engine ? original->strategy
							     : (int)answer->strategy;
}

/* Runs all or a part of what the caller asked for, and not a part of a strategy's work. */
static CUresult carry_out(const struct ct_call *call, const struct ct_batch *batch,
			  const struct ct_pick *pick)
{
	const struct ct_request *request = call->request;
	const struct ct_original *original = request->original;
	const struct ct_batch *asked = call->unmerged ? call->unmerged : batch;
	int strategy =
		in_effect(call->unmerged ? NULL : original, &pick->answer, pick->target.route);
	double start_us = ct_tally_is_on ? ct_now_us() : 0;
	CUresult result;

	if (!original) {
		result = ct_strategy_run(strategy, batch, &pick->target);
	} else if (strategy == original->strategy && !call->unmerged) {
		*request->passing = waits_matter(pick) ? CT_PASSED_FOR_NOW : CT_PASSED_REGARDLESS;
		result = original->run(original);
	} else {
		ct_mark_begin(strategy);
		result = ct_strategy_run(strategy, batch, &pick->target);
		if (result == CUDA_SUCCESS && request->ends_waited_for)
			result = ct_stream_await(&request->context, request->stream);
		ct_mark_end();
	}
	if (ct_tally_is_on && result == CUDA_SUCCESS)
		ct_tally_call(asked, pick->target.route,
			      original ? original->strategy
			      : asked->rows && ct_rows_are_strided(asked->rows)
				      ? COPYTUNE_STRATEGY_LOOP
				      : (int)ct_fixed_rule(asked->largest_bytes),
			      strategy, start_us);
	return result;
}

static CUresult run(const struct ct_call *call, const struct ct_batch *batch,
		    const struct ct_pick *pick, bool is_due)
{
	bool is_sampled = begin_sample(call, pick, is_due);
	CUresult result = call->is_delegated
				  ? ct_strategy_run(pick->answer.strategy, batch, &pick->target)
				  : carry_out(call, batch, pick);

	if (is_sampled && result == CUDA_SUCCESS) {
		ct_watch_time_copy(call->watch, &pick->target, pick->answer.queue,
				   expected_us(batch, pick));
		scout_for_avoided(call, batch, pick);
	}
	if (is_sampled)
		ct_watch_end(call->watch);
	if (is_watched(call, pick))
		ct_watch_note_traffic(call->watch, pick->target.route, pick->answer.time_us);
	return result;
}

static CUresult run_for_strategy(struct ct_delegate *delegate, const struct ct_batch *batch,
				 int route, unsigned allowed)
{
	struct ct_call *call = (struct ct_call *)delegate;
	struct ct_pick pick = ct_choose(call, batch, route, allowed);
	CUresult result;

	/* Towards loading the kernel, all the parts count as one batch. */
	call->may_load = false;
	call->is_delegated = true;
	result = run(call, batch, &pick, false);
	call->is_delegated = false;
	return result;
}

/* Runs one route's entries, unless they had better share a call with the rest: `*flag` then. */
static CUresult run_part(const struct ct_call *call, const struct ct_batch *part, int route,
			 int *flag)
{
	bool may_go_alone = part->count > 1 || ct_route_is_pageable(route);
	struct ct_pick pick =
		ct_choose(call, part, route, may_go_alone ? CT_ALL_STRATEGIES : CT_FLAGS);

	if (!ct_is_flag(pick.answer.strategy))
		return run(call, part, &pick, false);
	*flag = pick.answer.strategy;
	if (begin_sample(call, &pick, false)) {
		scout_for_avoided(call, part, &pick);
		ct_watch_end(call->watch);
	}
	return CUDA_SUCCESS;
}

/* Only d2d copies change engine by the flag, so they choose it, unless unmeasured ones may too. */
static CUresult run_by_route(struct ct_call *call, const struct ct_batch *batch,
			     const unsigned char *routes, unsigned rest)
{
	int flags[CT_ROUTE_END] = { 0 };
	CUresult result = CUDA_SUCCESS;
	struct ct_list part;

	/* The unknown route may have pageable sources. Once those are read, the rest has none. */
	for (int route = !call->target.reads_now; route < CT_ROUTE_END && result == CUDA_SUCCESS;
	     route++) {
		if (!(rest & 1U << route))
			continue;
		result = ct_batch_select(batch, routes, 1U << route, &part);
		if (result == CUDA_SUCCESS)
			result = run_part(call, &part.batch, route, &flags[route]);
		rest &= flags[route] ? CT_ON_ANY : ~(1U << route);
		ct_list_free(&part);
	}
	if (result || !rest)
		return result;
	call->target.reads_now = false;
	result = ct_batch_select(batch, routes, rest, &part);
	if (result == CUDA_SUCCESS) {
		struct ct_pick pick =
			ct_choose(call, &part.batch, COPYTUNE_ROUTE_UNKNOWN, CT_ALL_STRATEGIES);

		if (flags[COPYTUNE_ROUTE_D2D] && !(rest & CT_ON(UNKNOWN)))
			pick.answer.strategy = flags[COPYTUNE_ROUTE_D2D];
		result = run(call, &part.batch, &pick, false);
	}
	ct_list_free(&part);
	return result;
}

static CUresult run_mixed(struct ct_call *call, const struct ct_batch *batch,
			  struct ct_router *router)
{
	unsigned char *routes = malloc(batch->count);
	unsigned present = 0;
	CUresult result;

	if (!routes)
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (size_t i = 0; i < batch->count; i++) {
		routes[i] = (unsigned char)ct_route_of_entry(router, batch, i);
		present |= 1U << routes[i];
	}
	result = run_by_route(call, batch, routes, present);
	free(routes);
	return result;
}

/* Runs the batch with its runs merged, unless the strategy for those would have them refused. */
static bool run_merged(struct ct_call *call, const struct ct_batch *batch, int route,
		       CUresult *result)
{
	struct ct_list merged;
	struct ct_pick pick;
	bool can_run = ct_batch_merge(batch, &merged) == CUDA_SUCCESS;

	if (can_run) {
		pick = ct_choose(call, &merged.batch, route, CT_ALL_STRATEGIES);
		can_run = ct_strategy_table[pick.answer.strategy].crosses_allocations ||
			  ct_batch_keeps_to_allocations(&merged.batch);
	}
	if (can_run) {
		call->unmerged = batch;
		*result = run(call, &merged.batch, &pick, false);
	}
	ct_list_free(&merged);
	return can_run;
}

/* Dispatches the entries that `make` lists for the batch. */
static CUresult run_listed(const struct ct_request *request, const struct ct_batch *batch,
			   CUresult (*make)(const struct ct_batch *batch, struct ct_list *list))
{
	struct ct_list list;
	CUresult result = make(batch, &list);

	if (result == CUDA_SUCCESS)
		result = ct_dispatch(request, &list.batch);
	ct_list_free(&list);
	return result;
}

static CUresult run_with_fetched_indices(const struct ct_request *request,
					 const struct ct_batch *batch)
{
	struct ct_fetched_indices fetched;
	CUresult result = ct_indices_fetch(batch, &request->context, request->stream, &fetched);

	if (result == CUDA_SUCCESS && fetched.batch.count)
		result = ct_dispatch(request, &fetched.batch);
	free(fetched.room);
	return result;
}

/* Each layer of rows with no indices is a strided copy. */
static CUresult run_by_layer(const struct ct_request *request, const struct ct_batch *batch)
{
	const struct ct_rows *rows = batch->rows;
	CUresult result = CUDA_SUCCESS;

	for (size_t i = 0; i < rows->layers && result == CUDA_SUCCESS; i++) {
		struct ct_strided layer;

		ct_strided_init(&layer, batch->dsts[i], rows->dst.stride_bytes, batch->srcs[i],
				rows->src.stride_bytes, rows->bytes, rows->count);
		ct_batch_scan(&layer.batch);
		result = ct_dispatch(request, &layer.batch);
	}
	return result;
}

/* Rows go as they are if the strategy takes them, and else as entries. */
static CUresult run_rows(const struct ct_call *call, const struct ct_batch *batch, int route,
			 struct ct_router *router)
{
	bool has_device_indices = batch->rows->dst.on_device || batch->rows->src.on_device;
	struct ct_request again = *call->request;

	/* Only a kernel can read those without a wait, so it gets whatever it can reach. */
	if (has_device_indices && !ct_rows_are_reachable(router, batch, route))
		route = CT_MIXED_ROUTES;
	else if (has_device_indices && route <= COPYTUNE_ROUTE_UNKNOWN)
		route = COPYTUNE_ROUTE_D2D;
	if (route != CT_MIXED_ROUTES) {
		struct ct_pick pick = ct_choose(call, batch, route, CT_ALL_STRATEGIES);

		if (ct_strategy_takes(pick.answer.strategy, batch))
			return run(call, batch, &pick, false);
		/* It has counted towards loading the kernel. */
		again.options.flags |= COPYTUNE_NO_LOAD;
	}
	if (!batch->rows->dst.indices && !batch->rows->src.indices &&
	    batch->rows->count >= LEAST_STRIDED_ROWS)
		return run_by_layer(&again, batch);
	if (!has_device_indices)
		return run_listed(&again, batch, ct_rows_list);
	return call->target.is_captured ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
					: run_with_fetched_indices(&again, batch);
}

static CUresult dispatch(const struct ct_request *request, const struct ct_batch *batch)
{
	int route = request->options.route;
	struct ct_router router;
	struct ct_call call;
	struct ct_pick pick;
	bool is_due = false;
	CUresult result;

	ct_call_begin(&call, request);
	call.delegate.run = run_for_strategy;
	ct_router_init(&router, request->context.device,
		       call.target.reads_now || call.has_aliases ? CT_EXACT_KINDS : 0);
	/* What is counted has to have its route. */
	if (!route && !ct_tally_is_on &&
	    ct_route_is_among(&router, batch, ct_choose_for_any_route(&call, batch, &pick))) {
		/* A sample has to know its route. */
		is_due = is_watched(&call, &pick) &&
			 ct_watch_is_due(call.watch, pick.answer.strategy, true);
		if (!is_due)
			return ct_strategy_run(pick.answer.strategy, batch, &pick.target);
	}
	if (!route)
		route = ct_route_of_batch(&router, batch);
	if (batch->rows)
		return run_rows(&call, batch, route, &router);
	if (route == CT_MIXED_ROUTES)
		return run_mixed(&call, batch, &router);
	/* A graph can be updated only by one with as many nodes. */
	if (!call.target.is_captured && ct_batch_has_runs(batch) &&
	    run_merged(&call, batch, route, &result))
		return result;
	pick = ct_choose(&call, batch, route, CT_ALL_STRATEGIES);
	return run(&call, batch, &pick, is_due);
}

/*
 * To look for seams beforehand would take queries that most calls are spared. What was enqueued
 * before the driver refused is then copied twice, which does no harm.
 */
CUresult ct_dispatch(const struct ct_request *request, const struct ct_batch *batch)
{
	CUresult result = dispatch(request, batch);

	if (result != CUDA_ERROR_INVALID_VALUE || request->original || !ct_batch_has_seams(batch))
		return result;
	if (!batch->rows)
		return run_listed(request, batch, ct_batch_cut_at_seams);
	return ct_rows_are_strided(batch->rows) ? run_listed(request, batch, ct_rows_list) : result;
}

int ct_dispatch_foresee(const struct ct_request *request, const struct ct_batch *batch)
{
	struct copytune_answer answer;
	struct ct_call call;

	ct_call_begin(&call, request);
	answer = ct_choose_in_theory(&call, batch, request->options.route);
	return in_effect(request->original, &answer, request->options.route);
}
