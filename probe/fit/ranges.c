/* SPDX-License-Identifier: Apache-2.0 */
/* The ranges of one route and goal: a row for each batch count. */
#include <math.h>
#include <stdlib.h>

#include "policy/view.h"
#include "probe/fit/comparison.h"
#include "probe/fit/fit.h"

/* Rows lie this far apart where no count was measured, and go on to about the second count. */
#define COUNT_STEP 4
#define LAST_COUNT 1024

/*
 * A candidate for a tiny single copy makes those of every route pay for pointer queries. One on a
 * pageable route costs the others only a single query.
 */
#define TINY_MARGIN 0.5
#define TINY_PAGEABLE_MARGIN 0.15

#define HELD_SMS_MARGIN 0.05

/* How much slower a row may be, at any one size, than the fixed rule and than a fresh row. */
struct tolerance {
	double harm, missed_gain;
};

/* A row has many sizes and some rest on one run, so a stored one is allowed more. */
static const struct tolerance for_stored = { CT_STORED_MARGIN, 0.2 };
static const struct tolerance for_row_before = { 0, CT_STORED_MARGIN };

struct job {
	struct ct_grid grid;
	int route, goal;
	size_t count;
	bool flag_matters;
	struct ct_view view; /* of the entry so far */
	const struct ct_steps *staging;

	int layer;                      /* that is being made */
	const struct ct_ranges *stored; /* or NULL */
	struct ct_ranges *ranges;
	bool failed; /* for want of memory */
};

static const struct ct_range *row_or_default(const struct job *job, const struct ct_ranges *ranges,
					     size_t count)
{
	static const struct ct_range no_best[] = { { 1, SIZE_MAX, CT_AS_BELOW } };
	static const struct ct_range no_flag[] = { { 1, COPYTUNE_DEFAULT_THRESHOLD,
						     COPYTUNE_STRATEGY_OVERLAP },
						   { 1, SIZE_MAX, COPYTUNE_STRATEGY_BATCH } };
	const struct ct_range *row = ct_ranges_row(ranges, count);

	if (row)
		return row;
	return job->layer == CT_FLAG_LAYER ? no_flag : no_best;
}

/* The strategies of a layer and of those below it. */
static unsigned strategies_up_to(int layer)
{
	unsigned set = 0;

	ct_for_each_strategy(strategy)
		if (ct_strategy_table[strategy].layer <= layer)
			set |= 1U << strategy;
	return set;
}

static unsigned candidates_of(const struct job *job)
{
	return ct_strategies_on(job->route, true) &
	       ct_strategies_when_idle(job->route, job->count) & strategies_up_to(job->layer) &
	       ~strategies_up_to(job->layer - 1);
}

/* The extra margin that a candidate needs if it holds SMs while the link is the limit. */
static double sm_margin(const struct job *job, int candidate)
{
	return candidate == COPYTUNE_STRATEGY_KERNEL && CT_ON_PINNED & 1U << job->route
		       ? HELD_SMS_MARGIN
		       : 0;
}

static int resolve(const struct job *job, const struct ct_point *point, int strategy)
{
	if (strategy != CT_AS_BELOW)
		return strategy;
	return ct_view_choose(&job->view, job->route, job->goal,
			      ct_shape_even(job->count, point->bytes),
			      strategies_up_to(job->layer - 1))
		.strategy;
}

/* Where the flag does not matter, or one was dropped, either's time stands in for the other's. */
static double time_of(const struct job *job, const struct ct_point *point, int strategy)
{
	const double *time_us = point->time_us;

	strategy = resolve(job, point, strategy);
	if (ct_is_batch_call(strategy) && isnan(time_us[strategy]) && !job->flag_matters)
		return fmin(time_us[COPYTUNE_STRATEGY_BATCH], time_us[COPYTUNE_STRATEGY_OVERLAP]);
	return time_us[strategy];
}

