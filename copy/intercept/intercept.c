/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/intercept/intercept.h"

#include "base/clock.h"
#include "copy/copytune_cuda.h"
#include "copy/device_policy.h"
#include "copy/driver/driver.h"
#include "copy/execute.h"
#include "copy/intercept/host_copies.h"
#include "copy/intercept/long_copies.h"
#include "copy/intercept/passthrough_cache.h"
#include "copy/intercept/promises.h"
#include "copy/intercept/volumes.h"
#include "copy/plan/planner.h"
#include "copy/start.h"
#include "copy/stats/counters.h"
#include "copy/stats/nvtx.h"

/* A long pageable copy is part of a run if the one before it returned this recently. */
#define RUN_GAP_US 100

/* A program's call, and what has been found out about it. */
struct interception {
	const struct ct_driver_call *call;
	struct ct_batch batch; /* the call's, scanned */
	struct ct_counted counted;
	struct ct_long_call *long_call; /* while it is being counted as one; else NULL */
	bool was_passed_on;
	bool lacks_route;      /* and nothing else is in the way */
	bool may_change_soon;  /* whether similar calls are passed on */
	bool needs_inspection; /* similar calls must not be passed on unseen */
	bool is_in_run;
};

static void count(const struct interception *it, int strategy, double start_us)
{
	if (it->long_call)
		it->long_call->seen.strategy = strategy;
	else if (ct_is_counting)
		ct_count_call(&it->batch, it->counted.route, it->call->strategy, strategy,
			      start_us);
}

/* Makes the program's own call. `start_us` is when copytune began to copy, or now. */
static CUresult pass_on(struct interception *it, const char *reason, double start_us)
{
	CUresult result;

	if (ct_environment.logs)
		ct_plan_print(&(struct ct_plan){ .batch = &it->batch,
						 .target.route = it->counted.route,
						 .is_left_to_driver = true,
						 .reason = reason });
	it->was_passed_on = true;
	ct_promises_note_passed_on(it->call, it->counted.route);
	result = it->call->run(it->call);
	if (result == CUDA_SUCCESS)
		count(it, it->counted.strategy, start_us);
	return result;
}

static CUresult execute(const struct ct_plan *plan, const struct ct_call *call)
{
	CUresult result;

	if (ct_environment.logs)
		ct_plan_print(plan);
	ct_nvtx_begin(plan->strategy);
	result = ct_execute(plan, call);
	ct_nvtx_end();
	return result;
}

static CUresult run_plans(struct interception *it, struct ct_planner *planner)
{
	const struct ct_call *call = &planner->call;
	struct ct_plan plan;
	CUresult result = ct_planner_next(planner, &plan);
	double start_us = ct_is_counting ? ct_now_us() : 0;

	if (result == CUDA_SUCCESS && plan.is_left_to_driver) {
		bool is_timed = ct_sample_begin(&plan, call);

		it->may_change_soon = plan.may_change_soon;
		it->needs_inspection = plan.decision.depends_on_source;
		result = pass_on(it, plan.reason, start_us);
		ct_sample_end(&plan, call, is_timed, result);
		return result;
	}
	for (; result == CUDA_SUCCESS && plan.batch; result = ct_planner_next(planner, &plan)) {
		result = execute(&plan, call);
		if (result)
			break;
		if (plan.counted_batch)
			count(it, plan.counted_strategy, start_us);
	}
	if (result != CT_WOULD_FAULT && result != CT_WOULD_BLOCK)
		return result;
	it->may_change_soon = true;
	return pass_on(
		it, result == CT_WOULD_FAULT ? CT_FAULT_REASON : "staging would have had to block",
		start_us);
}

/*
 * Finds the stream's context. False for a call that the driver may refuse, or that is captured. The
 * legacy stream cannot be captured, but gives an error while a stream that it waits for is.
 */
static bool find_context(const struct interception *it, struct ct_context *context)
{
	CUstream stream = it->call->stream;
	CUcontext current = NULL;
	int capture = 0;

	if (ct_cuda.cuCtxGetCurrent(&current) || !current ||
	    ct_cuda.cuStreamIsCapturing(stream, &capture) || capture ||
	    ct_context_enter(context, stream, it->batch.dsts[0], it->batch.srcs[0]))
		return false;
	/*
	 * Entering changed nothing unless it pushed another context, so it is safe to leave at
	 * once.
	 */
	ct_context_leave(context);
	return context->handle == current && (!it->call->context || it->call->context == current);
}

