/* SPDX-License-Identifier: Apache-2.0 */
/* Each strategy's time on a route, boiled down to a few knots. */
#include <math.h>
#include <stdlib.h>

#include "probe/fit/comparison.h"
#include "probe/fit/fit.h"

/* Long enough that its copies outweigh its start, and short enough to be measured on every size. */
#define COUNT 64

/* The lines stay this near to the times, or as near as the knots allow. */
#define TOLERANCE 0.15

/* Beyond the times that a policy can spell. */
#define LONGEST_US 1e12

/* The points of a comparison at which one strategy's time is known. */
struct curve {
	const struct ct_point *first, *last;
	int strategy;
};

static bool is_straight(const struct curve *curve, const struct ct_point *from,
			const struct ct_point *to, double tolerance)
{
	int s = curve->strategy;
	double slope = (to->time_us[s] - from->time_us[s]) / (double)(to->bytes - from->bytes);

	for (const struct ct_point *point = from + 1; point < to; point++)
		if (fabs((from->time_us[s] + slope * (double)(point->bytes - from->bytes)) /
				 point->time_us[s] -
			 1) > tolerance)
			return false;
	return true;
}

/* Draws each line as far as it will go. False if that takes too many knots. */
static bool place_knots(const struct curve *curve, double tolerance, struct ct_times *times)
{
	const struct ct_point *knot = curve->first;
	int s = curve->strategy;

	while (knot < curve->last &&
	       fabs(knot[1].time_us[s] / curve->first->time_us[s] - 1) <= tolerance / 2)
		knot++;
	for (times->knot_count = 0; times->knot_count < CT_MAX_KNOTS;) {
		const struct ct_point *from = knot;

		times->knots[times->knot_count++] = (struct ct_knot){
			(float)knot->bytes,
			(float)(fmax(knot->time_us[s] - times->start_us, 0) / COUNT)
		};
		if (knot == curve->last)
			return true;
		for (knot++; knot < curve->last && is_straight(curve, from, knot + 1, tolerance);)
			knot++;
	}
	return false;
}

/* By the longest batch beside which the loss was measured; else all the time that it holds SMs. */
static float loss_of(struct ct_grid cells, int route, int strategy, double start_us)
{
	double loss = ct_strategy_table[strategy].needs_sms_on >> route & 1, longest_us = start_us;

	for (const struct ct_cell *cell = cells.cells; cell < cells.cells + cells.count; cell++) {
		double time_us = cell->metrics[CT_LATENCY].median_us;

		if (cell->strategy == strategy && cell->metrics[CT_LOST].median_us > 0 &&
		    time_us > longest_us) {
			longest_us = time_us;
			loss = fmin(cell->metrics[CT_LOST].median_us / (time_us - start_us), 1);
		}
	}
	return (float)loss;
}

static bool is_known(const struct ct_point *point, int strategy)
{
	return point->time_us[strategy] < LONGEST_US;
}

static bool fit_strategy(const struct ct_point *single, const struct ct_comparison *many,
			 int strategy, struct ct_times *times)
{
	struct curve curve = { many->points, many->points, strategy };
	double one_us = single->time_us[strategy], tolerance = TOLERANCE;

	if (!is_known(single, strategy) || !is_known(curve.first, strategy))
		return false;
	while (curve.last + 1 < many->points + many->count && is_known(curve.last + 1, strategy))
		curve.last++;
	times->start_us =
		(float)fmax(one_us - (curve.first->time_us[strategy] - one_us) / (COUNT - 1), 0);
	while (!place_knots(&curve, tolerance, times))
		tolerance *= 2;
	return true;
}

/* Only where a strategy needs SMs is there another queue to choose. */
static bool has_two_queues(int route)
{
	ct_for_each_in(strategy, ct_strategies_on(route, true))
		if (ct_strategy_table[strategy].needs_sms_on & 1U << route)
			return true;
	return false;
}

bool ct_fit_times(struct ct_grid grid, int route, struct ct_entry *entry)
{
	struct ct_comparison single = { 0 }, many = { 0 };
	bool compared;

	if (!has_two_queues(route))
		return true;
	compared = ct_compare(grid, route, COPYTUNE_GOAL_LATENCY, 1, &single) &&
		   ct_compare(grid, route, COPYTUNE_GOAL_LATENCY, COUNT, &many);
	ct_for_each_in(strategy, compared ? ct_strategies_on(route, true) : 0) {
		struct ct_times *times = &entry->times[COPYTUNE_FORM_BATCH][route][strategy];

		if (fit_strategy(single.points, &many, strategy, times)) {
			times->loss = loss_of(ct_grid_route(grid, route), route, strategy,
					      times->start_us);
			entry->timed |= 1U << strategy;
		}
	}
	free(single.points);
	free(many.points);
	return compared;
}