/* Cached memory is timed with the helper threads asleep, which says nothing about a run. */
static double most_cached_us(const struct job *job, const struct ct_point *point, int strategy)
{
	if (job->goal == COPYTUNE_GOAL_THROUGHPUT && point->bytes >= CT_LEAST_RUN_BYTES &&
	    ct_step_for(job->staging, point->bytes).threads > 1)
		return INFINITY;
	return (1 + CT_RULE_MARGIN) * point->cached_us[resolve(job, point, strategy)];
}

/*
 * The fastest, where all but the default and the winner of the size before carry a handicap. Beyond
 * the measured sizes a range may run on, but none starts. A candidate must not lose on cached
 * memory.
 */
static int pick(const struct job *job, const struct ct_point *point, int before)
{
	unsigned candidates = candidates_of(job);
	bool is_flag = job->layer == CT_FLAG_LAYER;
	bool is_tiny = !is_flag && job->count == 1 && point->bytes <= CT_FLAT_BYTES;
	double tiny_margin = ct_route_is_pageable(job->route) ? TINY_PAGEABLE_MARGIN : TINY_MARGIN;
	int rule = ct_fixed_rule(point->bytes), best = is_flag ? rule : CT_AS_BELOW;
	double cached_limit_us = most_cached_us(job, point, best);
	double best_us = fmin(time_of(job, point, best), time_of(job, point, rule));

	ct_for_each_in(candidate, point->is_beyond ? candidates & 1U << before : candidates) {
		double handicap = is_tiny ? tiny_margin : candidate == before ? 0 : CT_RULE_MARGIN;
		double time_us =
			time_of(job, point, candidate) * (1 + handicap + sm_margin(job, candidate));

		if (time_us < best_us && !(point->cached_us[candidate] > cached_limit_us)) {
			best = candidate;
			best_us = time_us;
		}
	}
	return best;
}

static bool holds(const struct job *job, const struct ct_range *row, struct tolerance tolerance,
		  const struct ct_range *fresh, const struct ct_comparison *comparison)
{
	for (size_t i = 0; i < comparison->count; i++) {
		const struct ct_point *point = &comparison->points[i];
		double row_us;

		row = ct_row_find(row, point->bytes);
		fresh = ct_row_find(fresh, point->bytes);
		row_us = time_of(job, point, row->strategy);
		if (row->strategy == COPYTUNE_STRATEGY_KERNEL &&
		    !(candidates_of(job) & 1U << row->strategy))
			return false;
		if (row->strategy != fresh->strategy &&
		    (!(row_us <=
		       (1 + tolerance.missed_gain) * time_of(job, point, fresh->strategy)) ||
		     row_us > (1 + tolerance.harm) *
				      time_of(job, point, ct_fixed_rule(point->bytes))))
			return false;
	}
	return true;
}

static bool rows_equal(const struct ct_range *a, const struct ct_range *b)
{
	for (; a->up_to_bytes == b->up_to_bytes && a->strategy == b->strategy; a++, b++)
		if (a->up_to_bytes == SIZE_MAX)
			return true;
	return false;
}

/* Adds a row, unless the one before says the same. */
static void add_row(struct job *job, size_t from_count, const struct ct_range *row)
{
	if (rows_equal(row, row_or_default(job, job->ranges, SIZE_MAX)))
		return;
	do
		job->failed |=
			!ct_ranges_append(job->ranges, from_count, row->up_to_bytes, row->strategy);
	while (row++->up_to_bytes != SIZE_MAX);
}

