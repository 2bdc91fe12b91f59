/* SPDX-License-Identifier: Apache-2.0 */
/* Curves against size, on logarithmic axes. */
#pragma once

#include "cli/report/axis.h"
#include "probe/fit/grid.h"

#define CT_PLOT_MAX_SERIES 12

/* In place of a metric: the rate that the latency amounts to, which every cell has. */
#define CT_RATE CT_METRIC_END

double ct_rate_gb_s(const struct ct_cell *cell, double time_us);

struct ct_series {
	struct ct_short_text name;
	size_t style; /* each has its own colour, dashes and marker */
	struct ct_grid curve;
};

struct ct_plot {
	char title[96];
	int metric;
	struct ct_series series[CT_PLOT_MAX_SERIES];
	size_t series_count;
	size_t threshold;    /* or 0 */
	double ceiling_gb_s; /* or 0 */
	struct ct_axis x, y;
};

/* `title` holds no text from outside. */
CT_PRINTF(3, 4) void ct_plot_init(struct ct_plot *plot, int metric, const char *title, ...);

/* Leaves out a series that lacks the plot's metric, or for which there is no room. */
void ct_plot_add(struct ct_plot *plot, struct ct_series series);

/* Gives two plots the same scales, so that they can be compared by eye. */
void ct_plots_align(struct ct_plot *a, struct ct_plot *b);

double ct_plot_height_px(const struct ct_plot *plot);

/* Draws nothing if there is no series. */
void ct_plot_draw(FILE *out, struct ct_plot *plot);
