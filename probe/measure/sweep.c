/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "policy/store/stale.h"
#include "probe/fit/fit.h"
#include "probe/fit/renew.h"
#include "probe/measure/agenda.h"
#include "probe/measure/host.h"
#include "probe/measure/host_threads.h"
#include "probe/measure/nvml.h"
#include "probe/measure/observe.h"
#include "probe/measure/rates.h"
#include "probe/measure/shapes.h"
#include "probe/measure/staging.h"
#include "probe/measure/timing.h"

/* Rounds of one visit, and the time after which a slow strategy sits them out. */
#define ROUNDS 7
#define THRESHOLD_ROUNDS 15
#define SLICE_US 300

/*
 * This often in a budget, the sweep checks that it is alone and returns to the threshold. The cost
 * of a launch drifts, and the threshold with it, so its samples are spread over the whole time.
 */
#define CHECKPOINTS 16

/* The median of so many is safe from one disturbed run. */
#define FIGURE_PASSES 3

/* Checking bytes through the host is slow, so only batches up to this size are checked there. */
#define LARGEST_CHECKED_BYTES (4 * CT_MIB)

struct sweep {
	struct ct_session *session;
	struct ct_recording *recording;
	double start_us, budget_us, checkpoint_us;
	struct ct_entry so_far; /* by which staged batches cross the link */
	struct ct_error *error;
	int status;
};

static void record(struct sweep *sweep, const struct ct_task *task, const struct ct_trial *trial,
		   double time_us[CT_STRATEGY_END][CT_METRIC_END], bool is_first)
{
	bool shows_engine =
		is_first && task->count <= 16 &&
		(task->bytes == CT_KIB * 4 || (task->count == 1 && task->bytes == CT_MIB));

	ct_for_each_strategy(strategy) {
		struct ct_sample sample = { .route = task->route,
					    .strategy = strategy,
					    .count = task->count,
					    .bytes = task->bytes };

		if (isnan(time_us[strategy][CT_LATENCY]))
			continue;
		for (int metric = 0; metric < CT_METRIC_END; metric++)
			sample.time_us[metric] = time_us[strategy][metric];
		if (shows_engine && time_us[strategy][CT_LATENCY] < CT_LONGEST_OBSERVED_US)
			sample.engine = ct_observe_engine(sweep->session->rig, trial, strategy);
		if (!ct_recording_add(sweep->recording, &sample))
			sweep->status = ct_fail_memory(sweep->error);
	}
}

static void run_task(struct sweep *sweep, const struct ct_task *task, int rounds, bool is_first)
{
	struct ct_session *session = sweep->session;
	size_t sizes[CT_LARGEST_COUNT];
	const struct ct_trial trial = { task->route, task->count, sizes, COPYTUNE_FORM_BATCH };
	struct ct_visit visit = { .rounds = rounds, .slice_us = SLICE_US };
	double time_us[CT_STRATEGY_END][CT_METRIC_END];

	for (size_t i = 0; i < task->count; i++)
		sizes[i] = task->bytes;
	if (is_first &&
	    task->count * task->bytes <=
		    (task->route == COPYTUNE_ROUTE_D2D ? SIZE_MAX : LARGEST_CHECKED_BYTES) &&
	    (task->count <= 64 || task->bytes < CT_KIB))
		ct_session_check_bytes(session, &trial);
	for (int metric = 0; metric < CT_METRIC_END; metric++)
		visit.strategies[metric] = task->strategies[metric] &
					   ct_strategies_on(task->route, true) & ~session->dropped;
	ct_visit_run(session->rig, &trial, &visit, time_us);
	record(sweep, task, &trial, time_us, is_first);
}

/* Makes an agenda from the samples so far: for the threshold, or for all that is contested. */
static struct ct_agenda review(struct sweep *sweep, bool for_threshold)
{
	struct ct_agenda agenda = { 0 };
	struct ct_grid grid;

	if (sweep->status || (sweep->status = ct_grid_build(sweep->recording, &grid, sweep->error)))
		return agenda;
	if (for_threshold)
		ct_agenda_add_threshold(&agenda, grid);
	else
		ct_for_each_route(route)
			ct_agenda_add_contested(&agenda, grid, route);
	free(grid.cells);
	return agenda;
}

