/* SPDX-License-Identifier: Apache-2.0 */
/* Several recordings in one plot, with a line for each. */
#include "base/format.h"
#include "cli/phrase.h"
#include "cli/report/markup.h"
#include "cli/report/plot.h"

static void build(struct ct_plot *plot, const struct ct_report *report, int route, size_t count,
		  int strategy)
{
	ct_plot_init(plot, CT_LATENCY, "Time of %s: %s, %s", ct_word_name(&ct_strategies, strategy),
		     ct_copies_phrase(count).text, ct_route_table[route].phrase);
	for (size_t i = 0; i < report->count; i++) {
		const struct ct_study *study = &report->studies[i];
		struct ct_series series = {
			.style = study->number,
			.curve = ct_grid_curve(study->grid, route, count, strategy),
		};

		snprintf(series.name.text, sizeof(series.name.text), "#%zu CUDA %.8s",
			 study->number, ct_cuda_text(study->entry.origin.gpu.cuda).text);
		ct_plot_add(plot, series);
	}
}

/* A plot for each strategy, all on one scale. */
static void draw_count(FILE *out, const struct ct_report *report, int route, size_t count)
{
	struct ct_plot plots[CT_STRATEGY_END];

	ct_for_each_strategy(strategy) {
		build(&plots[strategy], report, route, count, strategy);
		for (int earlier = 1; earlier < strategy; earlier++)
			ct_plots_align(&plots[earlier], &plots[strategy]);
	}
	fputs("<div class='plots'>\n", out);
	ct_for_each_strategy(strategy)
		ct_plot_draw(out, &plots[strategy]);
	fputs("</div>\n", out);
}

/* Whether two recordings or more have this count on the route. */
static bool is_shared(const struct ct_report *report, int route, size_t count)
{
	size_t holders = 0;

	for (size_t i = 0; i < report->count; i++)
		holders += ct_grid_next_count(report->studies[i].grid, route, count - 1) == count;
	return holders > 1;
}

/* The least and the greatest count that recordings share on the route; 0 if they share none. */
static void find_shared(const struct ct_report *report, int route, size_t *least, size_t *most)
{
	*least = *most = 0;
	for (size_t i = 0; i < report->count; i++) {
		struct ct_grid grid = report->studies[i].grid;

		for (size_t count = 0; (count = ct_grid_next_count(grid, route, count));) {
			if (!is_shared(report, route, count))
				continue;
			*least = *least ? CT_MIN(*least, count) : count;
			*most = CT_MAX(*most, count);
		}
	}
}

void ct_report_comparison(FILE *out, const struct ct_report *report)
{
	bool is_first = true;

	fputs("<h2>The GPUs compared</h2>\n<p>A plot for each strategy, and a line for each "
	      "GPU.</p>\n",
	      out);
	ct_for_each_route(route) {
		size_t least, most;

		find_shared(report, route, &least, &most);
		if (!least)
			continue;
		if (is_first)
			draw_count(out, report, route, least);
		if (!is_first || most != least) {
			fprintf(out, "<details><summary>%s: %s%s</summary>\n",
				ct_word_name(&ct_routes, route), ct_route_table[route].phrase,
				is_first ? ", in large batches" : "");
			if (!is_first)
				draw_count(out, report, route, least);
			if (most != least)
				draw_count(out, report, route, most);
			fputs("</details>\n", out);
		}
		is_first = false;
	}
	if (is_first)
		fputs("<p>No two of them share a route and a batch count.</p>\n", out);
}
