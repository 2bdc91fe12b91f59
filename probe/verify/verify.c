/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/verify/verify.h"

#include <math.h>

#include "policy/cost.h"
#include "probe/fit/grid.h"
#include "probe/measure/host_threads.h"
#include "probe/measure/timing.h"

#define LARGEST_COUNT 3000
#define SMALLEST_BYTES 9
#define BESIDE_EVERY 4

/* Each task of `host_threads` gets this share of the time on top. */
#define HOST_SHARE 0.05

/* A case that looks bad is timed again with more care before it counts. */
#define SUSPECT_LOSS 0.08
static const struct ct_visit first_look = { .rounds = 7, .slice_us = 400 };
static const struct ct_visit second_look = { .rounds = 21, .slice_us = 6000 };

static size_t log_uniform(uint64_t *random, size_t least, size_t most)
{
	double share = (double)(ct_random(random) >> 11) / (double)(1ULL << 53);

	return most <= least
		       ? least
		       : (size_t)((double)least * pow((double)(most + 1) / (double)least, share));
}

static int draw_route(uint64_t *random, unsigned routes)
{
	/* The more a choice can gain on a route, the more often it is tried. */
	static const int urn[] = {
		COPYTUNE_ROUTE_D2D, COPYTUNE_ROUTE_D2D,          COPYTUNE_ROUTE_D2D,
		COPYTUNE_ROUTE_D2D, COPYTUNE_ROUTE_D2D,          COPYTUNE_ROUTE_D2D,
		COPYTUNE_ROUTE_H2D, COPYTUNE_ROUTE_H2D,          COPYTUNE_ROUTE_D2H,
		COPYTUNE_ROUTE_D2H, COPYTUNE_ROUTE_PAGEABLE_H2D, COPYTUNE_ROUTE_PAGEABLE_D2H,
	};
	int route;

	do
		route = urn[ct_random(random) % CT_LENGTH(urn)];
	while (!(routes & 1U << route));
	return route;
}

/* Half the batches are even; the rest have a wide spread, or one large copy among small ones. */
static struct ct_trial draw_trial(uint64_t *random, struct ct_rig *rig, size_t *sizes)
{
	int route = draw_route(random, rig->config->routes);
	bool is_pageable = ct_route_is_pageable(route);
	size_t count = log_uniform(random, 1, is_pageable ? LARGEST_COUNT / 10 : LARGEST_COUNT);
	/* Drivers have crashed on long batches of large pageable copies. */
	size_t most_bytes = route == COPYTUNE_ROUTE_D2D ? 96 * CT_MIB
			    : is_pageable && count > 16 ? 2 * CT_MIB
							: 16 * CT_MIB;
	size_t total_bytes = CT_MIN(most_bytes, ct_route_room_bytes(rig, route) / 4);
	size_t bytes = log_uniform(random, SMALLEST_BYTES, total_bytes / count);
	uint64_t kind = ct_random(random) % 4;

	/* The probe's sizes are all even numbers. */
	for (size_t i = 0; i < count; i++)
		sizes[i] = (kind == 0 ? log_uniform(random, SMALLEST_BYTES, bytes) : bytes) | 1;
	if (kind == 1)
		sizes[ct_random(random) % count] = log_uniform(random, bytes, total_bytes) | 1;
	return (struct ct_trial){ route, count, sizes, COPYTUNE_FORM_BATCH };
}

static void time_case(struct ct_rig *rig, const struct ct_trial *trial, int goal,
		      struct ct_visit visit, struct ct_case *tried)
{
	double time_us[CT_STRATEGY_END][CT_METRIC_END];

	visit.strategies[CT_LATENCY] = visit.strategies[ct_goal_metric(goal)] =
		ct_strategies_on(trial->route, true);
	ct_visit_run(rig, trial, &visit, time_us);
	for (int strategy = 0; strategy < CT_STRATEGY_END; strategy++)
		tried->time_us[strategy] = time_us[strategy][ct_goal_metric(goal)];
}

