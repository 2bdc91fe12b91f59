/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/report/plot.h"

#include <stdarg.h>

#include "cli/phrase.h"

#define LEGEND_COLUMNS 4
#define LEGEND_ROW_PX 18
#define AREA_HEIGHT_PX 240
#define MARKER_GAP_PX 9

/* Their lengths and that of the palette have few common factors, so styles seldom repeat. */
#define COLOURS 6
static const char *const dashes[] = { "2 3", "none", "7 3", "9 3 2 3", "4 4" };
static const char *const markers[] = {
	"m0-3.4l3.2 5.6h-6.4z",                             /* triangle */
	"m-2.6 0a2.6 2.6 0 1 0 5.2 0a2.6 2.6 0 1 0-5.2 0z", /* circle */
	"m-2.4-2.4h4.8v4.8h-4.8z",                          /* square */
	"m0-3.4l3.4 3.4l-3.4 3.4l-3.4-3.4z",                /* diamond */
};

/* All NAN where the cell lacks the metric. */
struct point {
	double middle, least, most;
};

double ct_rate_gb_s(const struct ct_cell *cell, double time_us)
{
	return (double)cell->count * (double)cell->bytes / time_us / 1e3;
}

static struct point point_of(const struct ct_cell *cell, int metric)
{
	const struct ct_statistic *time = &cell->metrics[metric == CT_RATE ? CT_LATENCY : metric];

	if (metric != CT_RATE)
		return (struct point){ time->median_us, time->least_us, time->most_us };
	return (struct point){ ct_rate_gb_s(cell, time->median_us),
			       ct_rate_gb_s(cell, time->most_us),
			       ct_rate_gb_s(cell, time->least_us) };
}

void ct_plot_init(struct ct_plot *plot, int metric, const char *title, ...)
{
	va_list arguments;

	*plot = (struct ct_plot){ .metric = metric, .x = CT_EMPTY_AXIS, .y = CT_EMPTY_AXIS };
	va_start(arguments, title);
	vsnprintf(plot->title, sizeof(plot->title), title, arguments);
	va_end(arguments);
}

void ct_plot_add(struct ct_plot *plot, struct ct_series series)
{
	bool has_points = false;

	if (plot->series_count == CT_PLOT_MAX_SERIES)
		return;
	for (size_t i = 0; i < series.curve.count; i++) {
		struct point point = point_of(&series.curve.cells[i], plot->metric);

		if (isnan(point.middle))
			continue;
		has_points = true;
		ct_axis_hold(&plot->x, (double)series.curve.cells[i].bytes);
		ct_axis_hold(&plot->y, point.middle);
	}
	if (has_points)
		plot->series[plot->series_count++] = series;
}

static void align(struct ct_axis *a, struct ct_axis *b)
{
	a->least = b->least = fmin(a->least, b->least);
	a->most = b->most = fmax(a->most, b->most);
}

void ct_plots_align(struct ct_plot *a, struct ct_plot *b)
{
	align(&a->x, &b->x);
	align(&a->y, &b->y);
}

static double top_px(const struct ct_plot *plot)
{
	size_t legend_rows = (plot->series_count + LEGEND_COLUMNS - 1) / LEGEND_COLUMNS;

	return 52 + LEGEND_ROW_PX * (double)legend_rows;
}

double ct_plot_height_px(const struct ct_plot *plot)
{
	return top_px(plot) + AREA_HEIGHT_PX + 42;
}

/* A disturbed repeat must not squash the medians, so the spread is cut at the frame. */
static void print_place(FILE *out, const struct ct_plot *plot, double bytes, double value)
{
	fprintf(out, "%.1f,%.1f ", ct_axis_px(&plot->x, bytes),
		ct_axis_px(&plot->y, fmin(fmax(value, plot->y.least), plot->y.most)));
}

static void draw_spread(FILE *out, const struct ct_plot *plot, const struct ct_series *series)
{
	size_t count = series->curve.count;

	fprintf(out, "<polygon class='spread c%zu' points='", series->style % COLOURS);
	for (size_t i = 0; i < 2 * count; i++) {
		const struct ct_cell *cell =
			&series->curve.cells[i < count ? i : 2 * count - 1 - i];
		struct point point = point_of(cell, plot->metric);

		if (!isnan(point.middle))
			print_place(out, plot, (double)cell->bytes,
				    i < count ? point.most : point.least);
	}
	fputs("'/>\n", out);
}

