#include "copy/dispatch.h"

#include <stdlib.h>

#include "copy/driver/driver.h"
#include "copy/route.h"
#include "copy/strategies/strategy.h"
#include "policy/vocabulary.h"

/*
 * In a mixed batch, fewer entries than this stay with the rest: a call of their own costs about as
 * much as the driver charges for them.
 */
#define LEAST_TO_SPLIT 8

/* A count at which the kernel wins, if it wins at all. */
#define LONG_BATCH 1024

/* Up to this size, a single copy gains by `loop` about what it costs to find its route. */
#define TINY_BYTES 4096

static int ask_policy(const struct ct_request *request, const struct ct_batch *batch, int route,
		      unsigned restrictions)
{
	restrictions |= request->options.flags & COPYTUNE_FLAGS_ONLY;
	if (ct_route_is_pageable(route))
		restrictions |=
			COPYTUNE_NO_KERNEL |
			(request->options.flags & COPYTUNE_MAY_BLOCK ? 0 : COPYTUNE_NO_LOOP);
	return copytune_choose_uneven(request->context.device, route, request->options.goal,
				      batch->copies, batch->total_bytes, batch->largest_bytes,
				      restrictions);
}

static bool is_busy(const struct ct_request *request)
{
	return (request->options.goal ? request->options.goal : copytune_default_goal()) ==
	       COPYTUNE_GOAL_BUSY;
}

static bool driver_takes_batch(CUstream stream)
{
	int capturing = 0;

	return (ct_cuda.batch_13 || ct_cuda.batch_12) && !ct_stream_is_legacy(stream) &&
	       ct_cuda.cuStreamIsCapturing(stream, &capturing) == CUDA_SUCCESS && !capturing;
}

/*
 * Where the driver refuses the batch call a loop takes its place, and on d2d that is a launch for
 * each copy, each queued behind any compute. The kernel does better, if the policy ever uses it.
 */
static bool kernel_replaces_batch_call(const struct ct_request *request,
				       const struct ct_batch *batch, int route)
{
	return route == COPYTUNE_ROUTE_D2D && (batch->copies > 1 || is_busy(request)) &&
	       !driver_takes_batch(request->stream) &&
	       copytune_choose(request->context.device, route, request->options.goal, LONG_BATCH,
			       batch->total_bytes / batch->copies,
			       request->options.flags & COPYTUNE_NO_KERNEL) ==
		       COPYTUNE_STRATEGY_KERNEL;
}

/* The policy's choice, or the next best where that is the kernel and the kernel cannot be had. */
static int choose(const struct ct_request *request, const struct ct_batch *batch,
		  struct ct_target *target)
{
	int strategy = ask_policy(request, batch, target->route, 0);

	if (ct_is_batch_call(strategy) ? !kernel_replaces_batch_call(request, batch, target->route)
				       : strategy != COPYTUNE_STRATEGY_KERNEL)
		return strategy;
	/* Loading waits for every running kernel, which is the very thing that `busy` avoids. */
	if (is_busy(request))
		target->module = ct_module_find(request->context.handle);
	else
		ct_module_load(request->context.handle, &target->module);
	return target->module ? COPYTUNE_STRATEGY_KERNEL
			      : ask_policy(request, batch, target->route, COPYTUNE_NO_KERNEL);
}

static CUresult run(int strategy, const struct ct_batch *batch, const struct ct_target *target)
{
	if (ct_is_batch_call(strategy) && !driver_takes_batch(target->stream))
		strategy = COPYTUNE_STRATEGY_LOOP;
	return ct_strategy_run(strategy, batch, target);
}

static CUresult run_on_route(const struct ct_request *request, const struct ct_batch *batch,
			     int route)
{
	struct ct_target target = { .stream = request->stream, .route = route };

	return run(choose(request, batch, &target), batch, &target);
}

/* The part of `batch` whose routes are in the set `wanted`. The others' sizes become 0. */
static struct ct_batch select_routes(const struct ct_batch *batch, const unsigned char *routes,
				     unsigned wanted, size_t *sizes)
{
	struct ct_batch part = {
		.dsts = batch->dsts, .srcs = batch->srcs, .sizes = sizes, .count = batch->count
	};

	for (size_t i = 0; i < batch->count; i++)
		sizes[i] = wanted & 1U << routes[i] ? batch->sizes[i] : 0;
	ct_batch_scan(&part);
	return part;
}