static int find_route(const struct interception *it, CUdevice device)
{
	const struct ct_batch *batch = &it->batch;
	unsigned exactness =
		CT_EXACT_ENDS | (it->call->contract == CT_IN_STREAM_ORDER ? 0 : CT_EXACT_KINDS);
	bool has_array = batch->rows && (batch->rows->dst.is_array || batch->rows->src.is_array);
	struct ct_router router;
	int route;

	/*
	 * The result of an overlapping copy is undefined, but a program may rely on the driver's.
	 */
	if (ct_batch_entries(batch) == 1 && !has_array &&
	    batch->dst_span.low < batch->src_span.high &&
	    batch->src_span.low < batch->dst_span.high)
		return COPYTUNE_ROUTE_UNKNOWN;
	ct_router_init(&router, device, exactness);
	route = ct_route_of_batch(&router, batch);
	return route != CT_MIXED_ROUTES && it->call->routes & 1U << route ? route
									  : COPYTUNE_ROUTE_UNKNOWN;
}

static bool has_policy(CUdevice device)
{
	const struct ct_run_policy *policy = ct_device_policy(device);

	if (policy->view.entry || ct_view_is_set(&policy->view))
		return true;
	if (ct_is_counting)
		ct_counters_set_reason(policy->why_not_built_in.message);
	return false;
}

/* Fills in what planning needs. Returns NULL, or why the call must go to the driver. */
static const char *inspect(struct interception *it, struct ct_context *context,
			   struct ct_constraints *constraints)
{
	bool is_tuned;

	if (it->call->contract == CT_NOT_UNDERSTOOD)
		return "the call is between contexts, or has attributes that copytune does not "
		       "know";
	if (!find_context(it, context))
		return "the stream is being captured, or is not of the current context";
	is_tuned = has_policy(context->device);
	if (is_tuned || ct_is_counting)
		it->counted.route = (unsigned char)find_route(it, context->device);
	if (!is_tuned)
		return "no policy applies";
	it->lacks_route = !it->counted.route;
	if (it->lacks_route)
		return "the copies do not share one of the measured routes";
	return ct_promises_constrain(it->call, context->device, &it->batch, it->counted.route,
				     constraints);
}

static CUresult plan_and_run(struct interception *it, const struct ct_context *context,
			     const struct ct_constraints *constraints)
{
	struct ct_planner planner;
	bool would_be_staged;
	CUresult result;

	ct_planner_init(&planner, context, it->call->stream, constraints, &it->batch);
	would_be_staged =
		it->long_call && ct_long_copy_foresee(it->long_call, &planner.call, &it->batch);
	if (ct_environment.only_observes) {
		if (!it->long_call)
			it->counted.strategy =
				(unsigned char)ct_plan_foresee(&planner.call, &it->batch);
		else if (would_be_staged)
			it->counted.strategy = COPYTUNE_STRATEGY_STAGED;
		result = pass_on(it, "copytune only observes", ct_now_us());
	} else {
		result = run_plans(it, &planner);
	}
	ct_planner_free(&planner);
	return result;
}

/* Whether only the lack of `copytune run --kernel` keeps the copy kernel from this batch. */
static bool needs_kernel_option(const struct interception *it)
{
	return it->batch.count > 1 && !ct_environment.always_kernel &&
	       ct_environment.strategies & 1U << COPYTUNE_STRATEGY_KERNEL &&
	       it->call->contract != CT_SYNCHRONOUS && it->call->contract != CT_DURING_CALL &&
	       !ct_batch_volume(&it->batch);
}

static CUresult intercept(struct interception *it)
{
	struct ct_constraints constraints;
	struct ct_long_call long_call;
	struct ct_context context;
	const char *obstacle = inspect(it, &context, &constraints);
	int route = it->counted.route;
	CUresult result;

	if (it->lacks_route && ct_intercept_host_to_host(it->call, &it->batch, &context, &result))
		return result;
	if (ct_is_counting && ct_route_is_pageable(route) &&
	    it->batch.total_bytes >= CT_LONG_COPY_BYTES) {
		ct_long_copy_begin(&long_call,
				   ct_describe_call(&it->batch, route, it->call->strategy),
				   &context, it->call->stream);
		it->long_call = &long_call;
	}
	if (obstacle) {
		/* With no route the obstacle may be a passing one, such as a capture. */
		it->may_change_soon = !route;
		result = pass_on(it, obstacle, ct_now_us());
		if (ct_is_counting && result == CUDA_SUCCESS && needs_kernel_option(it))
			ct_count_kernel_gain(&it->batch, route, it->call->strategy);
	} else {
		constraints.is_in_run = it->is_in_run;
		result = plan_and_run(it, &context, &constraints);
	}
	if (it->long_call) {
		ct_long_copy_end(&long_call, result == CUDA_SUCCESS);
		it->long_call = NULL;
		it->needs_inspection = true;
	}
	return result;
}

static CUresult intercept_single_copy(struct interception *it)
{
	static _Atomic double run_ends_us;
	bool is_long = it->batch.total_bytes >= CT_LEAST_RUN_BYTES;
	double now_us = ct_now_us();
	CUresult result;
	uint64_t key;

	it->is_in_run = is_long && now_us < run_ends_us;
	key = ct_passthrough_key(it->call, &it->batch, it->is_in_run, now_us);
	if (ct_passthrough_find(key, now_us, &it->counted)) {
		result = pass_on(it, "a similar copy has just been left to it", now_us);
	} else {
		result = intercept(it);
		if (result == CUDA_SUCCESS && it->was_passed_on && !it->needs_inspection)
			ct_passthrough_add(key, now_us, it->counted, it->may_change_soon);
	}
	if (is_long && ct_route_is_pageable(it->counted.route))
		run_ends_us = ct_now_us() + RUN_GAP_US;
	return result;
}

