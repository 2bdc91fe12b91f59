/* The threshold: the one cut between the flags with the least summed loss. */
#include <math.h>
#include <stdlib.h>

#include "probe/fit/comparison.h"
#include "probe/fit/fit.h"

/* Less than CT_RULE_MARGIN: the probe repeats these sizes so often that less is noise. */
#define THRESHOLD_MARGIN 0.015

/* What a point gains by the flag; 0 where that is not known. */
static double overlap_gain(const struct ct_point *point)
{
	double gain =
		ct_gain(point->by[COPYTUNE_STRATEGY_OVERLAP], point->by[COPYTUNE_STRATEGY_BATCH]);

	return isnan(gain) ? 0 : gain;
}

static size_t least_loss(const struct ct_comparison *comparison)
{
	size_t smallest = comparison->points[0].bytes;
	size_t best = smallest <= CT_FLAT_BYTES ? 0 : smallest - 1;
	double gain = 0, best_gain = 0;

	for (size_t i = 0; i < comparison->count; i++) {
		size_t bytes = comparison->points[i].bytes;

		gain += overlap_gain(&comparison->points[i]);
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
static bool displaces(const struct ct_comparison *comparison, size_t challenger, size_t incumbent,
		      double least_margin)
{
	for (size_t i = 0; i < comparison->count; i++) {
		const struct ct_point *point = &comparison->points[i];
		int side = (point->bytes <= challenger) - (point->bytes <= incumbent);

		if (side * overlap_gain(point) > ct_margin(point->by[COPYTUNE_STRATEGY_OVERLAP],
							   point->by[COPYTUNE_STRATEGY_BATCH],
							   least_margin))
			return true;
	}
	return false;
}

bool ct_fit_threshold(struct ct_grid grid, const struct ct_entry *stored, size_t *threshold)
{
	static const struct ct_question single = {
		.route = COPYTUNE_ROUTE_D2D,
		.goal = COPYTUNE_GOAL_LATENCY,
		.count = 1,
		.count_below = 1,
		.count_above = 1,
		.flag_matters = true,
	};
	struct ct_comparison comparison;
	bool built = ct_compare(grid, &single, &comparison);

	*threshold = COPYTUNE_DEFAULT_THRESHOLD;
	if (built && comparison.count) {
		size_t best = least_loss(&comparison);

		if (stored && !displaces(&comparison, best, stored->threshold, CT_STORED_MARGIN))
			*threshold = stored->threshold;
		else if (displaces(&comparison, best, COPYTUNE_DEFAULT_THRESHOLD, THRESHOLD_MARGIN))
			*threshold = best;
	}
	free(comparison.points);
	return built;
}
