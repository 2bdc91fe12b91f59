/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/fit/grid.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How many cells without a metric may lie between two that a line joins. */
#define LONGEST_HOLE 64

#define COMPARE_PLACES(a, b)                                                                       \
	((a)->route != (b)->route         ? CT_COMPARE((a)->route, (b)->route)                     \
	 : (a)->count != (b)->count       ? CT_COMPARE((a)->count, (b)->count)                     \
	 : (a)->strategy != (b)->strategy ? CT_COMPARE((a)->strategy, (b)->strategy)               \
					  : CT_COMPARE((a)->bytes, (b)->bytes))

static int compare_samples(const void *left, const void *right)
{
	const struct ct_sample *a = left, *b = right;

	return COMPARE_PLACES(a, b);
}

static int compare_doubles(const void *left, const void *right)
{
	return CT_COMPARE(*(const double *)left, *(const double *)right);
}

double ct_median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static struct ct_statistic sum_up(const struct ct_sample *repeats, size_t repeat_count, int metric,
				  double *values)
{
	struct ct_statistic statistic = { NAN, NAN, NAN };
	size_t count = 0;

	for (size_t i = 0; i < repeat_count; i++)
		if (!isnan(repeats[i].time_us[metric]))
			values[count++] = repeats[i].time_us[metric];
	if (count == 0)
		return statistic;
	statistic.median_us = ct_median(values, count);
	statistic.least_us = values[0];
	statistic.most_us = values[count - 1];
	/* Of two repeats that disagree, the slower is the disturbed one. */
	if (count == 2)
		statistic.median_us = fmin(statistic.median_us, 1.05 * statistic.least_us);
	return statistic;
}

static struct ct_cell make_cell(const struct ct_sample *repeats, size_t count, double *values)
{
	struct ct_cell cell = { .route = repeats->route,
				.strategy = repeats->strategy,
				.count = repeats->count,
				.bytes = repeats->bytes,
				.repeats = count };
	size_t votes[CT_ENGINE_END] = { 0 };

	for (size_t i = 0; i < count; i++)
		votes[repeats[i].engine]++;
	if (votes[CT_ENGINE_CE] != votes[CT_ENGINE_SM])
		cell.engine =
			votes[CT_ENGINE_CE] > votes[CT_ENGINE_SM] ? CT_ENGINE_CE : CT_ENGINE_SM;
	for (int metric = 0; metric < CT_METRIC_END; metric++)
		cell.metrics[metric] = sum_up(repeats, count, metric, values);
	return cell;
}

int ct_grid_build(const struct ct_recording *recording, struct ct_grid *grid,
		  struct ct_error *error)
{
	size_t count = recording->count;
	struct ct_sample *sorted = calloc(count + 1, sizeof(*sorted));
	double *values = calloc(count + 1, sizeof(*values));
	int status = 0;

	*grid = (struct ct_grid){ .cells = calloc(count + 1, sizeof(*grid->cells)) };
	if (!sorted || !values || !grid->cells) {
		free(grid->cells);
		grid->cells = NULL;
		status = ct_fail_memory(error);
	} else if (count) {
		memcpy(sorted, recording->samples, count * sizeof(*sorted));
		qsort(sorted, count, sizeof(*sorted), compare_samples);
		for (size_t first = 0, end = 0; first < count; first = end) {
			while (end < count && compare_samples(&sorted[first], &sorted[end]) == 0)
				end++;
			if (!(recording->dropped & 1U << sorted[first].strategy))
				grid->cells[grid->count++] =
					make_cell(&sorted[first], end - first, values);
		}
	}
	free(sorted);
	free(values);
	return status;
}

/* How many cells come before this place. */
static size_t rank(struct ct_grid grid, int route, size_t count, int strategy, size_t bytes)
{
	const struct ct_sample place = {
		.route = route, .count = count, .strategy = strategy, .bytes = bytes
	};
	size_t low = 0, high = grid.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (COMPARE_PLACES(&grid.cells[middle], &place) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct ct_grid part(struct ct_grid grid, size_t first, size_t end)
{
	return (struct ct_grid){ grid.cells + first, end - first };
}

struct ct_grid ct_grid_route(struct ct_grid grid, int route)
{
	return part(grid, rank(grid, route, 0, 0, 0), rank(grid, route + 1, 0, 0, 0));
}

struct ct_grid ct_grid_curve(struct ct_grid grid, int route, size_t count, int strategy)
{
	return part(grid, rank(grid, route, count, strategy, 0),
		    rank(grid, route, count, strategy + 1, 0));
}

size_t ct_grid_next_count(struct ct_grid grid, int route, size_t after)
{
	size_t next = rank(grid, route, after, CT_STRATEGY_END, 0);

	return next < grid.count && grid.cells[next].route == route ? grid.cells[next].count : 0;
}

static size_t rank_in_curve(struct ct_grid curve, size_t bytes)
{
	return curve.count ? rank(curve, curve.cells->route, curve.cells->count,
				  curve.cells->strategy, bytes)
			   : 0;
}

size_t ct_grid_next_size(struct ct_grid grid, int route, size_t count, size_t after)
{
	size_t next = 0;

	ct_for_each_in(strategy, after < SIZE_MAX ? CT_ALL_STRATEGIES : 0) {
		const struct ct_cell *cell =
			grid.cells + rank(grid, route, count, strategy, after + 1);

		if (cell < grid.cells + grid.count && cell->route == route &&
		    cell->count == count && cell->strategy == strategy &&
		    (!next || cell->bytes < next))
			next = cell->bytes;
	}
	return next;
}

const struct ct_cell *ct_curve_find(struct ct_grid curve, size_t bytes)
{
	size_t index = rank_in_curve(curve, bytes);

	return index < curve.count && curve.cells[index].bytes == bytes ? &curve.cells[index]
									: NULL;
}

/* The first cell with the metric from `index` on, in either direction. */
static const struct ct_cell *scan(struct ct_grid curve, int metric, size_t index, int step)
{
	for (int tries = 0; tries <= LONGEST_HOLE && index < curve.count; tries++, index += step)
		if (!isnan(curve.cells[index].metrics[metric].median_us))
			return &curve.cells[index];
	return NULL;
}

double ct_curve_at(struct ct_grid curve, int metric, size_t bytes)
{
	size_t index = rank_in_curve(curve, bytes);
	const struct ct_cell *above = scan(curve, metric, index, 1);
	const struct ct_cell *below = scan(curve, metric, index - 1, -1);
	double low_us, high_us = above ? above->metrics[metric].median_us : NAN;

	if (!above || above->bytes == bytes)
		return high_us;
	if (!below)
		return NAN;
	low_us = below->metrics[metric].median_us;
	return low_us + (high_us - low_us) * (double)(bytes - below->bytes) /
				(double)(above->bytes - below->bytes);
}

int ct_goal_metric(int goal)
{
	static const int metrics[CT_GOAL_END] = {
		[COPYTUNE_GOAL_LATENCY] = CT_LATENCY,
		[COPYTUNE_GOAL_THROUGHPUT] = CT_PIPELINED,
		[COPYTUNE_GOAL_BUSY] = CT_BUSY,
	};

	return metrics[goal];
}

double ct_cell_gb_s(const struct ct_cell *cell)
{
	const struct ct_statistic *metrics = cell->metrics;
	double time_us = fmin(metrics[CT_LATENCY].median_us,
			      fmin(metrics[CT_PIPELINED].median_us, metrics[CT_DEVICE].median_us));

	return (double)cell->count * (double)cell->bytes / time_us / 1e3;
}
