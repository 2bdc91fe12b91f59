/* Maps of the winning strategy by count and size. */
#include <string.h>

#include "cli/phrase.h"
#include "cli/report/axis.h"
#include "cli/report/markup.h"

#define TOP_PX 70
#define ROW_PX 24
#define LETTER_PX 7.0

/* A lead of less than this, or than the noise, is a tie. */
#define LEAST_LEAD 0.05

struct map {
	struct ct_grid grid;
	int route, metric;
	struct ct_axis x;
};

/* Neighbouring sizes with one winner. */
struct run {
	int strategy; /* or 0 where nothing was measured */
	size_t first_bytes, last_bytes;
	double most_gain; /* over the fixed rule, or NAN */
};

void ct_map_patterns(FILE *out)
{
	static const char *const hatches[CT_STRATEGY_END] = {
		[COPYTUNE_STRATEGY_LOOP] = "M3 4h2",
		[COPYTUNE_STRATEGY_BATCH] = "",
		[COPYTUNE_STRATEGY_OVERLAP] = "M-1 9L9-1M-1 1L1-1M7 9L9 7",
		[COPYTUNE_STRATEGY_KERNEL] = "M4 0v8",
	};

	fputs("<svg width='0' height='0' style='position:absolute' aria-hidden='true'>\n", out);
	ct_for_each_strategy(strategy)
		fprintf(out,
			"<pattern id='%s' class='c%d' width='8' height='8' "
			"patternUnits='userSpaceOnUse'><rect class='tint' width='8' height='8'/>"
			"<path class='hatch' d='%s'/></pattern>\n",
			ct_word_name(&ct_strategies, strategy), strategy - 1, hatches[strategy]);
	fputs("</svg>\n", out);
}

/* By how much `a` is faster than `b`, where 1 is the least that counts. */
static double lead(struct ct_estimate a, struct ct_estimate b)
{
	if (isnan(b.time_us))
		return INFINITY;
	return (b.time_us / a.time_us - 1) / fmax(LEAST_LEAD, 2 * hypot(a.noise, b.noise));
}

/*
 * A tie goes to the fixed rule's choice. The winner of the size before stays on half a lead, or
 * one that hovers about the margin would speckle the map.
 */
static struct run comparison(const struct map *map, size_t count, size_t bytes, int before)
{
	struct ct_estimate times[CT_STRATEGY_END] = { { NAN, NAN } };
	int fixed = ct_fixed_rule(bytes), winner = 0;

	ct_for_each_strategy(strategy) {
		times[strategy] = ct_curve_at(ct_grid_curve(map->grid, map->route, count, strategy),
					      map->metric, bytes);
		if (!isnan(times[strategy].time_us) &&
		    (!winner || times[strategy].time_us < times[winner].time_us))
			winner = strategy;
	}
	if (lead(times[winner], times[before]) < 1 && lead(times[before], times[fixed]) > 0.5)
		winner = before;
	else if (lead(times[winner], times[fixed]) < 1)
		winner = fixed;
	return (struct run){ winner, bytes, bytes, times[fixed].time_us / times[winner].time_us };
}

/* As much of the name and the gain as fits. */
static void draw_label(FILE *out, const struct run *run, double middle_px, double width_px,
		       double y_px)
{
	const char *name = ct_word_name(&ct_strategies, run->strategy);
	int room = (int)((width_px - 2) / LETTER_PX), name_length = (int)strlen(name);

	if (room < 1)
		return;
	fprintf(out, "<text class='halo middle' x='%.1f' y='%.0f'>%.*s", middle_px, y_px,
		room >= name_length ? name_length : 1, name);
	if (room >= name_length + 6 && run->most_gain > 1 + LEAST_LEAD)
		fprintf(out, " %.*f&#215;", run->most_gain < 9.95, run->most_gain);
	fputs("</text>", out);
}

static void draw_run(FILE *out, const struct run *run, size_t count, double left_px,
		     double right_px, double top_px)
{
	const char *name = ct_word_name(&ct_strategies, run->strategy);

	if (!name)
		return;
	fprintf(out,
		"<g><title>%s of %s to %s: %s</title>"
		"<rect class='run' fill='url(#%s)' x='%.1f' y='%.0f' width='%.1f' height='%d'/>",
		ct_copies_phrase(count).text, ct_bytes_phrase(run->first_bytes).text,
		ct_bytes_phrase(run->last_bytes).text, name, name, left_px, top_px,
		right_px - left_px, ROW_PX);
	draw_label(out, run, (left_px + right_px) / 2, right_px - left_px, top_px + 16);
	fputs("</g>\n", out);
}

