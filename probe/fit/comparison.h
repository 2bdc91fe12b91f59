/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The strategies' times side by side, for one route, goal and batch count. Pure.
 *
 * One rule gives the time of a shape that was not measured: it runs on in a straight line, with the
 * size and with the count. Where the samples show no line, the time is not known.
 */
#pragma once

#include "probe/fit/grid.h"

/* By how much a strategy must beat the fixed rule's choice, and a stored one. */
#define CT_RULE_MARGIN 0.03
#define CT_STORED_MARGIN 0.08

/* Up to this size times do not depend on the size, so what holds here holds below. */
#define CT_FLAT_BYTES 4096

struct ct_point {
	size_t bytes;
	bool is_beyond;                    /* the largest size that was measured */
	double time_us[CT_STRATEGY_END];   /* NAN where not known */
	double cached_us[CT_STRATEGY_END]; /* the same; known only at measured counts */
};

/* At the measured sizes and the ladder's, from 1 byte to far beyond the measured ones. */
struct ct_comparison {
	struct ct_point *points;
	size_t count;
};

/* Free `comparison->points`. False when out of memory. */
bool ct_compare(struct ct_grid grid, int route, int goal, size_t count,
		struct ct_comparison *comparison);

/* The ladder has four round sizes to an octave: 128, 152, 184 and 216 KiB, and so on. */
size_t ct_ladder_above(size_t bytes);

/* The ladder's next size, or a measured one before it; 0 after a comparison's last. */
size_t ct_comparison_next_size(struct ct_grid grid, int route, size_t count, size_t bytes);
