/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/agenda.h"

#include <math.h>

#include "base/array.h"
#include "probe/fit/comparison.h"
#include "probe/fit/fit.h"
#include "probe/measure/trial.h"

#define ALL (~0U)

#define SMALLEST_BYTES 8
#define LOSING_COUNT 16
#define LARGEST_SINGLE_BYTES (64 * CT_MIB)

/* The driver's uploads grow dear up to here, then cheap again. A coarse grid misses that. */
#define DEAREST_UPLOAD_BYTES (23 * CT_KIB)

/* Within the first ratio of the winner a race is close; beyond the second it is lost. */
#define CLOSE_RATIO 1.25
#define HOPELESS_RATIO 2.5

/*
 * Crossovers other than the threshold are bracketed to the first ratio, within which the fit
 * interpolates. Where a clear lead is lost, the driver's cost may have a step: it gets the second.
 */
#define BRACKET_RATIO 2.1
#define STEP_BRACKET_RATIO 1.3

static void add(struct ct_agenda *agenda, struct ct_task task)
{
	struct ct_task *tasks = ct_array_grow(agenda->tasks, agenda->count, sizeof(*tasks));

	if (!tasks) {
		agenda->failed = true;
		return;
	}
	agenda->tasks = tasks;
	tasks[agenda->count++] = task;
}

static struct ct_task whole_task(int route, size_t count, size_t bytes, double rank)
{
	struct ct_task task = { route,
				count,
				bytes,
				{ [CT_LATENCY] = ALL, [CT_PIPELINED] = ALL, [CT_DEVICE] = ALL },
				rank };

	/* A pageable copy's cost is the host's: the cache matters there, and compute little. */
	task.strategies[ct_route_is_pageable(route) ? CT_CACHED : CT_BUSY] = ALL;
	return task;
}

/* The largest size on the ladder at which a batch fits. */
static size_t largest_size(size_t count, size_t room_bytes)
{
	size_t bytes = SMALLEST_BYTES;

	while (count * ct_footprint_bytes(ct_ladder_above(bytes)) <= room_bytes)
		bytes = ct_ladder_above(bytes);
	return bytes;
}

void ct_agenda_add_coarse(struct ct_agenda *agenda, int route, size_t room_bytes)
{
	/* In the order in which a short budget should take them. */
	static const struct {
		size_t count;
		unsigned size_step;
		size_t pageable_count; /* or 0; the driver takes up to 35 us for each such copy */
	} rows[] = {
		{ 1, 4, 1 }, { 16, 8, 16 },  { CT_LARGEST_COUNT, 16, 128 },
		{ 4, 8, 4 }, { 2, 8, 2 },    { 64, 8, 0 },
		{ 8, 8, 0 }, { 256, 16, 0 },
	};
	bool is_pageable = ct_route_is_pageable(route);

	for (size_t i = 0; i < CT_LENGTH(rows); i++) {
		size_t count = is_pageable ? rows[i].pageable_count : rows[i].count, largest;
		double rank = (double)(i * CT_ROUTE_END + (size_t)route);
		struct ct_task task;

		if (count == 0)
			continue;
		largest = largest_size(count, room_bytes);
		/* Through the host, bytes are slow: only single copies go all the way. */
		if (route != COPYTUNE_ROUTE_D2D)
			largest = CT_MIN(largest,
					 count == 1 ? LARGEST_SINGLE_BYTES
						    : (is_pageable ? 2 : 32) * CT_MIB / count);
		add(agenda, whole_task(route, count, SMALLEST_BYTES, rank));
		for (size_t bytes = CT_FLAT_BYTES / (count == 1 ? 4 : 1); 2 * bytes <= largest;
		     bytes *= rows[i].size_step)
			add(agenda, whole_task(route, count, bytes, rank));
		if (route == COPYTUNE_ROUTE_H2D && DEAREST_UPLOAD_BYTES < largest)
			add(agenda, whole_task(route, count, DEAREST_UPLOAD_BYTES, rank));
		task = whole_task(route, count, largest, rank);
		/* One long batch shows what the load loses. */
		task.strategies[CT_LOST] = count == LOSING_COUNT ? task.strategies[CT_BUSY] : 0;
		add(agenda, task);
	}
}

