/* SPDX-License-Identifier: Apache-2.0 */
/* Maps of the strategy that the fit chose, by count and size. */
#include <string.h>

#include "cli/phrase.h"
#include "cli/report/axis.h"
#include "cli/report/markup.h"

#define TOP_PX 70
#define ROW_PX 24
#define LETTER_PX 7.0

/* A gain below this is not worth a label. */
#define LEAST_GAIN 1.05

struct map {
	const struct ct_study *study;
	struct ct_line line; /* of the row that is being drawn */
	struct ct_axis x;
};

/* The measured sizes within one range. */
struct run {
	int strategy;
	size_t first_bytes, last_bytes;
	double most_gain; /* over the fixed rule, or NAN */
};

/* As much of the name and the gain as fits. */
static void draw_label(FILE *out, const struct run *run, double middle_px, double width_px,
		       double y_px)
{
	const char *name = ct_word_name(&ct_strategies, run->strategy);
	int room = (int)((width_px - 2) / LETTER_PX), name_length = (int)strlen(name);

	if (room < 1)
		return;
	fprintf(out, "<text class='middle' x='%.1f' y='%.0f'>%.*s", middle_px, y_px,
		room >= name_length ? name_length : 1, name);
	if (room >= name_length + 6 && run->most_gain > LEAST_GAIN)
		fprintf(out, " %.*f&#215;", run->most_gain < 9.95, run->most_gain);
	fputs("</text>", out);
}

static void draw_run(FILE *out, const struct run *run, size_t count, double left_px,
		     double right_px, double top_px)
{
	const char *name = ct_word_name(&ct_strategies, run->strategy);

	fprintf(out,
		"<g><title>%s of %s to %s: %s</title>"
		"<rect class='run c%d' x='%.1f' y='%.0f' width='%.1f' height='%d'/>",
		ct_copies_phrase(count).text, ct_bytes_phrase(run->first_bytes).text,
		ct_bytes_phrase(run->last_bytes).text, name, run->strategy - 1, left_px, top_px,
		right_px - left_px, ROW_PX);
	draw_label(out, run, (left_px + right_px) / 2, right_px - left_px, top_px + 16);
	fputs("</g>\n", out);
}

static void draw_row(FILE *out, const struct map *map, double top_px)
{
	const struct ct_line *line = &map->line;
	size_t bytes = ct_grid_next_size(map->study->grid, line->route, line->count, 0);
	double left_px = ct_axis_px(&map->x, (double)bytes / M_SQRT2);

	fprintf(out, "<text class='axis end' x='%d' y='%.0f'>%zu</text>\n", CT_PLOT_LEFT - 7,
		top_px + 16, line->count);
	while (bytes) {
		struct ct_size_range range = ct_line_range(line, bytes);
		struct run run = { range.strategy, bytes, bytes, NAN };
		double right_px;

		for (; bytes && ct_line_range(line, bytes).strategy == run.strategy;
		     bytes = ct_grid_next_size(map->study->grid, line->route, line->count, bytes)) {
			range = ct_line_range(line, bytes);
			run.last_bytes = bytes;
			run.most_gain = fmax(run.most_gain, ct_study_gain(map->study, line, bytes));
		}
		right_px = ct_axis_px(&map->x, bytes ? (double)range.up_to_bytes
						     : (double)run.last_bytes * M_SQRT2);
		draw_run(out, &run, line->count, left_px, right_px, top_px);
		left_px = right_px;
	}
}

static void draw_legend(FILE *out)
{
	ct_for_each_strategy(strategy) {
		const char *name = ct_word_name(&ct_strategies, strategy);
		int x_px = 4 + (strategy - 1) * 100;

		fprintf(out,
			"<rect class='run c%d' x='%d' y='26' width='28' height='16'/>"
			"<text x='%d' y='38'>%s</text>\n",
			strategy - 1, x_px, x_px + 34, name);
	}
}

/* Moves on to the next count at which the goal's metric was measured. False after the last. */
static bool next_row(struct map *map)
{
	struct ct_line *line = &map->line;

	while ((line->count = ct_grid_next_count(map->study->grid, line->route, line->count)))
		ct_for_each_strategy(strategy)
			if (ct_grid_has_metric(ct_grid_curve(map->study->grid, line->route,
							     line->count, strategy),
					       ct_goal_metric(line->goal)))
				return true;
	return false;
}

static void draw_map(FILE *out, const struct ct_study *study, int route, int goal)
{
	const struct ct_view view = ct_view_of_entry(&study->entry);
	struct map map = { study, { &view, route, goal, 0, CT_ALL_STRATEGIES }, CT_EMPTY_AXIS };
	struct ct_grid cells = ct_grid_route(study->grid, route);
	double bottom_px = TOP_PX;
	char title[96];

	while (next_row(&map))
		bottom_px += ROW_PX;
	if (bottom_px == TOP_PX)
		return;
	for (size_t i = 0; i < cells.count; i++)
		ct_axis_hold(&map.x, (double)cells.cells[i].bytes);
	ct_axis_place(&map.x, M_SQRT2, CT_PLOT_LEFT, CT_PLOT_RIGHT);

	snprintf(title, sizeof(title), "Winner for %s: %s", ct_word_name(&ct_goals, goal),
		 ct_route_table[route].phrase);
	ct_picture_begin(out, title, bottom_px + 42);
	draw_legend(out);
	ct_axis_draw_sizes(out, &map.x, bottom_px, bottom_px);
	ct_axis_draw_marks(out, &map.x, 0, TOP_PX, TOP_PX); /* not through the labels */
	fprintf(out, "<text class='axis end' x='%d' y='%d'>copies</text>\n", CT_PLOT_LEFT - 7,
		TOP_PX - 6);
	for (int row = 0; next_row(&map); row++)
		draw_row(out, &map, TOP_PX + row * ROW_PX);
	fputs("</svg>\n", out);
}

void ct_study_maps(FILE *out, const struct ct_study *study)
{
	fputs("<h3>Which strategy wins</h3>\n"
	      "<p>The strategy that the policy gives each measured shape, and the most that it "
	      "gains there over the fixed rule. A tie goes to the fixed rule. Blank shapes were "
	      "not measured.</p>\n",
	      out);
	ct_for_each_goal(goal) {
		bool is_folded = goal != COPYTUNE_GOAL_LATENCY;

		if (!ct_grid_has_metric(study->grid, ct_goal_metric(goal)))
			continue;
		if (is_folded)
			fprintf(out, "<details><summary>Winners for the %s goal</summary>\n",
				ct_word_name(&ct_goals, goal));
		fputs("<div class='plots'>\n", out);
		ct_for_each_route(route)
			draw_map(out, study, route, goal);
		fputs(is_folded ? "</div></details>\n" : "</div>\n", out);
	}
}