/* Prints the medians as a line's points, or as a path of markers that do not crowd each other. */
static void print_medians(FILE *out, const struct ct_plot *plot, struct ct_grid curve,
			  const char *marker)
{
	double free_from_px = 0;

	for (size_t i = 0; i < curve.count; i++) {
		double bytes = (double)curve.cells[i].bytes;
		double value = point_of(&curve.cells[i], plot->metric).middle;

		if (isnan(value) || (marker && ct_axis_px(&plot->x, bytes) < free_from_px))
			continue;
		free_from_px = ct_axis_px(&plot->x, bytes) + MARKER_GAP_PX;
		fputs(marker ? "M" : "", out);
		print_place(out, plot, bytes, value);
		fputs(marker ? marker : "", out);
	}
}

/* The line, its markers, and its place in the legend. */
static void draw_series(FILE *out, const struct ct_plot *plot, size_t index)
{
	const struct ct_series *series = &plot->series[index];
	const char *dash = dashes[series->style % CT_LENGTH(dashes)];
	const char *marker = markers[series->style % CT_LENGTH(markers)];
	size_t x_px = 4 + index % LEGEND_COLUMNS * (CT_PLOT_WIDTH / LEGEND_COLUMNS);
	size_t y_px = 34 + index / LEGEND_COLUMNS * LEGEND_ROW_PX;

	fprintf(out, "<g class='c%zu'><polyline class='line' stroke-dasharray='%s' points='",
		series->style % COLOURS, dash);
	print_medians(out, plot, series->curve, NULL);
	fputs("'/>\n<path class='dots' d='", out);
	print_medians(out, plot, series->curve, marker);
	fprintf(out,
		"M%zu %zu%s'/>\n<path class='line' stroke-dasharray='%s' d='M%zu %zuh34'/>"
		"<text x='%zu' y='%zu'>%s</text></g>\n",
		x_px + 17, y_px, marker, dash, x_px, y_px, x_px + 40, y_px + 4, series->name.text);
}

/* Level on a plot of rates. On one of times it is a slope, which may lie below the frame. */
static void draw_ceiling(FILE *out, const struct ct_plot *plot)
{
	double us_per_byte = (double)plot->series->curve.cells->count / plot->ceiling_gb_s / 1e3;
	double from_bytes = plot->x.least, to_bytes = plot->x.most;
	bool is_rate = plot->metric == CT_RATE;

	if (!is_rate) {
		from_bytes = fmax(from_bytes, plot->y.least / us_per_byte);
		to_bytes = fmin(to_bytes, plot->y.most / us_per_byte);
	}
	if (from_bytes >= to_bytes)
		return;
	fputs("<polyline class='ceiling' points='", out);
	print_place(out, plot, from_bytes, is_rate ? plot->ceiling_gb_s : from_bytes * us_per_byte);
	print_place(out, plot, to_bytes, is_rate ? plot->ceiling_gb_s : to_bytes * us_per_byte);
	fprintf(out,
		"'/><path class='ceiling' d='M%d %.0fh22'/>"
		"<text class='axis' x='%d' y='%.0f'>ceiling %s GB/s</text>\n",
		CT_PLOT_WIDTH - 150, plot->y.from_px + 30, CT_PLOT_WIDTH - 122,
		plot->y.from_px + 34, ct_figure_phrase(plot->ceiling_gb_s).text);
}

void ct_plot_draw(FILE *out, struct ct_plot *plot)
{
	double top = top_px(plot), bottom = top + AREA_HEIGHT_PX;

	if (plot->series_count == 0)
		return;
	if (plot->metric == CT_RATE && plot->ceiling_gb_s > 0)
		ct_axis_hold(&plot->y, plot->ceiling_gb_s);
	ct_axis_place(&plot->x, 1.25, CT_PLOT_LEFT, CT_PLOT_RIGHT);
	ct_axis_place(&plot->y, 1.3, bottom, top);

	ct_picture_begin(out, plot->title, ct_plot_height_px(plot));
	ct_axis_draw_sizes(out, &plot->x, top, bottom);
	ct_axis_draw_numbers(out, &plot->y, plot->metric == CT_RATE ? "GB/s" : "&#181;s");
	fprintf(out, "<path class='grid' d='M%d %.0fV%.0fH%d'/>\n", CT_PLOT_LEFT, top, bottom,
		CT_PLOT_RIGHT);
	if (plot->ceiling_gb_s > 0)
		draw_ceiling(out, plot);
	ct_axis_draw_marks(out, &plot->x, plot->threshold, top, bottom);
	for (size_t i = 0; i < plot->series_count; i++)
		draw_spread(out, plot, &plot->series[i]);
	for (size_t i = 0; i < plot->series_count; i++)
		draw_series(out, plot, i);
	fputs("</svg>\n", out);
}
