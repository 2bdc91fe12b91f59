/* SPDX-License-Identifier: Apache-2.0 */
/* The two sentences with which a report opens: one on the threshold, one on the gain. */
#include <math.h>

#include "base/quantity.h"
#include "cli/phrase.h"
#include "cli/report/markup.h"

static void print_threshold_of_one(FILE *out, const struct ct_study *study)
{
	size_t threshold = study->entry.threshold;

	fputs("On ", out);
	ct_markup_gpu(out, &study->recording.origin.gpu);
	if (threshold == CT_NEVER || threshold == CT_ALWAYS)
		fprintf(out,
			", a single device-to-device copy should <b>%s</b> carry the overlap flag.",
			ct_threshold_phrase(threshold).text);
	else if (!ct_study_has_crossover(study))
		fputs(", the two flags were not compared on single device-to-device copies, so the "
		      "threshold stays at <b>128 KiB</b>.",
		      out);
	else if (!study->entry.flag_works)
		fputs(", the overlap flag changes nothing, so the threshold stays at <b>128 "
		      "KiB</b>.",
		      out);
	else
		fprintf(out,
			", a single device-to-device copy should carry the overlap flag up to "
			"<b>%s</b>, %s.",
			ct_bytes_phrase(threshold).text,
			threshold == COPYTUNE_DEFAULT_THRESHOLD
				? "as the fixed rule has it"
				: "where the fixed rule says 128 KiB");
}

static void print_threshold_of_many(FILE *out, const struct ct_report *report)
{
	size_t working = 0, least = SIZE_MAX, most = 0;

	for (size_t i = 0; i < report->count; i++) {
		const struct ct_entry *entry = &report->studies[i].entry;

		if (!entry->flag_works)
			continue;
		working++;
		least = CT_MIN(least, entry->threshold);
		most = CT_MAX(most, entry->threshold);
	}
	if (working == 0) {
		fprintf(out,
			"None of these %zu recordings shows the overlap flag to matter, so the "
			"threshold stays at <b>128 KiB</b>.",
			report->count);
		return;
	}
	fprintf(out, "The overlap flag matters in %zu of these %zu recordings, with %s <b>%s</b>",
		working, report->count, least == most ? "a threshold of" : "thresholds from",
		ct_threshold_phrase(least).text);
	if (least != most)
		fprintf(out, " to <b>%s</b>", ct_threshold_phrase(most).text);
	fputs(" against the fixed rule's 128 KiB.", out);
}

struct extent {
	double least, most;
};

static struct extent widen(struct extent extent, double value)
{
	return (struct extent){ fmin(extent.least, value), fmax(extent.most, value) };
}

static void print_factors(FILE *out, struct extent extent)
{
	fprintf(out, "<b>%.2f&#215;</b>", extent.least);
	if (round(100 * extent.least) != round(100 * extent.most))
		fprintf(out, " to <b>%.2f&#215;</b>", extent.most);
}

static void print_gain(FILE *out, const struct ct_report *report)
{
	struct extent flag = { NAN, NAN }, best = flag;
	double most = NAN;

	for (size_t i = 0; i < report->count; i++) {
		flag = widen(flag, report->studies[i].flag_gain.mean);
		best = widen(best, report->studies[i].best_gain.mean);
		most = fmax(most, report->studies[i].best_gain.most);
	}
	if (isnan(flag.least) || isnan(best.least)) {
		fputs("The samples lack the times from which a gain could be worked out.", out);
		return;
	}
	fputs("Over the measured shapes, tuned copies are on average ", out);
	print_factors(out, flag);
	fputs(" as fast as the fixed rule's with the flag alone, and ", out);
	print_factors(out, best);
	fprintf(out, " (at most %s&#215;) with libcopytune-cuda.", ct_figure_phrase(most).text);
}

void ct_report_conclusion(FILE *out, const struct ct_report *report)
{
	fputs("<p id='conclusion'>", out);
	if (report->count == 1)
		print_threshold_of_one(out, report->studies);
	else
		print_threshold_of_many(out, report);
	fputc(' ', out);
	print_gain(out, report);
	fputs("</p>\n", out);
}