static void draw_row(FILE *out, const struct map *map, size_t count, double top_px)
{
	size_t bytes = ct_grid_next_size(map->grid, map->route, count, 0);
	struct run run = comparison(map, count, bytes, 0);
	double left_px = ct_axis_px(&map->x, (double)bytes / M_SQRT2);

	fprintf(out, "<text class='axis end' x='%d' y='%.0f'>%zu</text>\n", CT_PLOT_LEFT - 7,
		top_px + 16, count);
	while ((bytes = ct_grid_next_size(map->grid, map->route, count, bytes))) {
		struct run next = comparison(map, count, bytes, run.strategy);
		double edge_px = ct_axis_px(&map->x, sqrt((double)run.last_bytes * (double)bytes));

		if (next.strategy == run.strategy) {
			run.last_bytes = bytes;
			run.most_gain = fmax(run.most_gain, next.most_gain);
			continue;
		}
		/* Where both sides keep to the fixed rule, so does the edge between them. */
		if (run.strategy == (int)ct_fixed_rule(run.last_bytes) &&
		    next.strategy == (int)ct_fixed_rule(bytes))
			edge_px = ct_axis_px(&map->x, COPYTUNE_DEFAULT_THRESHOLD);
		draw_run(out, &run, count, left_px, edge_px, top_px);
		left_px = edge_px;
		run = next;
	}
	draw_run(out, &run, count, left_px, ct_axis_px(&map->x, (double)run.last_bytes * M_SQRT2),
		 top_px);
}

static void draw_legend(FILE *out)
{
	ct_for_each_strategy(strategy) {
		const char *name = ct_word_name(&ct_strategies, strategy);
		int x_px = 4 + (strategy - 1) * 100;

		fprintf(out,
			"<rect fill='url(#%s)' x='%d' y='26' width='28' height='16'/>"
			"<text x='%d' y='38'>%s</text>\n",
			name, x_px, x_px + 34, name);
	}
}

/* The next count at which the map's metric was measured, or 0. */
static size_t next_row(const struct map *map, size_t count)
{
	while ((count = ct_grid_next_count(map->grid, map->route, count)))
		ct_for_each_strategy(strategy)
			if (ct_grid_has_metric(
				    ct_grid_curve(map->grid, map->route, count, strategy),
				    map->metric))
				return count;
	return 0;
}

static void draw_map(FILE *out, struct ct_grid grid, int route, int goal)
{
	struct map map = { ct_grid_route(grid, route), route, ct_goal_metric(goal), CT_EMPTY_AXIS };
	double bottom_px = TOP_PX, top_px = TOP_PX;
	char title[96];

	for (size_t count = 0; (count = next_row(&map, count));)
		bottom_px += ROW_PX;
	if (bottom_px == top_px)
		return;
	for (size_t i = 0; i < map.grid.count; i++)
		ct_axis_hold(&map.x, (double)map.grid.cells[i].bytes);
	ct_axis_place(&map.x, M_SQRT2, CT_PLOT_LEFT, CT_PLOT_RIGHT);

	snprintf(title, sizeof(title), "Winner for %s: %s", ct_word_name(&ct_goals, goal),
		 ct_route_phrase(route));
	ct_picture_begin(out, title, bottom_px + 42);
	draw_legend(out);
	ct_axis_draw_sizes(out, &map.x, bottom_px, bottom_px);
	ct_axis_draw_marks(out, &map.x, 0, top_px, bottom_px);
	fprintf(out, "<text class='axis end' x='%d' y='%d'>copies</text>\n", CT_PLOT_LEFT - 7,
		TOP_PX - 6);
	for (size_t count = 0; (count = next_row(&map, count));) {
		draw_row(out, &map, count, top_px);
		top_px += ROW_PX;
	}
	fputs("</svg>\n", out);
}

void ct_study_maps(FILE *out, const struct ct_study *study)
{
	fprintf(out,
		"<h3>Which strategy wins</h3>\n"
		"<p>The fastest strategy at each measured shape, and the most that it gains there "
		"over "
		"the fixed rule. A lead within the noise, or below %.0f%%, is a tie and goes to "
		"the "
		"fixed rule. Blank shapes were not measured.</p>\n",
		100 * LEAST_LEAD);
	ct_for_each_goal(goal) {
		bool is_folded = goal != COPYTUNE_GOAL_LATENCY;

		if (!ct_grid_has_metric(study->grid, ct_goal_metric(goal)))
			continue;
		if (is_folded)
			fprintf(out, "<details><summary>Winners for the %s goal</summary>\n",
				ct_word_name(&ct_goals, goal));
		fputs("<div class='plots'>\n", out);
		ct_for_each_route(route)
			draw_map(out, study->grid, route, goal);
		fputs(is_folded ? "</div></details>\n" : "</div>\n", out);
	}
}
