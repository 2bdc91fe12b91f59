/* SPDX-License-Identifier: Apache-2.0 */
/* The threshold: the one cut between the flags with the least summed loss. */
#include <math.h>

#include "probe/fit/comparison.h"
#include "probe/fit/fit.h"

/* Less than CT_RULE_MARGIN: the probe repeats these sizes so often that less is noise. */
#define THRESHOLD_MARGIN 0.015

static double latency_us(struct ct_grid grid, int flag, size_t bytes)
{
	return ct_curve_at(ct_grid_curve(grid, COPYTUNE_ROUTE_D2D, 1, flag), CT_LATENCY, bytes);
}

/* What a single copy gains by the flag, as a logarithm; 0 outside the sizes measured. */
static double overlap_gain(struct ct_grid grid, size_t bytes)
{
	double gain = log(latency_us(grid, COPYTUNE_STRATEGY_BATCH, bytes) /
			  latency_us(grid, COPYTUNE_STRATEGY_OVERLAP, bytes));

	return isnan(gain) ? 0 : gain;
}

static size_t next_size(struct ct_grid grid, size_t bytes)
{
	return ct_comparison_next_size(grid, COPYTUNE_ROUTE_D2D, 1, bytes);
}

static size_t least_loss(struct ct_grid grid)
{
	size_t smallest = ct_grid_next_size(grid, COPYTUNE_ROUTE_D2D, 1, 0);
	size_t best = smallest <= CT_FLAT_BYTES ? 0 : smallest - 1;
	double gain = 0, best_gain = 0;

	for (size_t bytes = smallest; bytes; bytes = next_size(grid, bytes)) {
		gain += overlap_gain(grid, bytes);
		/* A tie goes to the cut that is nearer the fixed rule's. */
		if (gain > best_gain ||
		    (gain == best_gain && bytes <= COPYTUNE_DEFAULT_THRESHOLD)) {
			best_gain = gain;
			best = bytes;
		}
	}
	return best;
}

/* Whether, among the sizes on which two thresholds disagree, `challenger` wins one clearly. */
static bool displaces(struct ct_grid grid, size_t challenger, size_t incumbent, double margin)
{
	for (size_t bytes = 1; bytes; bytes = next_size(grid, bytes)) {
		int side = (bytes <= challenger) - (bytes <= incumbent);

		if (side && side * overlap_gain(grid, bytes) > margin)
			return true;
	}
	return false;
}

size_t ct_fit_threshold(struct ct_grid grid, const struct ct_entry *stored)
{
	size_t best = least_loss(grid);

	if (stored && !displaces(grid, best, stored->threshold, CT_STORED_MARGIN))
		return stored->threshold;
	return displaces(grid, best, COPYTUNE_DEFAULT_THRESHOLD, THRESHOLD_MARGIN)
		       ? best
		       : COPYTUNE_DEFAULT_THRESHOLD;
}
