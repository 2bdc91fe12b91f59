/* SPDX-License-Identifier: Apache-2.0 */
/* The times for the rows of 2D copies. */
#include "cli/phrase.h"
#include "cli/report/report.h"

static const size_t widths[] = { 4, 16, 100, 256, CT_KIB, 4 * CT_KIB, 64 * CT_KIB };

/* `times` is indexed by strategy. */
static bool is_fastest(const struct ct_times *times, int strategy, size_t width)
{
	ct_for_each_strategy(other)
		if (times[other].knot_count && ct_times_each_us(&times[other], width) <
						       ct_times_each_us(&times[strategy], width))
			return false;
	return true;
}

static void print_row(FILE *out, const struct ct_times *times, int route, int strategy)
{
	fprintf(out, "<tr><td>%s</td><td>%s</td><td>%s</td>", ct_word_name(&ct_routes, route),
		ct_word_name(&ct_strategies, strategy),
		ct_figure_phrase(times[strategy].start_us).text);
	for (size_t i = 0; i < CT_LENGTH(widths); i++)
		fprintf(out,
			is_fastest(times, strategy, widths[i]) ? "<td><b>%s</b></td>"
							       : "<td>%s</td>",
			ct_row_rate_phrase(&times[strategy], widths[i]).text);
	fputs("</tr>\n", out);
}

static void print_form(FILE *out, const struct ct_entry *entry, int form)
{
	fprintf(out,
		"<details><summary>Gaps %s</summary><div class='scroll'><table class='strided'>\n"
		"<thead><tr><th>route</th><th>strategy</th><th>start, us</th>",
		ct_gaps_phrase(form));
	for (size_t i = 0; i < CT_LENGTH(widths); i++)
		fprintf(out, "<th>%s</th>", ct_bytes_phrase(widths[i]).text);
	fputs("</tr></thead><tbody>\n", out);
	ct_for_each_route(route)
		ct_for_each_strategy(strategy)
			if (entry->times[form][route][strategy].knot_count)
				print_row(out, entry->times[form][route], route, strategy);
	fputs("</tbody></table></div></details>\n", out);
}

void ct_study_strided(FILE *out, const struct ct_study *study)
{
	int printed = 0;

	ct_for_each_strided_form(form) {
		if (!ct_timed_routes(&study->entry, form))
			continue;
		if (!printed++)
			fputs("<h3>2D copies</h3>\n"
			      "<p>A copy takes its start time, and then moves rows of each width "
			      "at "
			      "this many GB/s. The highest rate is bold. The loop is the driver's "
			      "2D "
			      "call. Staging was timed on one thread, so long copies are "
			      "faster.</p>\n",
			      out);
		print_form(out, &study->entry, form);
	}
}