void ct_agenda_add_figures(struct ct_agenda *agenda, int route, size_t room_bytes,
			   const struct ct_view *view)
{
	struct ct_agenda coarse = { 0 };

	ct_agenda_add_coarse(&coarse, route, room_bytes);
	for (size_t i = 0; i < coarse.count && coarse.tasks[i].count == 1; i++) {
		struct ct_task task = {
			route, 1, coarse.tasks[i].bytes, { [CT_LATENCY] = ALL }, 0
		};
		bool is_largest = i + 1 == coarse.count || coarse.tasks[i + 1].count > 1;

		if (is_largest)
			task.strategies[CT_PIPELINED] = task.strategies[CT_DEVICE] = ALL;
		/* Through the host, the losers would take most of the time. */
		if (is_largest && route != COPYTUNE_ROUTE_D2D)
			task.strategies[CT_LATENCY] =
				1U
				<< ct_view_choose(view, route, COPYTUNE_GOAL_LATENCY,
						  ct_shape_even(1, task.bytes), CT_ALL_STRATEGIES)
					   .strategy;
		if (is_largest || route == COPYTUNE_ROUTE_D2D || task.bytes < CT_FLAT_BYTES)
			add(agenda, task);
	}
	agenda->failed |= coarse.failed;
	free(coarse.tasks);
}

/* All that is known of one shape. */
struct standing {
	size_t bytes, repeats;
	double time_us[CT_METRIC_END][CT_STRATEGY_END];
};

static struct standing standing_at(struct ct_grid grid, int route, size_t count, size_t bytes)
{
	struct standing standing = { .bytes = bytes };

	ct_for_each_strategy(strategy) {
		struct ct_grid curve = ct_grid_curve(grid, route, count, strategy);
		const struct ct_cell *cell = ct_curve_find(curve, bytes);

		standing.repeats = CT_MAX(standing.repeats, cell ? cell->repeats : 0);
		for (int metric = 0; metric < CT_METRIC_END; metric++)
			standing.time_us[metric][strategy] = ct_curve_at(curve, metric, bytes);
	}
	return standing;
}

/* Those among `field` that are within `ratio` of the fastest of them. */
static unsigned leaders(const double time_us[CT_STRATEGY_END], unsigned field, double ratio)
{
	double least_us = INFINITY;
	unsigned found = 0;

	ct_for_each_in(strategy, field)
		least_us = fmin(least_us, time_us[strategy]);
	ct_for_each_strategy(strategy)
		if (field & 1U << strategy && time_us[strategy] <= ratio * least_us)
			found |= 1U << strategy;
	return found;
}

/* The races to be decided: among all strategies, and between the flags where they differ. */
struct races {
	int route;
	size_t count;
	bool flag_matters;
};

static bool has_rivals(unsigned strategies, bool flag_matters)
{
	if (!flag_matters && strategies & CT_BATCH_CALLS)
		strategies = (strategies & ~CT_BATCH_CALLS) | 1U << COPYTUNE_STRATEGY_BATCH;
	return __builtin_popcount(strategies) > 1;
}

/* Times the strategies that still have a chance at either of two shapes. */
static struct ct_task task_between(const struct races *races, const struct standing *low,
				   const struct standing *high, size_t bytes, double weight)
{
	struct ct_task task = { .route = races->route, .count = races->count, .bytes = bytes };
	double cost_us = 0;

	ct_for_each_goal(goal) {
		int metric = ct_goal_metric(goal);
		unsigned flags = leaders(low->time_us[metric], CT_BATCH_CALLS, HOPELESS_RATIO) |
				 leaders(high->time_us[metric], CT_BATCH_CALLS, HOPELESS_RATIO);

		task.strategies[metric] = leaders(low->time_us[metric], ALL, HOPELESS_RATIO) |
					  leaders(high->time_us[metric], ALL, HOPELESS_RATIO);
		if (flags == CT_BATCH_CALLS && races->flag_matters)
			task.strategies[metric] |= CT_BATCH_CALLS;
		task.strategies[CT_LATENCY] |= task.strategies[metric];
	}
	if (ct_route_is_pageable(task.route))
		task.strategies[CT_CACHED] = task.strategies[CT_LATENCY];
	ct_for_each_strategy(strategy)
		if (task.strategies[CT_LATENCY] & 1U << strategy)
			cost_us += fmax(high->time_us[CT_LATENCY][strategy], 50);
	task.rank = weight * sqrt(cost_us);
	return task;
}

