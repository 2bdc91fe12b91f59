/* SPDX-License-Identifier: Apache-2.0 */
/* The sections that plot one recording, with a line for each strategy. */
#include "cli/phrase.h"
#include "cli/report/markup.h"
#include "cli/report/plot.h"

#define TYPICAL_COUNT 64

/* The batches of one count on one route. */
struct slice {
	const struct ct_study *study;
	int route;
	size_t count;
	size_t near_bytes; /* only the sizes around this one, or 0 for all */
};

static struct ct_grid curve_of(struct slice slice, int strategy)
{
	struct ct_grid curve = ct_grid_curve(slice.study->grid, slice.route, slice.count, strategy);

	if (!slice.near_bytes)
		return curve;
	while (curve.count && curve.cells->bytes < slice.near_bytes / 24) {
		curve.cells++;
		curve.count--;
	}
	while (curve.count && curve.cells[curve.count - 1].bytes / 6 > slice.near_bytes)
		curve.count--;
	return curve;
}

/* The engine on which the whole curve was seen to run, if there is one. */
static int engine_of(struct ct_grid curve)
{
	int engine = CT_ENGINE_UNKNOWN;

	for (size_t i = 0; i < curve.count; i++) {
		if (engine && curve.cells[i].engine && curve.cells[i].engine != engine)
			return CT_ENGINE_UNKNOWN;
		if (!engine)
			engine = curve.cells[i].engine;
	}
	return engine;
}

/* Where the fit moves from the overlap flag to the default flags, or 0. */
static size_t crossover_of(struct slice slice)
{
	const struct ct_entry *entry = &slice.study->entry;
	const struct ct_range *row = ct_ranges_row(
		&entry->ranges[CT_FLAG_LAYER][slice.route][COPYTUNE_GOAL_LATENCY], slice.count);

	if (!entry->flag_works || slice.route != COPYTUNE_ROUTE_D2D)
		return 0;
	if (slice.count == 1)
		return entry->threshold;
	return row && row->strategy == COPYTUNE_STRATEGY_OVERLAP ? row->up_to_bytes : 0;
}

static void build(struct ct_plot *plot, struct slice slice, int metric)
{
	static const char *const titles[] = {
		[CT_LATENCY] = "Time",       [CT_SUBMIT] = "Host time",
		[CT_DEVICE] = "Device time", [CT_BUSY] = "Time beside compute",
		[CT_RATE] = "Bandwidth",
	};

	ct_plot_init(plot, metric, "%s%s: %s, %s", titles[metric],
		     slice.near_bytes ? ", close up" : "", ct_copies_phrase(slice.count).text,
		     ct_route_table[slice.route].phrase);
	if (metric == CT_LATENCY || metric == CT_RATE)
		plot->threshold = crossover_of(slice);
	if (metric != CT_SUBMIT && metric != CT_BUSY && !slice.near_bytes)
		plot->ceiling_gb_s = ct_ceiling_gb_s(&slice.study->entry.origin, slice.route);
	ct_for_each_strategy(strategy) {
		struct ct_series series = {
			.style = (size_t)strategy - 1,
			.curve = curve_of(slice, strategy),
		};
		const char *engine = ct_word_name(&ct_engines, engine_of(series.curve));

		snprintf(series.name.text, sizeof(series.name.text), "%s%s%s%s",
			 ct_word_name(&ct_strategies, strategy), engine ? " (" : "",
			 engine ? engine : "", engine ? ")" : "");
		ct_plot_add(plot, series);
	}
}

static void draw_pair(FILE *out, struct slice slice, int left_metric, int right_metric)
{
	struct ct_plot left, right;

	build(&left, slice, left_metric);
	build(&right, slice, right_metric);
	if (right_metric != CT_RATE)
		ct_plots_align(&left, &right);
	fputs("<div class='plots'>\n", out);
	ct_plot_draw(out, &left);
	ct_plot_draw(out, &right);
	fputs("</div>\n", out);
}

/* Single device-to-device copies, or the nearest thing that was measured. */
static struct slice first_slice(const struct ct_study *study)
{
	return (struct slice){ study, study->grid.cells->route, study->grid.cells->count, 0 };
}

/*
 * Moves on to the next count that is worth a plot: the least, a typical one, and the greatest.
 * Only counts with `metric` are candidates. False after the last.
 */