static void finish_agenda(struct sweep *sweep, struct ct_agenda *agenda)
{
	if (agenda->failed)
		sweep->status = ct_fail_memory(sweep->error);
	free(agenda->tasks);
}

static double share_spent(const struct sweep *sweep)
{
	return (ct_now_us() - sweep->start_us) / sweep->budget_us;
}

static void checkpoint(struct sweep *sweep)
{
	struct ct_agenda agenda = review(sweep, true);

	for (size_t i = 0; i < agenda.count; i++)
		run_task(sweep, &agenda.tasks[i], THRESHOLD_ROUNDS, false);
	finish_agenda(sweep, &agenda);
	if (sweep->status == 0)
		sweep->status = ct_session_check(sweep->session, sweep->error);
	sweep->session->progress(sweep->session, fmin(share_spent(sweep), 1));
	sweep->checkpoint_us = ct_now_us() + sweep->budget_us / CHECKPOINTS;
}

static bool may_go_on(const struct sweep *sweep)
{
	return sweep->status == 0 && !sweep->session->rig->failure;
}

/* A staged batch goes on by a pinned route, whose rows come before its own. Repeats need both. */
static void prepare_for_staging(struct sweep *sweep, const struct ct_task *task)
{
	struct ct_rig *rig = sweep->session->rig;
	double before_us;
	struct ct_grid grid;

	sweep->status = ct_grid_build(sweep->recording, &grid, sweep->error);
	if (sweep->status)
		return;
	ct_entry_free(&sweep->so_far);
	sweep->so_far.threshold = COPYTUNE_DEFAULT_THRESHOLD;
	sweep->so_far.dropped = sweep->session->dropped;
	ct_for_each_route_in(link, CT_ON_PINNED)
		if (!ct_fit_ranges(grid, link, COPYTUNE_GOAL_LATENCY, NULL, &sweep->so_far))
			sweep->status = ct_fail_memory(sweep->error);
	free(grid.cells);
	rig->view = ct_view_of_entry(&sweep->so_far);
	if (task->count > 1 || !may_go_on(sweep) ||
	    sweep->session->dropped & 1U << COPYTUNE_STRATEGY_STAGED)
		return;

	/* Like the link's blocks, the staging is found outside the budget. */
	before_us = ct_now_us();
	ct_measure_staging(rig, task->route);
	sweep->recording->staging[task->route] = rig->staging[task->route];
	sweep->start_us += ct_now_us() - before_us;
}

static void sweep_coarse(struct sweep *sweep)
{
	struct ct_agenda agenda = { 0 };

	ct_for_each_route_in(route, sweep->session->config->routes)
		ct_agenda_add_coarse(&agenda, route,
				     ct_route_room_bytes(sweep->session->rig, route));
	ct_agenda_sort(&agenda);
	for (size_t i = 0; i < agenda.count && may_go_on(sweep); i++) {
		/* Tasks of one rank are one row, which is measured whole or not at all. */
		if (i == 0 || agenda.tasks[i].rank != agenda.tasks[i - 1].rank) {
			if (i > 0 && share_spent(sweep) >= 1)
				break;
			if (i > 0 && ct_now_us() > sweep->checkpoint_us)
				checkpoint(sweep);
			if (ct_route_is_pageable(agenda.tasks[i].route) && may_go_on(sweep))
				prepare_for_staging(sweep, &agenda.tasks[i]);
		}
		run_task(sweep, &agenda.tasks[i], ROUNDS, true);
	}
	finish_agenda(sweep, &agenda);
}

static void sweep_contested(struct sweep *sweep)
{
	struct ct_agenda agenda = review(sweep, false);

	ct_agenda_sort(&agenda);
	/* Only the more urgent half: its results change what is urgent. */
	for (size_t i = 0; 2 * i < agenda.count && may_go_on(sweep) && share_spent(sweep) < 1;
	     i++) {
		run_task(sweep, &agenda.tasks[i], ROUNDS, false);
		if (ct_now_us() > sweep->checkpoint_us)
			break;
	}
	finish_agenda(sweep, &agenda);
}

