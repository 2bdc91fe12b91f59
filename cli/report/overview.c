/* A table of facts, with a column for each recording. */
#include <string.h>

#include "base/format.h"
#include "cli/phrase.h"
#include "cli/report/markup.h"

static void print_gpu(FILE *out, const struct ct_study *study)
{
	ct_markup_text(out, study->recording->origin.gpu.name);
}

static void print_uuid(FILE *out, const struct ct_study *study)
{
	ct_markup_text(out, study->recording->origin.gpu.uuid);
}

static void print_drivers(FILE *out, const struct ct_study *study)
{
	const struct ct_gpu *gpu = &study->recording->origin.gpu;

	fprintf(out, "CUDA %s%s", ct_cuda_text(gpu->cuda).text, *gpu->driver ? ", kernel " : "");
	ct_markup_text(out, gpu->driver);
}

static void print_cpu(FILE *out, const struct ct_study *study)
{
	const char *cpu = study->recording->origin.gpu.cpu;

	ct_markup_text(out, *cpu ? cpu : "not stated");
}

static void print_file(FILE *out, const struct ct_study *study)
{
	/* Reports are passed around, and the folder is nobody else's business. */
	const char *slash = strrchr(study->path, '/');
	int64_t time_s = study->recording->origin.time_s;

	ct_markup_text(out, slash ? slash + 1 : study->path);
	if (time_s)
		fprintf(out, ", %.10s", ct_time_text(time_s).text);
}

static void print_threshold(FILE *out, const struct ct_study *study)
{
	fputs(ct_threshold_phrase(study->entry.threshold).text, out);
	if (!ct_study_has_crossover(study))
		fputs(" (not measured)", out);
	else if (!study->entry.flag_works)
		fputs(" (the flag changes nothing)", out);
}

static void print_gain(FILE *out, const struct ct_gain *gain)
{
	if (gain->shapes)
		fprintf(out, "%.2f&#215; over %zu shapes, at most %s&#215;", gain->mean,
			gain->shapes, ct_figure_phrase(gain->most).text);
}

static void print_flag_gain(FILE *out, const struct ct_study *study)
{
	print_gain(out, &study->flag_gain);
}

static void print_best_gain(FILE *out, const struct ct_study *study)
{
	print_gain(out, &study->best_gain);
}

static const struct fact {
	const char *name;
	void (*print)(FILE *out, const struct ct_study *study);
} facts[] = {
	{ "GPU", print_gpu },
	{ "UUID", print_uuid },
	{ "Drivers", print_drivers },
	{ "CPU", print_cpu },
	{ "Samples", print_file },
	{ "Threshold", print_threshold },
	{ "Gain, flag alone", print_flag_gain },
	{ "Gain, libcopytune-cuda", print_best_gain },
};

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
		double ceiling_gb_s =
			ct_recording_ceiling_gb_s(report->studies[i].recording, route);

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
	for (const struct fact *fact = facts; fact < facts + CT_LENGTH(facts); fact++) {
		fprintf(out, "<tr><th>%s</th>", fact->name);
		for (size_t i = 0; i < report->count; i++) {
			fputs("<td>", out);
			fact->print(out, &report->studies[i]);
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