static bool next_slice(struct slice *slice, int metric)
{
	struct ct_grid route = ct_grid_route(slice->study->grid, slice->route);
	size_t after = slice->count;

	for (const struct ct_cell *cell = route.cells; cell < route.cells + route.count; cell++) {
		if (cell->count <= after || isnan(cell->metrics[metric].median_us))
			continue;
		slice->count = cell->count;
		if (after == 0 || (after < TYPICAL_COUNT && cell->count >= TYPICAL_COUNT))
			break;
	}
	return slice->count != after;
}

void ct_study_picture(FILE *out, const struct ct_study *study)
{
	struct ct_plot plot;
	double height_px;

	build(&plot, first_slice(study), CT_LATENCY);
	height_px = ct_plot_height_px(&plot) + 36;
	/* It brings its own paper, since a page's scheme need not be the browser's. */
	fprintf(out,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%.0f' height='%.0f' "
		"viewBox='0 0 %d %.0f'>\n<style>\n%s</style>\n"
		"<rect class='paper' width='100%%' height='100%%' rx='6'/>\n",
		1.25 * CT_PLOT_WIDTH, 1.25 * height_px, CT_PLOT_WIDTH + 20, height_px, ct_plot_css);
	fprintf(out, "<svg x='10' y='8' width='%d' height='%.0f'>", CT_PLOT_WIDTH,
		ct_plot_height_px(&plot));
	ct_plot_draw(out, &plot);
	fprintf(out, "</svg><text class='axis' x='14' y='%.0f'>", height_px - 12);
	ct_markup_gpu(out, &study->entry.origin.gpu);
	fputs("; ce is the copy engine</text>\n</svg>\n", out);
}

void ct_study_crossover(FILE *out, const struct ct_study *study)
{
	struct slice slice = first_slice(study);

	fputs("<h3>Time and bandwidth</h3>\n"
	      "<p>Time runs from the call until the stream is idle, and bandwidth is the bytes "
	      "over that time. A line joins medians, and its band spans the repeats. In brackets "
	      "is the engine that was seen at work: the copy engine (ce) or the SMs (sm).",
	      out);
	if (!(ct_ceiling_gb_s(&study->entry.origin, slice.route) > 0))
		fputs(" The samples do not state the hardware's ceiling.", out);
	fputs("</p>\n", out);
	draw_pair(out, slice, CT_LATENCY, CT_RATE);
	slice.near_bytes = crossover_of(slice);
	if (slice.near_bytes)
		draw_pair(out, slice, CT_LATENCY, CT_RATE);
}

void ct_study_routes(FILE *out, const struct ct_study *study)
{
	fputs("<h3>Each route, in small and large batches</h3>\n", out);
	ct_for_each_route(route) {
		if (!ct_grid_route(study->grid, route).count)
			continue;
		fprintf(out, "<details><summary>%s: %s</summary>\n",
			ct_word_name(&ct_routes, route), ct_route_table[route].phrase);
		for (struct slice slice = { .study = study, .route = route };
		     next_slice(&slice, CT_LATENCY);)
			draw_pair(out, slice, CT_LATENCY, CT_RATE);
		fputs("</details>\n", out);
	}
}

/* Sets two metrics side by side, for two counts on the first route that has `needed`. */
static void contrast(FILE *out, const struct ct_study *study, int needed, int left, int right)
{
	const int metrics[] = { left, right };

	for (size_t i = 0; i < CT_LENGTH(metrics); i++)
		if (!ct_grid_has_metric(study->grid, metrics[i]))
			fprintf(out, "<p>These samples have no <code>%s</code>.</p>\n",
				ct_metric_name(metrics[i]));
	ct_for_each_route(route) {
		struct slice slice = { .study = study, .route = route };

		for (int pairs = 0; pairs < 2 && next_slice(&slice, needed); pairs++)
			draw_pair(out, slice, left, right);
		if (slice.count)
			return;
	}
}

void ct_study_host_and_device(FILE *out, const struct ct_study *study)
{
	fputs("<h3>Host against device time</h3>\n"
	      "<p>What the call costs the calling thread, and how long the GPU then works, on one "
	      "scale. Where the host's time is the greater, it decides the winner.</p>\n",
	      out);
	contrast(out, study, ct_grid_has_metric(study->grid, CT_DEVICE) ? CT_DEVICE : CT_SUBMIT,
		 CT_SUBMIT, CT_DEVICE);
}

void ct_study_idle_and_busy(FILE *out, const struct ct_study *study)
{
	fputs("<h3>Idle against busy</h3>\n"
	      "<p>The same batch on an idle GPU, and beside a kernel that fills it, on one scale. "
	      "A "
	      "copy on the SMs has to wait for room; one on the copy engine does not.</p>\n",
	      out);
	contrast(out, study, CT_BUSY, CT_LATENCY, CT_BUSY);
}