/* Staged rows cross the link as strided copies, so each route's times are used by the next. */
static void measure_shapes(struct sweep *sweep)
{
	struct ct_session *session = sweep->session;
	struct ct_recording *recording = sweep->recording;

	if (session->config->routes & CT_ON(D2D))
		recording->unaligned_from_bytes = ct_measure_unaligned(session);
	ct_for_each_route_in(route, session->config->routes) {
		ct_for_each_strided_form(form) {
			struct ct_times *times = ct_strided_times(recording, form)[route];

			if (form == COPYTUNE_FORM_HOST_STRIDED && route == COPYTUNE_ROUTE_D2D)
				continue;
			ct_measure_strided(session, form, route, times);
			memcpy(sweep->so_far.times[form][route], times,
			       CT_STRATEGY_END * sizeof(*times));
		}
	}
}

struct ct_origin ct_sweep_origin(const struct ct_session *session, const char *method)
{
	struct ct_origin origin = { .gpu = *session->gpu, .time_s = time(NULL) };

	snprintf(origin.method, sizeof(origin.method), "%s%s", method,
		 session->force ? " --force" : "");
	ct_host_name(origin.host, sizeof(origin.host));
	ct_config_describe_probe(session->config, &origin);
	ct_origin_note_cpus(&origin, ct_session_cpus());
	return origin;
}

static struct sweep begin(struct ct_session *session, const char *method,
			  struct ct_recording *recording, struct ct_error *error)
{
	struct ct_origin *origin = &recording->origin;
	int clock_khz = 0, bus_bits = 0;

	*recording = (struct ct_recording){ .origin = ct_sweep_origin(session, method) };
	/* Memory moves two words a clock, and a copy takes a read and a write. */
	ct_cuda.cuDeviceGetAttribute(&clock_khz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
				     session->rig->device);
	ct_cuda.cuDeviceGetAttribute(&bus_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
				     session->rig->device);
	origin->memory_ceiling_gb_s = clock_khz / 1e6 * bus_bits / 8;
	recording->kernel_load_us = session->rig->kernel_load_us;
	recording->link_blocks = session->rig->link_blocks;
	origin->link_ceiling_gb_s = ct_nvml_link_gb_s(session->gpu->uuid);
	return (struct sweep){ .session = session,
			       .recording = recording,
			       .start_us = ct_now_us(),
			       .budget_us = (double)session->config->time_budget_us,
			       .error = error };
}

static int end(struct sweep *sweep)
{
	struct ct_origin *origin = &sweep->recording->origin;

	checkpoint(sweep);
	ct_nvml_link_now(origin->gpu.uuid, &origin->link_generation, &origin->link_width);
	sweep->recording->dropped = sweep->session->dropped;
	sweep->session->rig->view.entry = NULL;
	ct_entry_free(&sweep->so_far);
	return sweep->status;
}

int ct_sweep(struct ct_session *session, const struct ct_entry *stored,
	     struct ct_recording *recording, struct ct_error *error)
{
	struct sweep sweep = begin(session, PACKAGE_STRING " probe", recording, error);

	sweep_coarse(&sweep);
	while (may_go_on(&sweep) && share_spent(&sweep) < 1) {
		sweep_contested(&sweep);
		if (ct_now_us() > sweep.checkpoint_us)
			checkpoint(&sweep);
	}
	if (may_go_on(&sweep))
		measure_shapes(&sweep);
	if (end(&sweep))
		return sweep.status;
	ct_measure_host_threads(session, stored, recording->host_threads);
	ct_measure_rates(session, recording->plain_gb_s);
	return ct_rig_status(session->rig, error);
}

int ct_sweep_figures(struct ct_session *session, const struct ct_entry *basis,
		     struct ct_recording *recording, struct ct_error *error)
{
	struct sweep sweep = begin(session, CT_CHECK_METHOD, recording, error);
	struct ct_view view = ct_view_of_entry(basis);
	struct ct_agenda agenda = { 0 };

	ct_rig_follow(session->rig, view);
	ct_for_each_route_in(route, session->config->routes) {
		ct_agenda_add_figures(&agenda, route, ct_route_room_bytes(session->rig, route),
				      &view);
		if (ct_route_is_pageable(route))
			ct_warm_up_staging(session->rig, route);
	}
	for (int pass = 0; pass < FIGURE_PASSES; pass++) {
		if (pass > 0 && may_go_on(&sweep))
			checkpoint(&sweep);
		for (size_t i = 0; i < agenda.count && may_go_on(&sweep); i++)
			run_task(&sweep, &agenda.tasks[i], ROUNDS, pass == 0);
	}
	finish_agenda(&sweep, &agenda);
	return end(&sweep);
}
