/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/plan/planner.h"

#include <stdlib.h>

#include "copy/batch/allocations.h"
#include "copy/stats/counters.h"

/* With fewer rows than this, a layer costs the driver less as entries than as a 2D call. */
#define LEAST_STRIDED_ROWS 8

static void choose(struct ct_planner *planner, const struct ct_batch *batch, int route,
		   unsigned allowed, struct ct_plan *plan)
{
	ct_decision_init(&plan->decision, &planner->call, ct_question_about(batch, route));
	ct_choose(&plan->decision, &planner->call, allowed);
	ct_choose_for_source(&plan->decision, &planner->call, batch);
}

static void complete(struct ct_planner *planner, const struct ct_batch *batch, struct ct_plan *plan)
{
	if (ct_parts_begin(&planner->parts, &planner->call, batch, &plan->decision))
		ct_parts_plan_next(&planner->parts, plan);
	else
		ct_plan_complete(plan, &planner->call, batch);
}

/*
 * Plans the batch with its runs merged. False if it has none, or if a merged entry would span two
 * allocations and the strategy cannot do that. Under capture nothing is merged, because a graph can
 * be updated only by a graph with as many nodes.
 */
static bool plan_merged(struct ct_planner *planner, const struct ct_batch *batch, int route,
			struct ct_plan *plan)
{
	const struct ct_batch *merged = &planner->merged.batch;

	if (planner->call.target.is_captured || !ct_batch_has_runs(batch) ||
	    ct_batch_merge(batch, &planner->merged))
		return false;
	choose(planner, merged, route, CT_ALL_STRATEGIES, plan);
	if (!ct_strategy_table[plan->decision.answer.strategy].crosses_allocations &&
	    !ct_batch_keeps_to_allocations(merged))
		return false;
	complete(planner, merged, plan);
	planner->unmerged = batch;
	/*
	 * The caller's own call has the unmerged entries, which are slower unless they are
	 * pageable.
	 */
	plan->is_left_to_driver &= ct_route_is_pageable(route);
	return true;
}

/* Plans one route's entries. False if they are better left to share a batch call with the rest. */
static bool plan_route_alone(struct ct_planner *planner, int route, struct ct_plan *plan)
{
	const struct ct_batch *entries = &planner->selected.batch;
	bool may_go_alone = entries->count > 1 || ct_route_is_pageable(route);
	int strategy;

	if (plan_merged(planner, entries, route, plan))
		return true;
	choose(planner, entries, route, may_go_alone ? CT_ALL_STRATEGIES : CT_BATCH_CALLS, plan);
	strategy = plan->decision.answer.strategy;
	if (!ct_is_batch_call(strategy)) {
		complete(planner, entries, plan);
		return true;
	}
	if (route == COPYTUNE_ROUTE_D2D)
		planner->mixed.d2d_strategy = strategy;
	if (!planner->mixed.is_due && ct_decision_follows_waits(&plan->decision, &planner->call)) {
		planner->mixed.is_due = ct_monitor_is_due(planner->call.monitor, strategy, false);
		planner->mixed.sampled = plan->decision;
	}
	return false;
}

/*
 * The flag changes the engine only of d2d copies. So they choose it, unless others may be d2d too.
 */
static void plan_shared_call(struct ct_planner *planner, unsigned routes, struct ct_plan *plan)
{
	const struct ct_batch *entries = &planner->selected.batch;

	/* Any pageable source that had to be read at once has been. */
	planner->call.target.constraints.reads_now = false;
	choose(planner, entries, COPYTUNE_ROUTE_UNKNOWN, CT_ALL_STRATEGIES, plan);
	if (routes & CT_ON(D2D) && !(routes & CT_ON(UNKNOWN))) {
		plan->decision.answer.strategy = planner->mixed.d2d_strategy;
		plan->decision.answer.reason = "several routes share a call, with the flag for d2d";
	}
	ct_plan_init(plan, &planner->call, entries);
	if (planner->mixed.is_due) {
		plan->decision = planner->mixed.sampled;
		plan->sampling = CT_SEND_CANARY;
	}
}

static CUresult select_routes(struct ct_planner *planner, unsigned routes)
{
	return ct_batch_select(planner->mixed.batch, planner->mixed.routes, routes,
			       &planner->selected);
}

static CUresult plan_next_route(struct ct_planner *planner, struct ct_plan *plan)
{
	unsigned routes;
	CUresult result;

	while (planner->mixed.unplanned) {
		int route = __builtin_ctz(planner->mixed.unplanned);

		planner->mixed.unplanned &= ~(1U << route);
		result = select_routes(planner, 1U << route);
		if (result || plan_route_alone(planner, route, plan))
			return result;
		planner->mixed.shared |= 1U << route;
	}
	routes = planner->mixed.shared;
	planner->mixed.shared = 0;
	result = select_routes(planner, routes);
	if (result == CUDA_SUCCESS)
		plan_shared_call(planner, routes, plan);
	return result;
}

