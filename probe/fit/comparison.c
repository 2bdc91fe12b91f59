/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/fit/comparison.h"

#include <math.h>

#include "base/array.h"

/* A comparison goes on to batches of this size, and what wins there holds for all above. */
#define LARGEST_BATCH_BYTES (16 * CT_GIB)

size_t ct_ladder_above(size_t bytes)
{
	static const unsigned sixteenths[] = { 19, 23, 27, 32 };
	int octave;

	if (bytes < 16)
		return bytes + 1;
	octave = 63 - __builtin_clzll(bytes);
	for (size_t i = 0; i < CT_LENGTH(sixteenths) && octave < 63; i++)
		if ((size_t)sixteenths[i] << (octave - 4) > bytes)
			return (size_t)sixteenths[i] << (octave - 4);
	return SIZE_MAX;
}

/* What a further byte costs. The least count shows that best, once bytes double its time. */
static double us_per_byte(struct ct_grid grid, int route, int strategy)
{
	struct ct_grid curve =
		ct_grid_curve(grid, route, ct_grid_next_count(grid, route, 0), strategy);
	const struct ct_cell *first = curve.cells, *last;
	double start_us, rise_us;

	if (curve.count == 0)
		return NAN;
	last = first + curve.count - 1;
	start_us = first->metrics[CT_LATENCY].median_us;
	rise_us = last->metrics[CT_LATENCY].median_us - start_us;
	return rise_us < start_us ? NAN
				  : rise_us / (double)(first->count * (last->bytes - first->bytes));
}

static double along_sizes(struct ct_grid curve, int metric, size_t bytes, double per_byte_us)
{
	const struct ct_cell *last;

	if (curve.count == 0)
		return NAN;
	last = &curve.cells[curve.count - 1];
	if (bytes > last->bytes)
		return last->metrics[metric].median_us +
		       (double)last->count * (double)(bytes - last->bytes) * per_byte_us;
	if (bytes < curve.cells->bytes && curve.cells->bytes <= CT_FLAT_BYTES)
		bytes = curve.cells->bytes;
	return ct_curve_at(curve, metric, bytes);
}

/* The measured counts through which the line for `count` runs: itself, or the two nearest. */
static void find_counts(struct ct_grid grid, int route, size_t count, size_t *low, size_t *high)
{
	size_t next;

	*low = *high = 0;
	while (*high < count && (next = ct_grid_next_count(grid, route, *high))) {
		*low = next == count ? next : *high;
		*high = next;
	}
}

size_t ct_comparison_next_size(struct ct_grid grid, int route, size_t count, size_t bytes)
{
	size_t measured = ct_grid_next_size(grid, route, count, bytes);

	if (measured)
		return CT_MIN(measured, ct_ladder_above(bytes));
	return bytes < CT_MAX(LARGEST_BATCH_BYTES / count, CT_MIB) ? ct_ladder_above(bytes) : 0;
}

bool ct_compare(struct ct_grid grid, int route, int goal, size_t count,
		struct ct_comparison *comparison)
{
	struct ct_grid fewer[CT_STRATEGY_END], more[CT_STRATEGY_END];
	double per_byte_us[CT_STRATEGY_END], share;
	/* Beside compute the pageable routes are not timed: their cost is the host's. */
	int metric = ct_route_is_pageable(route) && goal == COPYTUNE_GOAL_BUSY
			     ? CT_LATENCY
			     : ct_goal_metric(goal);
	size_t low, high;

	find_counts(grid, route, count, &low, &high);
	share = low == high ? 0 : (double)(count - low) / (double)(high - low);
	ct_for_each_strategy(s) {
		fewer[s] = ct_grid_curve(grid, route, low, s);
		more[s] = ct_grid_curve(grid, route, high, s);
		per_byte_us[s] = us_per_byte(grid, route, s);
	}
	*comparison = (struct ct_comparison){ 0 };
	for (size_t bytes = 1; bytes; bytes = ct_comparison_next_size(grid, route, count, bytes)) {
		struct ct_point *point =
			ct_array_grow(comparison->points, comparison->count, sizeof(*point));

		if (!point)
			return false;
		comparison->points = point;
		point += comparison->count++;
		point->bytes = bytes;
		point->is_beyond = !ct_grid_next_size(grid, route, high, bytes - 1);
		ct_for_each_strategy(s) {
			double low_us = along_sizes(fewer[s], metric, bytes, per_byte_us[s]);
			double rise_us =
				share ? along_sizes(more[s], metric, bytes, per_byte_us[s]) - low_us
				      : 0;

			/* More copies never take less time. */
			point->time_us[s] = low_us + (rise_us < 0 ? 0 : share * rise_us);
			point->cached_us[s] = share ? NAN : ct_curve_at(fewer[s], CT_CACHED, bytes);
		}
	}
	return true;
}
