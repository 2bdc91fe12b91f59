/* SPDX-License-Identifier: Apache-2.0 */
/* The numbers behind the plots. */
#include <math.h>
#include <string.h>

#include "cli/phrase.h"
#include "cli/report/markup.h"
#include "cli/report/plot.h"

static void print_time(FILE *out, double time_us)
{
	fprintf(out, "<td>%s</td>", isnan(time_us) ? "" : ct_figure_phrase(time_us).text);
}

static void print_cell(FILE *out, const struct ct_cell *cell)
{
	const struct ct_statistic *latency = &cell->metrics[CT_LATENCY];
	const char *engine = ct_word_name(&ct_engines, cell->engine);
	double gb_s = ct_rate_gb_s(cell, latency->median_us);

	fprintf(out, "<tr><td>%zu</td><td>%s</td><td>%s</td><td>%s</td><td>%zu</td>", cell->count,
		ct_bytes_phrase(cell->bytes).text, ct_word_name(&ct_strategies, cell->strategy),
		engine ? engine : "", cell->repeats);
	print_time(out, latency->least_us);
	print_time(out, latency->most_us);
	for (int metric = 0; metric < CT_METRIC_END; metric++)
		print_time(out, cell->metrics[metric].median_us);
	fprintf(out, "<td>%.*g</td></tr>\n", gb_s < 999.5 ? 3 : 4, gb_s);
}

static void print_count(FILE *out, struct ct_grid grid, int route, size_t count)
{
	for (size_t bytes = 0; (bytes = ct_grid_next_size(grid, route, count, bytes));) {
		ct_for_each_strategy(strategy) {
			const struct ct_cell *cell =
				ct_curve_find(ct_grid_curve(grid, route, count, strategy), bytes);

			if (cell)
				print_cell(out, cell);
		}
	}
}

void ct_study_tables(FILE *out, const struct ct_study *study)
{
	fputs("<h3>The measurements</h3>\n"
	      "<p>Times are medians in microseconds; copytune-samples(5) explains them. "
	      "Least and most are the ends of the latency's repeats.</p>\n",
	      out);
	ct_for_each_route(route) {
		size_t rows = ct_grid_route(study->grid, route).count;

		if (rows == 0)
			continue;
		fprintf(out,
			"<details><summary>%s: %zu rows</summary><div class='scroll'><table>\n"
			"<thead><tr><th>copies</th><th>size</th><th>strategy</th><th>engine</th>"
			"<th>repeats</th><th>least</th><th>most</th>",
			ct_word_name(&ct_routes, route), rows);
		for (int metric = 0; metric < CT_METRIC_END; metric++)
			fprintf(out, "<th>%.*s</th>", (int)strcspn(ct_metric_name(metric), "_"),
				ct_metric_name(metric));
		fputs("<th>GB/s</th></tr></thead><tbody>\n", out);
		for (size_t count = 0; (count = ct_grid_next_count(study->grid, route, count));)
			print_count(out, study->grid, route, count);
		fputs("</tbody></table></div></details>\n", out);
	}
}
