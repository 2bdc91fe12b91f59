#include "probe/fit/comparison.h"

#include <math.h>

#include "base/array.h"
#include "policy/view.h"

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

double ct_gain(struct ct_estimate a, struct ct_estimate b)
{
	return log(b.time_us / a.time_us);
}

double ct_margin(struct ct_estimate a, struct ct_estimate b, double least)
{
	return fmax(least, hypot(a.noise, b.noise));
}

struct curves {
	struct ct_grid below[CT_STRATEGY_END], above[CT_STRATEGY_END];
};

/* Time grows in a straight line with the count, as it does with the size. */
static struct ct_point point_at(const struct curves *curves, const struct ct_question *question,
				size_t bytes)
{
	size_t span = question->count_above - question->count_below;
	double share = span ? (double)(question->count - question->count_below) / (double)span : 0;
	int metric = ct_goal_metric(question->goal), rule = ct_fixed_rule(bytes);
	struct ct_point point = { .bytes = bytes };

	ct_for_each_strategy(s) {
		struct ct_estimate low = ct_curve_at(curves->below[s], metric, bytes);
		struct ct_estimate high = span ? ct_curve_at(curves->above[s], metric, bytes) : low;

		point.by[s].time_us = low.time_us + share * (high.time_us - low.time_us);
		point.by[s].noise = fmax(low.noise, high.noise);
	}
	if (!question->flag_matters && isnan(point.by[rule].time_us))
		point.by[rule] =
			point.by[COPYTUNE_STRATEGY_BATCH + COPYTUNE_STRATEGY_OVERLAP - rule];
	point.by[CT_BY_FLAG] = point.by[rule];
	return point;
}

/* Drops the sizes up to `bytes` from `rest`, and returns the least that is left, or SIZE_MAX. */
static size_t next_measured(struct ct_grid rest[CT_STRATEGY_END], size_t bytes)
{
	size_t next = SIZE_MAX;

	ct_for_each_strategy(s) {
		for (; rest[s].count && rest[s].cells->bytes <= bytes; rest[s].count--)
			rest[s].cells++;
		if (rest[s].count)
			next = CT_MIN(next, rest[s].cells->bytes);
	}
	return next;
}

bool ct_compare(struct ct_grid grid, const struct ct_question *question,
		struct ct_comparison *comparison)
{
	struct curves curves = { 0 }, rest;
	size_t bytes = 0;

	*comparison = (struct ct_comparison){ 0 };
	ct_for_each_strategy(s) {
		curves.below[s] = ct_grid_curve(grid, question->route, question->count_below, s);
		curves.above[s] = ct_grid_curve(grid, question->route, question->count_above, s);
	}
	for (rest = curves;;) {
		size_t below = next_measured(rest.below, bytes),
		       above = next_measured(rest.above, bytes);
		size_t measured = CT_MIN(below, above), rung = ct_ladder_above(bytes);
		struct ct_point point, *points;

		if (measured == SIZE_MAX)
			return true;
		bytes = bytes ? CT_MIN(measured, rung) : measured;
		point = point_at(&curves, question, bytes);
		if (isnan(point.by[CT_BY_FLAG].time_us))
			continue;
		points = ct_array_grow(comparison->points, comparison->count, sizeof(*points));
		if (!points)
			return false;
		comparison->points = points;
		points[comparison->count++] = point;
	}
}
