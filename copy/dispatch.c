#include "copy/dispatch.h"

#include <stdlib.h>

#include "copy/driver/driver.h"
#include "copy/route.h"
#include "copy/strategies/strategy.h"

/* The strategies that the caller's options and its stream leave. */
static unsigned usable_strategies(const struct ct_request *request)
{
	unsigned usable = ct_strategies_left_by(request->options.flags, true);

	if (ct_stream_is_captured(request->stream))
		return usable & ct_strategies_under_capture();
	if (ct_stream_is_legacy(request->stream) || (!ct_cuda.batch_13 && !ct_cuda.batch_12))
		return usable & ~CT_FLAGS;
	return usable;
}

static int ask(const struct ct_request *request, const struct ct_batch *batch, int route,
	       unsigned usable)
{
	const struct copytune_question question = {
		.size = sizeof(question),
		.device = request->context.device,
		.route = route,
		.goal = request->options.goal,
		.strategies = usable &
			      ct_strategies_on(route, request->options.flags & COPYTUNE_MAY_BLOCK),
		.count = batch->count,
		.total_bytes = batch->total_bytes,
		.largest_bytes = batch->largest_bytes,
	};
	struct copytune_answer answer = { .size = sizeof(answer) };

	copytune_ask(&question, &answer);
	return answer.strategy;
}

/* The strategy that the batch would get on every route, or 0. It spares the pointer queries. */
static int ask_for_any_route(const struct ct_request *request, const struct ct_batch *batch,
			     unsigned usable)
{
	int strategy = ask(request, batch, COPYTUNE_ROUTE_UNKNOWN, usable);

	ct_for_each_route(route)
		if (ask(request, batch, route, usable) != strategy)
			return 0;
	return strategy;
}

/* The policy's first choice among those that can run on the target now. */
static int choose(const struct ct_request *request, const struct ct_batch *batch, unsigned usable,
		  struct ct_target *target)
{
	enum copytune_goal goal =
		request->options.goal ? request->options.goal : copytune_default_goal();

	for (;;) {
		int strategy = ask(request, batch, target->route, usable);

		if (ct_strategy_prepare(strategy, target, goal != COPYTUNE_GOAL_BUSY) ==
		    CUDA_SUCCESS)
			return strategy;
		usable &= ~(1U << strategy);
	}
}

static struct ct_target target_of(const struct ct_request *request, int route)
{
	return (struct ct_target){ .context = request->context.handle,
				   .stream = request->stream,
				   .route = route };
}

/*
 * A route with several entries runs on its own if the policy has something better for it than a
 * flag. The rest share one call. The flag moves only d2d copies between engines, so they choose it,
 * unless copies that were never measured are among the rest.
 */
static CUresult run_by_route(const struct ct_request *request, const struct ct_batch *batch,
			     const unsigned char *routes, unsigned rest, unsigned usable)
{
	struct ct_target target;
	CUresult result = CUDA_SUCCESS;
	struct ct_batch part;
	int flag = 0;

	for (int route = 1; route < CT_ROUTE_END && result == CUDA_SUCCESS; route++) {
		int strategy = 0;

		if (!(rest & 1U << route))
			continue;
		target = target_of(request, route);
		result = ct_batch_select(batch, routes, 1U << route, &part);
		if (result == CUDA_SUCCESS)
			strategy = choose(request, &part,
					  part.count > 1 ? usable : usable & CT_FLAGS, &target);
		if (strategy && !ct_is_flag(strategy)) {
			result = ct_strategy_run(strategy, &part, &target);
			rest &= ~(1U << route);
		} else if (route == COPYTUNE_ROUTE_D2D && !(rest & CT_ON(UNKNOWN))) {
			flag = strategy;
		}
		ct_batch_free(&part);
	}
	if (result || !rest)
		return result;
	target = target_of(request, COPYTUNE_ROUTE_UNKNOWN);
	result = ct_batch_select(batch, routes, rest, &part);
	if (result == CUDA_SUCCESS)
		result = ct_strategy_run(flag ? flag : choose(request, &part, usable, &target),
					 &part, &target);
	ct_batch_free(&part);
	return result;
}

static CUresult run_mixed(const struct ct_request *request, const struct ct_batch *batch,
			  struct ct_router *router, unsigned usable)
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
	result = run_by_route(request, batch, routes, present, usable);
	free(routes);
	return result;
}

CUresult ct_dispatch(const struct ct_request *request, const struct ct_batch *batch)
{
	struct ct_target target = target_of(request, request->options.route);
	unsigned usable = usable_strategies(request);
	int strategy = target.route ? 0 : ask_for_any_route(request, batch, usable);
	struct ct_router router;

	if (strategy && ct_strategy_prepare(strategy, &target, false) == CUDA_SUCCESS)
		return ct_strategy_run(strategy, batch, &target);
	ct_router_init(&router, request->context.device);
	if (!target.route)
		target.route = ct_route_of_batch(&router, batch);
	if (target.route == CT_MIXED_ROUTES)
		return run_mixed(request, batch, &router, usable);
	return ct_strategy_run(choose(request, batch, usable, &target), batch, &target);
}
