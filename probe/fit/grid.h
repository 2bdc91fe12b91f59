/* SPDX-License-Identifier: Apache-2.0 */
/* Samples with their repeats summed up, as curves of time against size. Pure. */
#pragma once

#include "probe/samples/samples.h"

/* All NAN where the metric was not measured. */
struct ct_statistic {
	double median_us, least_us, most_us;
};

struct ct_cell {
	int route, strategy, engine;
	size_t count, bytes, repeats;
	struct ct_statistic metrics[CT_METRIC_END];
};

/* Cells in order of route, count, strategy and size. A part of a grid is a grid. */
struct ct_grid {
	struct ct_cell *cells;
	size_t count;
};

/* Leaves out what was dropped. The samples' order does not matter. Free `grid->cells`. */
int ct_grid_build(const struct ct_recording *recording, struct ct_grid *grid,
		  struct ct_error *error);

/* These borrow from `grid`, and may be empty. */
struct ct_grid ct_grid_route(struct ct_grid grid, int route);
struct ct_grid ct_grid_curve(struct ct_grid grid, int route, size_t count, int strategy);

/* The least batch count above `after` that was measured on the route, or 0. */
size_t ct_grid_next_count(struct ct_grid grid, int route, size_t after);

/* The least size above `after` at which any strategy was measured for this count, or 0. */
size_t ct_grid_next_size(struct ct_grid grid, int route, size_t count, size_t after);

/* The cell at exactly this size, or NULL. */
const struct ct_cell *ct_curve_find(struct ct_grid curve, size_t bytes);

/* The time at a size: measured, or on the line between its neighbours, or NAN beyond them. */
double ct_curve_at(struct ct_grid curve, int metric, size_t bytes);

/* The metric by which a goal judges. */
int ct_goal_metric(int goal);

/* Sorts `values`, of which there is at least one, and returns their median. */
double ct_median(double *values, size_t count);

/* The cell's rate, by the time that leaves out most of the cost of starting. */
double ct_cell_gb_s(const struct ct_cell *cell);
