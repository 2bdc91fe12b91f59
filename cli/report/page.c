/* SPDX-License-Identifier: Apache-2.0 */
/* The order of the page. */
#include "cli/report/markup.h"

static void print_study(FILE *out, const struct ct_study *study, bool is_alone)
{
	fprintf(out, "<h2 id='recording-%zu'>", study->number);
	if (!is_alone)
		fprintf(out, "Recording %zu: ", study->number);
	ct_markup_gpu(out, &study->recording.origin.gpu);
	fputs("</h2>\n", out);
	ct_for_each_in(strategy, study->recording.dropped)
		fprintf(out, "<p><b>The probe dropped %s, which copied wrongly.</b></p>\n",
			ct_word_name(&ct_strategies, strategy));
	ct_study_crossover(out, study);
	ct_study_maps(out, study);
	ct_study_host_and_device(out, study);
	ct_study_idle_and_busy(out, study);
	ct_study_routes(out, study);
	ct_study_strided(out, study);
	ct_study_tables(out, study);
}

void ct_report_page(FILE *out, const struct ct_report *report)
{
	ct_page_begin(out);
	if (report->count == 1)
		ct_markup_gpu(out, &report->studies->recording.origin.gpu);
	else
		fprintf(out, "%zu recordings", report->count);
	ct_page_begin_body(out);
	ct_report_conclusion(out, report);
	ct_report_overview(out, report);
	ct_map_patterns(out);
	if (report->count > 1)
		ct_report_comparison(out, report);
	for (size_t i = 0; i < report->count; i++)
		print_study(out, &report->studies[i], report->count == 1);
	fputs("</body>\n</html>\n", out);
}
