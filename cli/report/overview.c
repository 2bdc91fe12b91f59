/* SPDX-License-Identifier: Apache-2.0 */
/* A table of facts, with a column for each recording. */
#include <string.h>

#include "base/format.h"
#include "cli/phrase.h"
#include "cli/report/markup.h"

enum fact {
	GPU,
	UUID,
	DRIVERS,
	CPU,
	SAMPLES,
	THRESHOLD,
	FLAG_GAIN,
	BEST_GAIN
};

static const char *const fact_names[] = {
	"GPU",     "UUID",      "Drivers",          "CPU",
	"Samples", "Threshold", "Gain, flag alone", "Gain, libcopytune-cuda"
};

static void print_fact(FILE *out, const struct ct_study *study, enum fact fact)
{
	const struct ct_origin *origin = &study->recording.origin;
	const struct ct_gain *gain = fact == FLAG_GAIN ? &study->flag_gain : &study->best_gain;

	switch (fact) {
	case GPU:
	case UUID:
		ct_markup_text(out, fact == GPU ? origin->gpu.name : origin->gpu.uuid);
		break;
	case DRIVERS:
		fprintf(out, "CUDA %s%s", ct_cuda_text(origin->gpu.cuda).text,
			*origin->gpu.driver ? ", kernel " : "");
		ct_markup_text(out, origin->gpu.driver);
		break;
	case CPU:
		ct_markup_text(out, *origin->gpu.cpu ? origin->gpu.cpu : "not stated");
		break;
	case SAMPLES: /* reports are passed around, and the folder is nobody else's business */
		ct_markup_text(out, basename(study->path));
		if (origin->time_s)
			fprintf(out, ", %.10s", ct_time_text(origin->time_s).text);
		break;
	case THRESHOLD:
		fputs(ct_threshold_phrase(study->entry.threshold).text, out);
		if (!ct_study_has_crossover(study))
			fputs(" (not measured)", out);
		else if (!study->entry.flag_works)
			fputs(" (the flag changes nothing)", out);
		break;
	default:
		if (gain->shapes)
			fprintf(out, "%.2f&#215; over %zu shapes, at most %s&#215;", gain->mean,
				gain->shapes, ct_figure_phrase(gain->most).text);
	}
}

static void print_peaks(FILE *out, const struct ct_report *report, int route)
{
	bool is_measured = false;

	for (size_t i = 0; i < report->count; i++)
		is_measured |= report->studies[i].entry.peak_gb_s[route] > 0;
	if (!is_measured)
		return;
	fprintf(out, "<tr><th>Peak, %s</th>", ct_word_name(&ct_routes, route));
	for (size_t i = 0; i < report->count; i++) {
		double peak_gb_s = report->studies[i].entry.peak_gb_s[route];
		double ceiling_gb_s = ct_ceiling_gb_s(&report->studies[i].recording.origin, route);

		fputs("<td>", out);
		if (peak_gb_s > 0)
			fprintf(out, "%s GB/s", ct_figure_phrase(peak_gb_s).text);
		if (peak_gb_s > 0 && ceiling_gb_s > 0)
			fprintf(out, ", %.0f%% of the ceiling", 100 * peak_gb_s / ceiling_gb_s);
		fputs("</td>", out);
	}
	fputs("</tr>\n", out);
}

void ct_report_overview(FILE *out, const struct ct_report *report)
{
	fputs("<div class='scroll'><table class='words' id='overview'>\n", out);
	if (report->count > 1) {
		fputs("<thead><tr><td></td>", out);
		for (size_t number = 1; number <= report->count; number++)
			fprintf(out, "<th><a href='#recording-%zu'>Recording %zu</a></th>", number,
				number);
		fputs("</tr></thead>\n", out);
	}
	fputs("<tbody>\n", out);
	for (enum fact fact = GPU; fact <= BEST_GAIN; fact++) {
		fprintf(out, "<tr><th>%s</th>", fact_names[fact]);
		for (size_t i = 0; i < report->count; i++) {
			fputs("<td>", out);
			print_fact(out, &report->studies[i], fact);
			fputs("</td>", out);
		}
		fputs("</tr>\n", out);
	}
	ct_for_each_route(route)
		print_peaks(out, report, route);
	fputs("</tbody></table></div>\n"
	      "<p>The fixed rule sets the overlap flag when no copy exceeds 128 KiB. Gains are "
	      "geometric means of latency on the shapes to which the policy was fitted, and leave "
	      "out "
	      "the cost of choosing; <code>copytune verify</code> measures them on other "
	      "shapes.</p>\n",
	      out);
}
