/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/plan/planner.h"

#include <stdlib.h>

#include "copy/batch/allocations.h"
#include "copy/batch/indices.h"
#include "copy/batch/route.h"
#include "copy/execute.h"
#include "copy/stats/counters.h"

/* Fewer rows in a layer cost the driver less as entries than as a 2D call. */
#define LEAST_STRIDED_ROWS 8

/*
 * Runs the batch with its runs merged, unless the strategy for those would have them refused. Not
 * under capture: a graph can be updated only by one with as many nodes.
 */
static bool run_merged(struct ct_call *call, const struct ct_batch *batch, int route,
		       CUresult *result)
{
	struct ct_list merged;
	struct ct_pick pick;
	bool can_run;

	if (call->target.is_captured || !ct_batch_has_runs(batch))
		return false;
	can_run = ct_batch_merge(batch, &merged) == CUDA_SUCCESS;
	if (can_run) {
		pick = ct_choose(call, &merged.batch, route, CT_ALL_STRATEGIES);
		can_run = ct_strategy_table[pick.answer.strategy].crosses_allocations ||
			  ct_batch_keeps_to_allocations(&merged.batch);
	}
	if (can_run) {
		call->unmerged = batch;
		*result = ct_carry_out(call, &merged.batch, &pick, false);
		call->unmerged = NULL;
	}
	ct_list_free(&merged);
	return can_run;
}

/* Runs one route's entries, unless they had better share a call with the rest: `*flag` then. */
static CUresult run_part(struct ct_call *call, const struct ct_batch *part, int route, int *flag)
{
	bool may_go_alone = part->count > 1 || ct_route_is_pageable(route);
	struct ct_pick pick;
	CUresult result;

	if (run_merged(call, part, route, &result))
		return result;
	pick = ct_choose(call, part, route, may_go_alone ? CT_ALL_STRATEGIES : CT_BATCH_CALLS);
	if (!ct_is_batch_call(pick.answer.strategy))
		return ct_carry_out(call, part, &pick, false);
	*flag = pick.answer.strategy;
	ct_pick_canary(call, part, &pick);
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
		result = ct_carry_out(call, &part.batch, &pick, false);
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
			return ct_carry_out(call, batch, &pick, false);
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
	call.delegate.run = ct_carry_out_delegated;
	ct_router_init(&router, request->context.device,
		       call.target.reads_now || call.has_aliases ? CT_EXACT_KINDS : 0);
	/* What is counted has to have its route. */
	if (!route && !ct_is_counting &&
	    ct_route_is_among(&router, batch, ct_choose_for_any_route(&call, batch, &pick))) {
		/* A sample has to know its route. */
		is_due = ct_pick_is_due(&call, &pick);
		if (!is_due)
			return ct_strategy_run(pick.answer.strategy, batch, &pick.target);
	}
	if (!route)
		route = ct_route_of_batch(&router, batch);
	if (batch->rows)
		return run_rows(&call, batch, route, &router);
	if (route == CT_MIXED_ROUTES)
		return run_mixed(&call, batch, &router);
	if (run_merged(&call, batch, route, &result))
		return result;
	pick = ct_choose(&call, batch, route, CT_ALL_STRATEGIES);
	return ct_carry_out(&call, batch, &pick, is_due);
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
	return ct_strategy_in_effect(request, &answer, request->options.route);
}