/* As libcopytune-cuda picks; under the busy goal, once it has seen the probe's load. */
static int library_pick(const struct ct_rig *rig, const struct ct_view *view, int goal,
			const struct ct_case *tried)
{
	const struct copytune_question question = {
		.route = tried->route,
		.goal = goal,
		.strategies = CT_ALL_STRATEGIES,
		.may_block = true, /* the stream is idle */
		.count = tried->shape.count,
		.total_bytes = tried->shape.count * tried->shape.mean_bytes,
		.largest_bytes = tried->shape.largest_bytes,
		.is_unaligned = true, /* every size is odd */
		.knows_waits = true,
		.wait_us = { [COPYTUNE_QUEUE_KERNEL] = (float)rig->config->busy_block_us,
			     [COPYTUNE_QUEUE_SM] = (float)rig->config->busy_kernel_us },
	};

	return ct_view_answer(view, &question).strategy;
}

/* Only that pick against the fixed rule, since each run beside the load is slow. */
static void try_beside_load(struct ct_rig *rig, struct ct_verification *verification,
			    const struct ct_trial *trial, const struct ct_case *tried)
{
	int pick = library_pick(rig, &verification->view, COPYTUNE_GOAL_BUSY, tried),
	    rule = ct_fixed_rule(tried->shape.largest_bytes);
	double time_us[CT_STRATEGY_END][CT_METRIC_END];
	struct ct_visit visit = first_look;

	visit.strategies[CT_LATENCY] = visit.strategies[CT_BUSY] = 1U << pick | 1U << rule;
	ct_visit_run(rig, trial, &visit, time_us);
	verification->beside.log_gain += log(time_us[rule][CT_BUSY] / time_us[pick][CT_BUSY]);
	verification->beside.picks[pick]++;
	verification->beside.count++;
}

static void try_case(struct ct_rig *rig, const struct ct_verification *verification,
		     const struct ct_trial *trial, struct ct_case *tried)
{
	struct ct_shape shape = ct_shape_of(trial->sizes, trial->count);

	*tried = (struct ct_case){
		.route = trial->route,
		.shape = shape,
		/* copytune_flags() is not told the route. */
		.flag_pick = ct_view_choose(&verification->view, COPYTUNE_ROUTE_D2D,
					    verification->goal, shape, CT_BATCH_CALLS)
				     .strategy,
	};
	tried->library_pick = library_pick(rig, &verification->view, verification->goal, tried);
	time_case(rig, trial, verification->goal, first_look, tried);
	if (!rig->failure && (ct_case_loss(tried) > SUSPECT_LOSS || ct_case_is_harmed(tried)))
		time_case(rig, trial, verification->goal, second_look, tried);
}

int ct_verify(struct ct_session *session, uint64_t seed, uint64_t longest_us,
	      struct ct_verification *verification, struct ct_error *error)
{
	double start_us = ct_now_us(), share = 0;
	double budget_us = (double)CT_MIN(session->config->time_budget_us, longest_us);
	uint64_t random = seed;
	size_t sizes[LARGEST_COUNT + 1];

	ct_rig_follow(session->rig, verification->view);
	for (verification->count = 0; share < 1 && !session->rig->failure; verification->count++) {
		struct ct_trial trial = draw_trial(&random, session->rig, sizes);

		try_case(session->rig, verification, &trial,
			 &verification->cases[verification->count]);
		if (verification->count % BESIDE_EVERY == 0 && !ct_route_is_pageable(trial.route))
			try_beside_load(session->rig, verification, &trial,
					&verification->cases[verification->count]);
		share = fmax((ct_now_us() - start_us) / budget_us,
			     (double)(verification->count + 1) / CT_VERIFY_CASES);
		if (verification->count % 16 == 0)
			session->progress(session, fmin(share, 1));
	}
	verification->verdict =
		ct_verdict_of(verification->cases, verification->count, session->dropped);
	for (int task = 1; task < CT_HOST_TASK_END && !session->rig->failure; task++) {
		verification->host[task] = ct_check_host_threads(session, &verification->view, task,
								 HOST_SHARE * budget_us);
		ct_verdict_add_host(&verification->verdict, task, &verification->host[task]);
	}
	return ct_session_check(session, error);
}
