/* SPDX-License-Identifier: Apache-2.0 */
/* Logarithmic axes, and the frame of a picture. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#define CT_PLOT_WIDTH 540
#define CT_PLOT_LEFT 58
#define CT_PLOT_RIGHT (CT_PLOT_WIDTH - 22)

struct ct_axis {
	double least, most;    /* values above 0 */
	double from_px, to_px; /* where they lie */
};

/* An axis that holds no value yet. */
#define CT_EMPTY_AXIS ((struct ct_axis){ .least = INFINITY })

/* Widens the axis to hold `value`, unless that is NAN. */
void ct_axis_hold(struct ct_axis *axis, double value);

/* Lays out an axis that holds a value, with a factor of `margin` to spare at each end. */
void ct_axis_place(struct ct_axis *axis, double margin, double from_px, double to_px);

double ct_axis_px(const struct ct_axis *axis, double value);

/* Grid lines and their labels: sizes below the plot, and plain numbers to its left. */
void ct_axis_draw_sizes(FILE *out, const struct ct_axis *x, double top_px, double bottom_px);
void ct_axis_draw_numbers(FILE *out, const struct ct_axis *y, const char *unit);

/* Marks the 128 KiB default and, unless it is 0, a threshold; the labels go above `top_px`. */
void ct_axis_draw_marks(FILE *out, const struct ct_axis *x, size_t threshold, double top_px,
			double bottom_px);

/* Opens an <svg> under a title, which holds no text from outside. */
void ct_picture_begin(FILE *out, const char *title, double height_px);
