#include "probe/fit/segment.h"

#include <math.h>
#include <stdlib.h>

#include "policy/view.h"

#define OPTIONS 3 /* the default and the two rivals */

/* In the units of loss: a cut must gain 8% at one size, or 2% across an octave. */
#define CUT_PRICE 0.08

static double loss(const struct ct_point *point, int strategy)
{
	struct ct_estimate own = point->by[strategy], usual = point->by[CT_BY_FLAG];

	if (strategy == CT_BY_FLAG)
		return 0;
	if (!(own.time_us <= usual.time_us &&
	      own.time_us <= point->by[ct_fixed_rule(point->bytes)].time_us))
		return INFINITY;
	return ct_margin(own, usual, CT_RULE_MARGIN) - ct_gain(own, usual);
}

static int cheapest(const double totals[OPTIONS])
{
	int best = 0;

	for (int option = 1; option < OPTIONS; option++)
		if (totals[option] < totals[best])
			best = option;
	return best;
}

unsigned char *ct_segment(const struct ct_comparison *comparison, const int rivals[2])
{
	const int strategies[OPTIONS] = { CT_BY_FLAG, rivals[0], rivals[1] };
	/* For each point and option, the option before it on the cheapest way there. */
	unsigned char(*before)[OPTIONS] = calloc(comparison->count + 1, sizeof(*before));
	unsigned char *picks = before ? calloc(comparison->count + 1, 1) : NULL;
	double totals[OPTIONS] = { 0 };
	int option;

	for (size_t i = 0; picks && i < comparison->count; i++) {
		int leader = cheapest(totals);
		double by_cut = totals[leader] + CUT_PRICE;

		for (option = 0; option < OPTIONS; option++) {
			before[i][option] =
				(unsigned char)(totals[option] <= by_cut ? option : leader);
			totals[option] = fmin(totals[option], by_cut) +
					 loss(&comparison->points[i], strategies[option]);
		}
	}
	option = cheapest(totals);
	for (size_t i = comparison->count; picks && i-- > 0; option = before[i][option])
		picks[i] = (unsigned char)strategies[option];
	free(before);
	return picks;
}
