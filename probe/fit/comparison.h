/* The strategies' times side by side, for one route, batch count and goal. Pure. */
#pragma once

#include "probe/fit/grid.h"

struct ct_point {
	size_t bytes;
	/* NAN where not known. [CT_BY_FLAG] is the default, which a strategy has to displace. */
	struct ct_estimate by[CT_STRATEGY_END];
};

/* The measured sizes and the ladder's between them, wherever the fixed rule's time is known. */
struct ct_comparison {
	struct ct_point *points;
	size_t count;
};

struct ct_question {
	int route, goal;
	size_t count;
	size_t count_below,
		count_above; /* the measured counts around it; both `count` if measured */
	bool flag_matters;   /* if not, either flag's time stands in for the other's */
};

/* The default starts as the fixed rule's choice. Free `comparison->points`. False if out of memory.
 */
bool ct_compare(struct ct_grid grid, const struct ct_question *question,
		struct ct_comparison *comparison);

/* The ladder has four round sizes to an octave: 128, 152, 184 and 216 KiB, and so on. */
size_t ct_ladder_above(size_t bytes);

/* By how much, as a logarithm, `a` is faster than `b`. */
double ct_gain(struct ct_estimate a, struct ct_estimate b);

/*
 * The gain that tells two times apart: their joint noise, and at least `least`. One standard
 * error is enough, since strategies are timed in turns and share most of their drift.
 */
double ct_margin(struct ct_estimate a, struct ct_estimate b, double least);

/* The least margins by which to displace the fixed rule's choice, and a stored one. */
#define CT_RULE_MARGIN 0.03
#define CT_STORED_MARGIN 0.08

/* Up to this size times do not depend on the size, so what holds here holds below. */
#define CT_FLAT_BYTES 4096