static CUresult intercept_batch(const struct ct_driver_call *call)
{
	struct interception it = { .call = call,
				   .batch = call->batch,
				   .counted.strategy = (unsigned char)call->strategy };

	if (!it.batch.dsts || !ct_batch_scan(&it.batch))
		return pass_on(&it, "a copy is empty, or the driver may refuse it", ct_now_us());
	return ct_batch_entries(&it.batch) == 1 ? intercept_single_copy(&it) : intercept(&it);
}

/* Whether an operation is to be staged. With `copies`, whether it has been. */
static bool stage_operation(struct interception *whole, size_t index, bool copies)
{
	struct ct_driver_call call = *whole->call;
	struct interception it = { .call = &call };
	struct ct_constraints constraints;
	struct ct_planner planner;
	struct ct_context context;
	struct ct_volume volume;
	struct ct_plan plan;
	bool is_staged;

	ct_describe_operation(&call, &call.operations[index], &volume);
	it.batch = call.batch;
	if (!it.batch.dsts || !ct_batch_scan(&it.batch) || inspect(&it, &context, &constraints) ||
	    (index && it.counted.route != whole->counted.route))
		return false;
	whole->counted.route = it.counted.route;
	/* The stream was idle, and now has only the earlier operations. */
	constraints.needs_idle_stream = index == 0;
	ct_planner_init(&planner, &context, call.stream, &constraints, &it.batch);
	if (copies)
		is_staged = !ct_planner_next(&planner, &plan) &&
			    plan.strategy == COPYTUNE_STRATEGY_STAGED &&
			    !execute(&plan, &planner.call);
	else
		is_staged = ct_plan_foresee(&planner.call, &it.batch) == COPYTUNE_STRATEGY_STAGED;
	ct_planner_free(&planner);
	return is_staged;
}

static bool stage_each(struct interception *it, bool copies)
{
	for (size_t i = 0; i < it->batch.count; i++)
		if (!stage_operation(it, i, copies))
			return false;
	return true;
}

/*
 * Operations that make no single batch are staged one by one. All are checked first,
 * so that the driver alone decides what a refused call copies. If staging stops, it copies them
 * all.
 */
static CUresult intercept_each_operation(const struct ct_driver_call *call)
{
	struct interception it = { .call = call,
				   .batch = call->batch,
				   .counted.strategy = (unsigned char)call->strategy };
	double start_us = ct_now_us();

	if (!stage_each(&it, false))
		return pass_on(&it,
			       "its operations have gaps or overlap, and not all would be staged",
			       start_us);
	if (ct_environment.only_observes) {
		it.counted.strategy = COPYTUNE_STRATEGY_STAGED;
		return pass_on(&it, "copytune only observes", start_us);
	}
	if (!stage_each(&it, true))
		return pass_on(&it, "one of its operations cannot be staged now", start_us);
	count(&it, COPYTUNE_STRATEGY_STAGED, start_us);
	return CUDA_SUCCESS;
}

static CUresult intercept_operations(struct ct_driver_call *call)
{
	struct ct_list list = { .dsts = NULL };
	CUresult result;

	ct_describe_operations(call, &list);
	result = call->batch.dsts ? intercept_batch(call) : intercept_each_operation(call);
	ct_list_free(&list);
	return result;
}

static CUresult intercept_volumes(struct ct_driver_call call)
{
	struct ct_volume volume;

	if (call.volume)
		ct_describe_volume(&call, call.volume, &volume);
	else if (call.batch.count == 1)
		ct_describe_operation(&call, call.operations, &volume);
	else
		return intercept_operations(&call);
	return intercept_batch(&call);
}

CUresult ct_intercept_copy(const struct ct_driver_call *call)
{
	return call->volume || call->operations ? intercept_volumes(*call) : intercept_batch(call);
}

size_t ct_intercept_bypass_bytes(void)
{
	return !ct_is_counting && !ct_environment.logs ? ct_promises_short_copy_bytes() : 0;
}

void ct_intercept_new_context(CUcontext handle)
{
	CUdevice device;

	if (ct_cuda.cuCtxPushCurrent(handle))
		return;
	if (ct_cuda.cuCtxGetDevice(&device) == CUDA_SUCCESS) {
		ct_count_context();
		if (has_policy(device) && !ct_environment.only_observes &&
		    ct_promises_allow_kernel(device))
			copytune_load_kernel(CU_STREAM_LEGACY);
	}
	ct_cuda.cuCtxPopCurrent(&handle);
}