static void fit_row(struct job *job, size_t from_count)
{
	const struct ct_range *stored =
		job->stored ? row_or_default(job, job->stored, job->count) : NULL;
	struct ct_comparison comparison;
	struct ct_ranges row = { 0 };
	int picked = CT_AS_BELOW;

	job->failed |= !ct_compare(job->grid, job->route, job->goal, job->count, &comparison);
	for (size_t i = 0; i < comparison.count && !job->failed; i++) {
		picked = pick(job, &comparison.points[i], picked);
		job->failed |= !ct_ranges_append(
			&row, 1, i + 1 < comparison.count ? comparison.points[i].bytes : SIZE_MAX,
			picked);
	}
	if (!job->failed && stored && holds(job, stored, for_stored, row.items, &comparison))
		add_row(job, from_count, stored);
	else if (!job->failed && !holds(job, row_or_default(job, job->ranges, SIZE_MAX),
					for_row_before, row.items, &comparison))
		add_row(job, from_count, row.items);
	free(row.items);
	free(comparison.points);
}

/* The next count that gets a row, or 0. */
static size_t next_count(const struct job *job, size_t count)
{
	size_t measured = ct_grid_next_count(job->grid, job->route, count);

	if (count == 0 || (measured && measured / 2 / COUNT_STEP < count))
		return measured;
	return measured || count < LAST_COUNT / 2 ? COUNT_STEP * count : 0;
}

static void fit_rows(struct job *job)
{
	for (size_t before = 0; !job->failed && (job->count = next_count(job, before));
	     before = job->count) {
		const struct ct_range by_threshold[] = { { 1, job->view.threshold,
							   COPYTUNE_STRATEGY_OVERLAP },
							 { 1, SIZE_MAX, COPYTUNE_STRATEGY_BATCH } };
		/* A batch takes the row of the count that is nearest on a log scale. */
		size_t halfway = (size_t)ceil(sqrt((double)before * (double)job->count));

		if (job->layer == CT_FLAG_LAYER &&
		    ct_threshold_decides(job->route, job->goal, job->count))
			add_row(job, 1, by_threshold + (job->view.threshold == 0));
		else
			fit_row(job, halfway > before ? halfway : job->count);
	}
}

bool ct_fit_ranges(struct ct_grid grid, int route, int goal, const struct ct_entry *stored,
		   struct ct_entry *entry)
{
	struct job job = {
		.grid = grid,
		.route = route,
		.goal = goal,
		.flag_matters = ct_flag_matters(grid, route),
		.view = ct_view_of_entry(entry),
		.staging = &entry->staging[route],
	};

	for (job.layer = CT_FLAG_LAYER; job.layer < CT_LAYER_END && !job.failed; job.layer++) {
		job.stored = stored ? &stored->ranges[job.layer][route][goal] : NULL;
		job.ranges = &entry->ranges[job.layer][route][goal];
		if (job.layer == CT_FLAG_LAYER ? job.flag_matters : candidates_of(&job) != 0)
			fit_rows(&job);
	}
	return !job.failed;
}

/* Fills the job's empty ranges: from `fresh` below `count`, and from the stored rows above it. */
static void join_rows(struct job *job, const struct ct_ranges *fresh, size_t count)
{
	const struct ct_ranges *stored = job->stored;

	for (size_t i = 0; i < fresh->count && fresh->items[i].from_count < count; i++)
		add_row(job, fresh->items[i].from_count,
			ct_ranges_row(fresh, fresh->items[i].from_count));
	add_row(job, count, row_or_default(job, stored, count));
	for (size_t i = 0; i < stored->count; i++)
		if (stored->items[i].from_count > count)
			add_row(job, stored->items[i].from_count,
				ct_ranges_row(stored, stored->items[i].from_count));
}

bool ct_keep_rows(int route, size_t from_count, const struct ct_entry *stored,
		  struct ct_entry *entry)
{
	struct job job = { 0 };

	for (job.layer = CT_FLAG_LAYER; job.layer < CT_LAYER_END; job.layer++) {
		ct_for_each_goal(goal) {
			struct ct_ranges fresh = entry->ranges[job.layer][route][goal];

			job.stored = &stored->ranges[job.layer][route][goal];
			job.ranges = &entry->ranges[job.layer][route][goal];
			*job.ranges = (struct ct_ranges){ 0 };
			join_rows(&job, &fresh, from_count);
			free(fresh.items);
		}
	}
	return !job.failed;
}
