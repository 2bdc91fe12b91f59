/* SPDX-License-Identifier: Apache-2.0 */
/* Tables with a row for each GPU. Each has few columns, so that it fits a narrow window. */
#include <math.h>

#include "base/format.h"
#include "cli/phrase.h"
#include "cli/report/markup.h"

static void print_peak(FILE *out, const struct ct_study *study, int route)
{
	double peak_gb_s = study->entry.peak_gb_s[route];
	double ceiling_gb_s = ct_ceiling_gb_s(&study->entry.origin, route);
	double gain = ct_route_is_pageable(route) ? ct_study_staging_gain(study, route) : NAN;

	fprintf(out, "<td>%s",
		peak_gb_s > 0 ? ct_amount_phrase(peak_gb_s, "GB/s").text : "not measured");
	if (!isnan(gain))
		fprintf(out, " <small>%.1f&#215; the driver's %s</small>", gain,
			ct_figure_phrase(ct_study_driver_gb_s(study, route)).text);
	else if (peak_gb_s > 0 && ceiling_gb_s > 0)
		fprintf(out, " <small>%.0f%% of the ceiling</small>",
			100 * peak_gb_s / ceiling_gb_s);
	fputs("</td>", out);
}

static void print_gains(FILE *out, const struct ct_study *study)
{
	size_t pins_from_bytes = ct_study_pins_from_bytes(study);

	ct_for_each_route_in(route, CT_ON_PAGEABLE)
		print_peak(out, study, route);
	if (pins_from_bytes)
		fprintf(out, "<td>faster from %s</td>", ct_bytes_phrase(pins_from_bytes).text);
	else
		fprintf(out, "<td>%s</td>",
			study->entry.host_threads[COPYTUNE_HOST_PIN].step_count ? "no gain"
										: "not measured");
	fprintf(out, "<td>%s <small>%s</small></td>",
		ct_threshold_phrase(study->entry.threshold).text,
		study->entry.flag_works         ? ""
		: ct_study_has_crossover(study) ? "the flag changes nothing"
						: "not measured");
}

static void print_peaks(FILE *out, const struct ct_study *study)
{
	ct_for_each_route_in(route, CT_ON(D2D) | CT_ON_PINNED)
		print_peak(out, study, route);
	fputs("<td>", out);
	if (study->best_gain.shapes && study->flag_gain.shapes)
		fprintf(out,
			"%.2f&#215;, at most %s&#215; <small>%.2f&#215; by the flag alone</small>",
			study->best_gain.mean, ct_figure_phrase(study->best_gain.most).text,
			study->flag_gain.mean);
	else
		fputs("needs samples", out);
	fputs("</td>", out);
}

static void print_texts(FILE *out, const char *text, const char *detail)
{
	fputs("<td>", out);
	ct_markup_text(out, text);
	fputs(" <small>", out);
	ct_markup_text(out, detail);
	fputs("</small></td>", out);
}

static void print_origin(FILE *out, const struct ct_study *study)
{
	const struct ct_origin *origin = &study->entry.origin;

	print_texts(out, origin->gpu.name, origin->gpu.uuid);
	print_texts(out, ct_cuda_text(origin->gpu.cuda).text, origin->gpu.driver);
	print_texts(out, origin->host, origin->gpu.cpu);
	/* Reports are passed around, and the folder is nobody else's business. */
	print_texts(out, basename(study->file->path),
		    origin->time_s ? ct_time_text(origin->time_s).text : "");
}

static const struct {
	const char *id, *headings[4];
	void (*print)(FILE *out, const struct ct_study *study);
} tables[] = {
	{ "gains",
	  { "Pageable uploads", "Pageable downloads", "Pinning", "Threshold" },
	  print_gains },
	{ "peaks",
	  { "Device to device", "Pinned uploads", "Pinned downloads", "Gain on batches" },
	  print_peaks },
	{ "origins", { "Model", "CUDA, driver", "Host", "Measured" }, print_origin },
};

void ct_report_overview(FILE *out, const struct ct_report *report)
{
	for (size_t i = 0; i < CT_LENGTH(tables); i++) {
		fprintf(out, "<table class='words overview' id='%s'>\n<thead><tr><th>GPU</th>",
			tables[i].id);
		for (size_t j = 0; j < CT_LENGTH(tables[i].headings); j++)
			fprintf(out, "<th>%s</th>", tables[i].headings[j]);
		fputs("</tr></thead>\n<tbody>\n", out);
		for (size_t j = 0; j < report->count; j++) {
			fputs("<tr><th>", out);
			ct_markup_study(out, &report->studies[j]);
			fputs("</th>", out);
			tables[i].print(out, &report->studies[j]);
			fputs("</tr>\n", out);
		}
		fputs("</tbody></table>\n", out);
	}
	fputs("<p>GPUs are numbered in the order of the files, not by CUDA's ordinals. Rates are "
	      "those of the largest copies. A single device-to-device copy should carry the "
	      "overlap flag up to the threshold. The gain on batches is libcopytune-cuda's over "
	      "the fixed rule, which sets the flag when no copy exceeds 128 KiB. It is a geometric "
	      "mean of latency on the shapes to which the policy was fitted, and leaves out the "
	      "cost of choosing; <code>copytune verify</code> measures it on other shapes.</p>\n",
	      out);
}