static CUresult plan_mixed(struct ct_planner *planner, const struct ct_batch *batch,
			   struct ct_plan *plan)
{
	unsigned char *routes = realloc(planner->mixed.routes, batch->count);
	unsigned present = 0;

	if (!routes)
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (size_t i = 0; i < batch->count; i++) {
		routes[i] = (unsigned char)ct_route_of_entry(&planner->router, batch, i);
		present |= 1U << routes[i];
	}
	planner->mixed.batch = batch;
	planner->mixed.routes = routes;
	planner->mixed.is_due = false;
	/*
	 * Entries of the unknown route may have pageable sources, which a batch call reads too
	 * late.
	 */
	planner->mixed.shared =
		planner->call.target.constraints.reads_now ? 0 : present & CT_ON(UNKNOWN);
	planner->mixed.unplanned = present & ~planner->mixed.shared;
	return plan_next_route(planner, plan);
}

/*
 * Finding a route takes pointer queries, which add a tenth to a short copy's call. They are not
 * needed if the policy gives the same answer for every route that the batch might take.
 */
static bool choose_without_route(struct ct_planner *planner, const struct ct_batch *batch,
				 struct ct_plan *plan)
{
	const struct ct_call *call = &planner->call;
	const struct ct_constraints *constraints = &call->target.constraints;

	if (ct_is_counting || call->target.is_captured || constraints->reads_now ||
	    call->has_aliases)
		return false;
	/* Measured routes rarely agree on several copies, and a loop has to know its sources. */
	if (batch->count > 1 &&
	    (!(constraints->strategies & CT_BATCH_CALLS) ||
	     copytune_threshold_source(call->target.context->device) != COPYTUNE_SOURCE_DEFAULT))
		return false;
	ct_decision_init(&plan->decision, call, ct_question_about(batch, COPYTUNE_ROUTE_UNKNOWN));
	ct_choose_ready(&plan->decision, call, CT_ALL_STRATEGIES);
	return ct_route_is_among(&planner->router, batch, plan->decision.answer.suited_routes);
}

static int route_of(struct ct_planner *planner, const struct ct_batch *batch)
{
	int promised = planner->call.target.constraints.route;

	return promised ? promised : ct_route_of_batch(&planner->router, batch);
}

static CUresult plan_entries(struct ct_planner *planner, const struct ct_batch *batch,
			     struct ct_plan *plan)
{
	const struct ct_call *call = &planner->call;
	const struct copytune_answer *answer = &plan->decision.answer;
	bool is_due = false;
	int route;

	if (!call->target.constraints.route && choose_without_route(planner, batch, plan)) {
		/* A copy that is to be sampled needs its route after all. */
		is_due = call->monitor && answer->weighs_waits &&
			 ct_monitor_is_due(call->monitor, answer->strategy, true);
		if (!is_due) {
			ct_plan_init(plan, call, batch);
			return CUDA_SUCCESS;
		}
	}
	route = route_of(planner, batch);
	if (route == CT_MIXED_ROUTES)
		return plan_mixed(planner, batch, plan);
	if (plan_merged(planner, batch, route, plan))
		return CUDA_SUCCESS;
	choose(planner, batch, route, CT_ALL_STRATEGIES, plan);
	complete(planner, batch, plan);
	if (is_due && !plan->target.staging && ct_decision_follows_waits(&plan->decision, call))
		plan->sampling = CT_TIME_COPY;
	return CUDA_SUCCESS;
}

/* Plans rows as they are. False if the chosen strategy does not take them in that form. */
static bool plan_rows_unchanged(struct ct_planner *planner, const struct ct_batch *batch,
				struct ct_plan *plan)
{
	int route = route_of(planner, batch);

	/* Only a kernel can read such indices without a wait, so it gets whatever it can reach. */
	if (ct_rows_have_device_indices(batch->rows)) {
		if (!ct_rows_are_reachable(&planner->router, batch, route))
			return false;
		if (route == CT_MIXED_ROUTES || route == COPYTUNE_ROUTE_UNKNOWN)
			route = COPYTUNE_ROUTE_D2D;
	}
	if (route == CT_MIXED_ROUTES)
		return false;
	choose(planner, batch, route, CT_ALL_STRATEGIES, plan);
	if (ct_strategy_takes(plan->decision.answer.strategy, batch)) {
		complete(planner, batch, plan);
		return true;
	}
	/* The batch has counted towards loading the kernel, so its rewritten form must not. */
	planner->call.target.constraints.may_load = false;
	return false;
}

static CUresult plan_listed_rows(struct ct_planner *planner, const struct ct_batch *batch,
				 struct ct_plan *plan)
{
	CUresult result = ct_rows_list(batch, &planner->listed);

	return result ? result : plan_entries(planner, &planner->listed.batch, plan);
}

