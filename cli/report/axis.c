/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/report/axis.h"

#include "cli/phrase.h"

#define MOST_SIZE_LABELS 7
#define MOST_DECADE_LABELS 8
#define MARK_LABEL_PX 126

void ct_axis_hold(struct ct_axis *axis, double value)
{
	axis->least = fmin(axis->least, value);
	axis->most = fmax(axis->most, value);
}

void ct_axis_place(struct ct_axis *axis, double margin, double from_px, double to_px)
{
	/* Any span of 2.5 holds a round value to label. */
	margin = fmax(margin, sqrt(2.6 * axis->least / axis->most));
	*axis = (struct ct_axis){ axis->least / margin, axis->most * margin, from_px, to_px };
}

double ct_axis_px(const struct ct_axis *axis, double value)
{
	double share = log(value / axis->least) / log(axis->most / axis->least);

	return axis->from_px + share * (axis->to_px - axis->from_px);
}

static bool holds(const struct ct_axis *axis, double value)
{
	return value >= axis->least && value <= axis->most;
}

void ct_axis_draw_sizes(FILE *out, const struct ct_axis *x, double top_px, double bottom_px)
{
	int step = (int)ceil(log2(x->most / x->least) / MOST_SIZE_LABELS);

	/* Counted from 1 MiB, so that plots with different ends share their labels. */
	for (int power = 20 % step; power < 64; power += step) {
		size_t bytes = (size_t)1 << power;
		double px = ct_axis_px(x, (double)bytes);

		if (holds(x, (double)bytes))
			fprintf(out,
				"<path class='grid' d='M%.1f %.0fV%.0f'/>"
				"<text class='axis middle' x='%.1f' y='%.0f'>%s</text>\n",
				px, top_px, bottom_px + 4, px, bottom_px + 17,
				ct_bytes_phrase(bytes).text);
	}
	fprintf(out, "<text class='axis middle' x='%.0f' y='%.0f'>size of each copy</text>\n",
		(x->from_px + x->to_px) / 2, bottom_px + 34);
}

static void draw_number(FILE *out, const struct ct_axis *y, double value)
{
	double px = ct_axis_px(y, value);

	if (holds(y, value))
		fprintf(out,
			"<path class='grid' d='M%d %.1fH%d'/>"
			"<text class='axis end' x='%d' y='%.1f'>%g</text>\n",
			CT_PLOT_LEFT - 4, px, CT_PLOT_RIGHT, CT_PLOT_LEFT - 7, px + 4, value);
}

void ct_axis_draw_numbers(FILE *out, const struct ct_axis *y, const char *unit)
{
	/* The fewer the decades, the more of these each one gets. */
	static const double multiples[] = { 1, 2, 5, 1.5, 3, 7 };
	double decades = log10(y->most / y->least);
	size_t multiple_count = decades < 1.3 ? 6 : decades < 3.2 ? 3 : 1;
	int step = (int)ceil(decades / MOST_DECADE_LABELS);

	for (int power = (int)floor(log10(y->least)); pow(10, power) <= y->most; power += step)
		for (size_t i = 0; i < multiple_count; i++)
			draw_number(out, y, multiples[i] * pow(10, power));
	fprintf(out, "<text class='axis end' x='%d' y='%.0f'>%s</text>\n", CT_PLOT_LEFT - 7,
		y->to_px - 10, unit);
}

enum side {
	LEFT = -1,
	RIGHT = 1
};

/* The label stands to one side of `anchor_px`. If that is not the line, the line stops below it. */
static void draw_mark(FILE *out, const char *name, size_t bytes, double px, double anchor_px,
		      enum side side, double top_px, double bottom_px)
{
	fprintf(out,
		"<path class='%s' d='M%.1f %.0fV%.0f'/>"
		"<text class='halo%s' x='%.1f' y='%.0f'>%s %s</text>\n",
		name, px, anchor_px == px ? top_px - 16 : top_px, bottom_px,
		side == LEFT ? " end" : "", anchor_px + 5 * side, top_px - 6, name,
		ct_bytes_phrase(bytes).text);
}

void ct_axis_draw_marks(FILE *out, const struct ct_axis *x, size_t threshold, double top_px,
			double bottom_px)
{
	struct {
		const char *name;
		size_t bytes;
	} marks[] = { { "default", COPYTUNE_DEFAULT_THRESHOLD }, { "crossover", threshold } };

	for (size_t i = 0; i < CT_LENGTH(marks); i++) {
		size_t bytes = marks[i].bytes, other = marks[1 - i].bytes;
		double px, anchor_px;
		enum side side;

		if (!holds(x, (double)bytes))
			continue;
		anchor_px = px = ct_axis_px(x, (double)bytes);
		side = px < CT_PLOT_LEFT + MARK_LABEL_PX ? RIGHT : LEFT;
		/* Two labels face away from each other, and both give way at an edge. */
		if (holds(x, (double)other)) {
			side = bytes < other || (bytes == other && i == 0) ? LEFT : RIGHT;
			anchor_px = fmin(fmax(px, CT_PLOT_LEFT + MARK_LABEL_PX),
					 CT_PLOT_WIDTH - MARK_LABEL_PX);
		}
		draw_mark(out, marks[i].name, bytes, px, anchor_px, side, top_px, bottom_px);
	}
}

void ct_picture_begin(FILE *out, const char *title, double height_px)
{
	fprintf(out,
		"<svg viewBox='0 0 %d %.0f' role='img' aria-label='%s'>\n"
		"<text class='title' x='4' y='16'>%s</text>\n",
		CT_PLOT_WIDTH, height_px, title, title);
}
