/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/plan/plan.h"

#include "base/error.h"
#include "copy/driver/stream.h"
#include "copy/host/pool.h"
#include "copy/plan/staging.h"
#include "copy/strategies/staged/faults.h"
#include "policy/staging.h"

#define NOT_STAGED (~(1U << COPYTUNE_STRATEGY_STAGED))

void ct_plan_init(struct ct_plan *plan, const struct ct_call *call, const struct ct_batch *batch)
{
	const struct ct_decision *decision = &plan->decision;

	plan->batch = plan->counted_batch = batch;
	plan->strategy = plan->counted_strategy = decision->answer.strategy;
	plan->reason = decision->answer.reason;
	plan->target = call->target;
	plan->target.route = decision->question.route;
	plan->target.link_blocks = decision->answer.link_blocks;
	plan->is_left_to_driver = plan->may_change_soon = false;
	plan->sampling = CT_NO_SAMPLE;
}

void ct_plan_use_loop(struct ct_plan *plan, const char *reason)
{
	plan->strategy = plan->counted_strategy = COPYTUNE_STRATEGY_LOOP;
	plan->reason = reason;
	plan->sampling = CT_NO_SAMPLE;
}

/* On a pageable route every strategy waits in the same queue. */
bool ct_decision_follows_waits(const struct ct_decision *decision, const struct ct_call *call)
{
	return call->monitor && decision->answer.weighs_waits && decision->answer.time_us > 0 &&
	       !ct_route_is_pageable(decision->question.route);
}

static void plan_sample(struct ct_plan *plan, const struct ct_call *call, enum ct_sampling sampling)
{
	plan->may_change_soon = ct_decision_follows_waits(&plan->decision, call);
	if (plan->may_change_soon &&
	    ct_monitor_is_due(call->monitor, plan->decision.answer.strategy, false))
		plan->sampling = sampling;
}

/* Leaves the choice for a typical chunk in `plan->decision`. */
static void plan_chunks(struct ct_plan *plan, const struct ct_call *call)
{
	struct ct_staging_plan *staging = &plan->staging;
	const struct ct_batch *batch = plan->batch;
	size_t chunks = (batch->total_bytes - 1) / staging->chunk_bytes + 1;
	int typical = ct_chunk_class((batch->count - 1) / chunks + 1, staging->chunk_classes);

	/* The whole batch counts once towards loading the kernel. */
	ct_decision_init(&plan->decision, call,
			 ct_staging_chunk_shape(staging, batch, plan->target.route, typical));
	ct_choose(&plan->decision, call, CT_ALL_STRATEGIES);
	plan->target.link_blocks = plan->decision.answer.link_blocks;
	for (int chunk_class = 0; chunk_class < staging->chunk_classes; chunk_class++) {
		struct ct_decision other = plan->decision;

		if (chunk_class != typical) {
			ct_decision_init(&other, call,
					 ct_staging_chunk_shape(staging, batch, plan->target.route,
								chunk_class));
			ct_choose_ready(&other, call, CT_ALL_STRATEGIES);
		}
		staging->chunk_strategies[chunk_class] = (unsigned char)other.answer.strategy;
	}
}

const char *ct_plan_staging(struct ct_plan *plan, const struct ct_call *call)
{
	const struct ct_target *target = &plan->target;
	struct ct_staging_plan *staging = &plan->staging;
	struct ct_decision *decision = &plan->decision;
	struct ct_decision rest = *decision;

	if (target->constraints.needs_idle_stream &&
	    !ct_stream_is_idle(target->context, target->stream))
		return "this call may be staged only on an idle stream";
	ct_staging_plan_init(staging, plan->batch, decision->answer.threads,
			     decision->answer.chunk_bytes);
	staging->budget = ct_pool_budget();
	if (!ct_staging_has_cpus(staging, plan->batch, target->route))
		return "too few CPUs are idle for staging";
	if (!ct_staging_fit_stream(staging, plan->batch, target))
		return "staging gains nothing on a short download behind other work";

	ct_choose_ready(&rest, call, NOT_STAGED);
	staging->rest_strategy = rest.answer.strategy;
	if (target->constraints.may_pin)
		staging->pinning_threads = ct_ask_threads(
			target->constraints.view, target->context->device, COPYTUNE_HOST_PIN,
			CT_MAX(CT_MIN(staging->growth_bytes, plan->batch->total_bytes),
			       CT_MOST_CHUNK_BYTES));
	staging->checks_pages = ct_faults_are_handled();
	plan->target.staging = staging;
	plan_chunks(plan, call);
	plan_sample(plan, call, CT_SEND_CANARY);
	return NULL;
}

/* The caller's own call serves wherever the chosen strategy would use the same engine. */
static int strategy_in_effect(const struct ct_decision *decision, int driver_strategy)
{
	const struct copytune_answer *answer = &decision->answer;
	bool changes_engine = decision->question.route == COPYTUNE_ROUTE_D2D;

	if (!driver_strategy)
		return answer->strategy;
	/* The policy answers with a loop where none of the allowed strategies will do. */
	if (!(decision->question.strategies & 1U << answer->strategy))
		return driver_strategy;
	/* A plain copy uses the SMs, as `batch` does. */
	if (!ct_is_batch_call(driver_strategy))
		changes_engine &= answer->strategy == COPYTUNE_STRATEGY_OVERLAP &&
				  (answer->queue == COPYTUNE_QUEUE_CE || answer->time_us == 0);
	return ct_is_batch_call(answer->strategy) && !changes_engine ? driver_strategy
								     : (int)answer->strategy;
}

void ct_plan_complete(struct ct_plan *plan, const struct ct_call *call,
		      const struct ct_batch *batch)
{
	int driver_strategy = call->target.constraints.driver_strategy;

	ct_plan_init(plan, call, batch);
	if (plan->strategy == COPYTUNE_STRATEGY_STAGED) {
		const char *obstacle = ct_plan_staging(plan, call);

		if (!obstacle)
			return;
		if (!driver_strategy)
			ct_choose(&plan->decision, call, NOT_STAGED);
		plan->strategy =
			driver_strategy ? driver_strategy : (int)plan->decision.answer.strategy;
		plan->reason = obstacle;
		plan->may_change_soon = true;
	} else {
		plan->strategy = strategy_in_effect(&plan->decision, driver_strategy);
		plan_sample(plan, call, CT_TIME_COPY);
	}
	plan->counted_strategy = plan->strategy;
	plan->is_left_to_driver = plan->strategy == driver_strategy;
}

int ct_plan_foresee(const struct ct_call *call, const struct ct_batch *batch)
{
	const struct ct_constraints *constraints = &call->target.constraints;
	struct ct_decision decision;

	ct_decision_init(&decision, call, ct_question_about(batch, constraints->route));
	decision.answer = ct_ask(constraints->view, &decision.question);
	return strategy_in_effect(&decision, constraints->driver_strategy);
}

void ct_plan_print(const struct ct_plan *plan)
{
	const struct ct_batch *batch = plan->batch;
	int route = plan->target.route;

	ct_notice("%zu cop%s, %zu bytes, %s -> %s: %s", batch->count,
		  batch->count == 1 ? "y" : "ies", batch->total_bytes,
		  route ? ct_word_name(&ct_routes, route) : "any route",
		  plan->is_left_to_driver ? "the driver"
					  : ct_word_name(&ct_strategies, plan->strategy),
		  plan->reason);
}
