/* SPDX-License-Identifier: Apache-2.0 */
/* The order of the page on a host. */
#include "cli/report/markup.h"

/* If the page has several GPUs, the detail of each starts collapsed. */
static void print_study(FILE *out, const struct ct_study *study, bool is_alone)
{
	fprintf(out, "<details%s><summary>", is_alone ? " open=''" : "");
	ct_markup_study(out, study);
	fputs(", ", out);
	ct_markup_gpu(out, &study->entry.origin.gpu);
	fputs("</summary>\n", out);
	ct_study_crossover(out, study);
	ct_study_maps(out, study);
	ct_study_host_and_device(out, study);
	ct_study_idle_and_busy(out, study);
	ct_study_routes(out, study);
	ct_study_strided(out, study);
	ct_study_tables(out, study);
	fputs("</details>\n", out);
}

void ct_report_page(FILE *out, const struct ct_report *report)
{
	ct_page_begin(out);
	if (report->count == 1)
		ct_markup_gpu(out, &report->studies->entry.origin.gpu);
	else
		fprintf(out, "%zu GPUs", report->count);
	ct_page_begin_body(out);
	ct_report_conclusion(out, report);
	ct_report_overview(out, report);
	if (report->fleet->files->is_policy) {
		fputs("<p>A report on this host's samples also has plots.</p>\n", out);
	} else {
		if (report->count > 1)
			ct_report_comparison(out, report);
		fputs("<h2>Each GPU in detail</h2>\n", out);
		for (size_t i = 0; i < report->count; i++)
			print_study(out, &report->studies[i], report->count == 1);
	}
	fputs("</body>\n</html>\n", out);
}