/* Each layer of rows that have no indices is a 2D copy, or a plain one if it has no gaps. */
static CUresult plan_next_layer(struct ct_planner *planner, struct ct_plan *plan)
{
	const struct ct_batch *batch = planner->batch, *layer = &planner->layer.batch;
	const struct ct_rows *rows = batch->rows;
	size_t index = rows->layers - planner->layers_left--;

	ct_strided_init(&planner->layer, batch->dsts[index], rows->dst.stride_bytes,
			batch->srcs[index], rows->src.stride_bytes, rows->bytes, rows->count);
	ct_batch_scan(&planner->layer.batch);
	if (!layer->rows)
		return plan_entries(planner, layer, plan);
	return plan_rows_unchanged(planner, layer, plan) ? CUDA_SUCCESS
							 : plan_listed_rows(planner, layer, plan);
}

static CUresult plan_rows(struct ct_planner *planner, struct ct_plan *plan)
{
	const struct ct_target *target = &planner->call.target;
	const struct ct_rows *rows = planner->batch->rows;
	CUresult result;

	if (plan_rows_unchanged(planner, planner->batch, plan))
		return CUDA_SUCCESS;
	if (!rows->dst.indices && !rows->src.indices && rows->count >= LEAST_STRIDED_ROWS) {
		planner->layers_left = rows->layers;
		return plan_next_layer(planner, plan);
	}
	if (ct_rows_have_device_indices(rows)) {
		if (target->is_captured)
			return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
		result = ct_indices_fetch(planner->batch, target->context, target->stream,
					  &planner->fetched);
		planner->batch = &planner->fetched.batch;
		if (result || !planner->batch->count ||
		    plan_rows_unchanged(planner, planner->batch, plan))
			return result;
	}
	return plan_listed_rows(planner, planner->batch, plan);
}

static CUresult plan_next(struct ct_planner *planner, struct ct_plan *plan)
{
	if (!planner->has_begun) {
		planner->has_begun = true;
		return planner->batch->rows ? plan_rows(planner, plan)
					    : plan_entries(planner, planner->batch, plan);
	}
	if (planner->parts.whole) {
		ct_parts_plan_next(&planner->parts, plan);
		return CUDA_SUCCESS;
	}
	if (planner->mixed.unplanned || planner->mixed.shared)
		return plan_next_route(planner, plan);
	return planner->layers_left ? plan_next_layer(planner, plan) : CUDA_SUCCESS;
}

CUresult ct_planner_next(struct ct_planner *planner, struct ct_plan *plan)
{
	CUresult result;

	plan->batch = plan->counted_batch = NULL;
	result = plan_next(planner, plan);
	/* The counters show entries as the caller gave them. */
	if (plan->counted_batch == &planner->merged.batch)
		plan->counted_batch = planner->unmerged;
	return result;
}

static void begin(struct ct_planner *planner, const struct ct_batch *batch)
{
	const struct ct_call *call = &planner->call;

	planner->batch = batch;
	planner->has_begun = false;
	planner->layers_left = 0;
	planner->mixed.unplanned = planner->mixed.shared = 0;
	planner->parts.whole = NULL;
	ct_router_init(&planner->router, call->target.context->device,
		       call->target.constraints.reads_now || call->has_aliases ? CT_EXACT_KINDS
									       : 0);
}

/* The struct is large, and every copy comes here, so only what must be is cleared. */
void ct_planner_init(struct ct_planner *planner, const struct ct_context *context, CUstream stream,
		     const struct ct_constraints *constraints, const struct ct_batch *batch)
{
	ct_call_init(&planner->call, context, stream, constraints);
	planner->reads_now = constraints->reads_now;
	planner->mixed.routes = NULL;
	planner->fetched.room = NULL;
	planner->listed.dsts = planner->cut.dsts = NULL;
	planner->selected.dsts = planner->merged.dsts = NULL;
	begin(planner, batch);
}

void ct_planner_free(struct ct_planner *planner)
{
	free(planner->mixed.routes);
	free(planner->fetched.room);
	ct_list_free(&planner->listed);
	ct_list_free(&planner->cut);
	ct_list_free(&planner->selected);
	ct_list_free(&planner->merged);
}

CUresult ct_planner_cut_at_seams(struct ct_planner *planner)
{
	const struct ct_batch *batch = planner->batch;
	CUresult result = CUDA_SUCCESS;

	if (!batch->count || (batch->rows && ct_rows_have_device_indices(batch->rows)) ||
	    !ct_batch_has_seams(batch))
		return CUDA_ERROR_INVALID_VALUE;
	if (batch->rows) {
		result = ct_rows_list(batch, &planner->listed);
		batch = &planner->listed.batch;
	}
	if (result == CUDA_SUCCESS)
		result = ct_batch_cut_at_seams(batch, &planner->cut);
	planner->call.target.constraints.reads_now = planner->reads_now;
	begin(planner, &planner->cut.batch);
	return result;
}