static bool winner_changes(const struct races *races, const struct standing *low,
			   const struct standing *high)
{
	const unsigned fields[] = { ALL, races->flag_matters ? CT_BATCH_CALLS : 0 };

	for (size_t i = 0; i < CT_LENGTH(fields); i++) {
		ct_for_each_goal(goal) {
			unsigned below = leaders(low->time_us[ct_goal_metric(goal)], fields[i],
						 1 + CT_RULE_MARGIN);
			unsigned above = leaders(high->time_us[ct_goal_metric(goal)], fields[i],
						 1 + CT_RULE_MARGIN);

			/* A strategy other than the default joins the winners or leaves them. */
			if (below && above &&
			    (!(below & above) ||
			     !(below & CT_BATCH_CALLS) != !(above & CT_BATCH_CALLS)))
				return true;
		}
	}
	return false;
}

static bool is_close(const struct races *races, const struct standing *standing)
{
	ct_for_each_goal(goal) {
		const double *time_us = standing->time_us[ct_goal_metric(goal)];

		if (has_rivals(leaders(time_us, ALL, CLOSE_RATIO), races->flag_matters) ||
		    has_rivals(leaders(time_us, CT_BATCH_CALLS, CLOSE_RATIO), races->flag_matters))
			return true;
	}
	return false;
}

static void add_contested_row(struct ct_agenda *agenda, struct ct_grid grid,
			      const struct races *races)
{
	struct standing low = { 0 };
	size_t bytes;

	while ((bytes = ct_grid_next_size(grid, races->route, races->count, low.bytes)) != 0) {
		struct standing high = standing_at(grid, races->route, races->count, bytes);
		double ratio = is_close(races, &low) ? BRACKET_RATIO : STEP_BRACKET_RATIO;

		if (low.bytes && bytes > CT_FLAT_BYTES / 4 &&
		    (double)bytes > ratio * (double)low.bytes &&
		    winner_changes(races, &low, &high)) {
			double middle =
				sqrt((double)CT_MAX(low.bytes, CT_FLAT_BYTES / 16) * (double)bytes);

			add(agenda, task_between(races, &low, &high,
						 ct_ladder_above((size_t)middle - 1), 0.3));
		}
		/* A clear result is repeated too, in case it was a fluke, but less often. */
		add(agenda, task_between(races, &high, &high, bytes,
					 (double)high.repeats * (is_close(races, &high) ? 1 : 3)));
		low = high;
	}
}

void ct_agenda_add_contested(struct ct_agenda *agenda, struct ct_grid grid, int route)
{
	struct races races = { .route = route, .flag_matters = ct_flag_matters(grid, route) };

	while ((races.count = ct_grid_next_count(grid, route, races.count)) != 0)
		add_contested_row(agenda, grid, &races);
}

void ct_agenda_add_threshold(struct ct_agenda *agenda, struct ct_grid grid)
{
	struct ct_grid curve = ct_grid_curve(grid, COPYTUNE_ROUTE_D2D, 1, COPYTUNE_STRATEGY_BATCH);
	size_t threshold, largest;

	if (curve.count == 0 || !ct_flag_matters(grid, COPYTUNE_ROUTE_D2D))
		return;
	threshold = ct_fit_threshold(grid, NULL);
	largest = CT_MIN(2 * threshold, curve.cells[curve.count - 1].bytes);
	for (size_t bytes = ct_ladder_above(threshold / 2); bytes <= largest;
	     bytes = ct_ladder_above(bytes))
		add(agenda,
		    (struct ct_task){ COPYTUNE_ROUTE_D2D, 1, bytes, { [CT_LATENCY] = ALL }, 0 });
}

static int compare_tasks(const void *left, const void *right)
{
	const struct ct_task *a = left, *b = right;

	return a->rank != b->rank ? CT_COMPARE(a->rank, b->rank) : CT_COMPARE(a->bytes, b->bytes);
}

void ct_agenda_sort(struct ct_agenda *agenda)
{
	if (agenda->count)
		qsort(agenda->tasks, agenda->count, sizeof(*agenda->tasks), compare_tasks);
}
