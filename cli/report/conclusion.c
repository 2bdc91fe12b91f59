/* SPDX-License-Identifier: Apache-2.0 */
/* How the report on a host opens: any fault, what programs gain, and the threshold. */
#include <math.h>

#include "cli/phrase.h"
#include "cli/report/markup.h"

static void print_reason(FILE *out, const struct ct_report *report,
			 const struct ct_fleet_file *file, const struct ct_reason *reason)
{
	const struct ct_study *study = report->studies, *end = study + report->count;

	while (study < end &&
	       (study->file != file || strcmp(study->entry.origin.gpu.uuid, reason->uuid) != 0))
		study++;
	fputs("<li><b>", out);
	if (study < end)
		ct_markup_study(out, study);
	else
		ct_markup_text(out, *reason->pci ? reason->pci : reason->uuid);
	fputs("</b>: ", out);
	ct_markup_text(out, reason->text);
	fputs("</li>\n", out);
}

static void print_faults(FILE *out, const struct ct_report *report)
{
	const struct ct_fleet *fleet = report->fleet;

	if (!fleet->outlier_count)
		return;
	fputs("<div id='faults'><b>Needs attention</b><ul>\n", out);
	for (size_t i = 0; i < fleet->outlier_count; i++)
		for (size_t j = 0; j < fleet->outliers[i]->reason_count; j++)
			print_reason(out, report, fleet->outliers[i],
				     &fleet->outliers[i]->reasons[j]);
	fputs("</ul></div>\n", out);
}

/* Ends a sentence that is true of `count` studies. */
static void end_sentence(FILE *out, const struct ct_report *report, size_t count)
{
	if (count < report->count)
		fprintf(out, ", on %zu of these %zu GPUs", count, report->count);
	fputs(". ", out);
}

static void print_staging(FILE *out, const struct ct_report *report, int route, const char *copies)
{
	double least = NAN, most = NAN;
	size_t count = 0;

	for (size_t i = 0; i < report->count; i++) {
		double gain = ct_study_staging_gain(&report->studies[i], route);

		count += !isnan(gain);
		least = fmin(least, gain);
		most = fmax(most, gain);
	}
	if (!count)
		return;
	fprintf(out, "Large %s pageable memory are <b>%.1f&#215;</b>", copies, least);
	if (round(10 * least) != round(10 * most))
		fprintf(out, " to <b>%.1f&#215;</b>", most);
	fputs(" as fast with copytune", out);
	end_sentence(out, report, count);
}

static void print_pinning(FILE *out, const struct ct_report *report)
{
	size_t count = 0, from_bytes = 0;

	for (size_t i = 0; i < report->count; i++) {
		count += ct_study_pins_from_bytes(&report->studies[i]) > 0;
		from_bytes = CT_MAX(from_bytes, ct_study_pins_from_bytes(&report->studies[i]));
	}
	if (!count)
		return;
	fprintf(out, "Pinning <b>%s</b> or more is faster with copytune",
		ct_bytes_phrase(from_bytes).text);
	end_sentence(out, report, count);
}

static void print_threshold(FILE *out, const struct ct_report *report)
{
	size_t count = 0, least = SIZE_MAX, most = 0;
	bool is_measured = false;

	for (const struct ct_study *study = report->studies;
	     study < report->studies + report->count; study++) {
		is_measured |= ct_study_has_crossover(study);
		if (!study->entry.flag_works)
			continue;
		count++;
		least = CT_MIN(least, study->entry.threshold);
		most = CT_MAX(most, study->entry.threshold);
	}
	if (!count) {
		fprintf(out, "The overlap flag %s, so its threshold stays at <b>128 KiB</b>.",
			is_measured ? "changes nothing here" : "was not measured");
		return;
	}
	fprintf(out, "The threshold for the overlap flag is <b>%s</b>",
		ct_threshold_phrase(least).text);
	if (least != most)
		fprintf(out, " to <b>%s</b>", ct_threshold_phrase(most).text);
	end_sentence(out, report, count);
}

void ct_report_conclusion(FILE *out, const struct ct_report *report)
{
	print_faults(out, report);
	fputs("<p id='conclusion'>", out);
	if (report->is_restricted)
		fputs("<b>This policy switches off copytune, or some of its strategies.</b> What "
		      "follows was measured without that limit. ",
		      out);
	print_staging(out, report, COPYTUNE_ROUTE_PAGEABLE_H2D, "uploads from");
	print_staging(out, report, COPYTUNE_ROUTE_PAGEABLE_D2H, "downloads to");
	print_pinning(out, report);
	print_threshold(out, report);
	fputs("</p>\n", out);
}