/* Runs each route that gains by it on its own, and the rest in one call to the driver. */
static CUresult split(const struct ct_request *request, const struct ct_batch *batch,
		      const unsigned char *routes, unsigned left, size_t *sizes)
{
	const struct ct_target for_rest = { .stream = request->stream };
	struct ct_batch part;
	int flag = 0;

	ct_for_each_route(route) {
		struct ct_target target = { .stream = request->stream, .route = route };
		CUresult result;
		int strategy;

		if (!(left & 1U << route))
			continue;
		part = select_routes(batch, routes, 1U << route, sizes);
		strategy = part.copies >= LEAST_TO_SPLIT || is_busy(request)
				   ? choose(request, &part, &target)
				   : ask_policy(request, &part, route, COPYTUNE_FLAGS_ONLY);
		if (ct_is_batch_call(strategy)) {
			flag = route == COPYTUNE_ROUTE_D2D ? strategy : flag;
			continue;
		}
		result = run(strategy, &part, &target);
		if (result)
			return result;
		left &= ~(1U << route);
	}
	if (!left)
		return CUDA_SUCCESS;
	/* The flag moves d2d copies between engines, so they decide it, unless unmeasured ones may
	 * too. */
	part = select_routes(batch, routes, left, sizes);
	if (!flag || left & 1U << COPYTUNE_ROUTE_UNKNOWN)
		flag = ask_policy(request, &part, COPYTUNE_ROUTE_UNKNOWN, COPYTUNE_FLAGS_ONLY);
	return run(flag, &part, &for_rest);
}

static CUresult run_mixed(const struct ct_request *request, const struct ct_batch *batch,
			  struct ct_router *router)
{
	size_t *sizes = reallocarray(NULL, batch->count, sizeof(*sizes) + 1);
	unsigned char *routes;
	unsigned present = 0;
	CUresult result;

	if (!sizes)
		return run_on_route(request, batch, COPYTUNE_ROUTE_UNKNOWN);
	routes = (unsigned char *)(sizes + batch->count);
	for (size_t i = 0; i < batch->count; i++) {
		routes[i] =
			batch->sizes[i] ? (unsigned char)ct_route_of_entry(router, batch, i) : 0;
		present |= (unsigned)(batch->sizes[i] != 0) << routes[i];
	}
	result = split(request, batch, routes, present, sizes);
	free(sizes);
	return result;
}

static bool is_worth_asking(const struct ct_request *request, const struct ct_batch *batch,
			    int route)
{
	int strategy = ask_policy(request, batch, route, 0);

	return strategy == COPYTUNE_STRATEGY_KERNEL ||
	       (strategy == COPYTUNE_STRATEGY_LOOP && batch->total_bytes > TINY_BYTES);
}

/* For a single copy, the flag to use without asking where the pointers lie; 0 if that matters. */
static int flag_for_any_route(const struct ct_request *request, const struct ct_batch *batch)
{
	int flag;

	if (batch->copies > 1 || request->options.flags & COPYTUNE_MAY_BLOCK)
		return 0;
	flag = ask_policy(request, batch, COPYTUNE_ROUTE_D2D, 0);
	if (!ct_is_batch_call(flag) || is_worth_asking(request, batch, COPYTUNE_ROUTE_H2D) ||
	    is_worth_asking(request, batch, COPYTUNE_ROUTE_D2H) ||
	    flag != ask_policy(request, batch, COPYTUNE_ROUTE_UNKNOWN, 0))
		return 0;
	return driver_takes_batch(request->stream) ? flag : 0;
}

CUresult ct_dispatch(const struct ct_request *request, const struct ct_batch *batch)
{
	struct ct_router router;
	int route = request->options.route, flag;

	/* The fixed rule does not depend on the route. */
	if (route || copytune_threshold_source(request->context.device) == COPYTUNE_SOURCE_DEFAULT)
		return run_on_route(request, batch, route);
	flag = flag_for_any_route(request, batch);
	if (flag)
		return ct_strategy_run(flag, batch,
				       &(struct ct_target){ .stream = request->stream });
	ct_router_init(&router, request->context.device);
	route = ct_route_of_batch(&router, batch);
	return route == CT_MIXED_ROUTES ? run_mixed(request, batch, &router)
					: run_on_route(request, batch, route);
}
