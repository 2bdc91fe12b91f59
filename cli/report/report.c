/* SPDX-License-Identifier: Apache-2.0 */
/* copytune report */
#include "cli/report/report.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/output.h"
#include "cli/command.h"
#include "cli/report/plot.h"

static const char *output_path;

/* Each file has studies of its own, even of a GPU that is in another file too. */
static int add_file(struct ct_report *report, const char *path, struct ct_error *error)
{
	struct ct_samples samples = { 0 };
	int status = ct_samples_read(path, &samples, error);

	for (size_t i = 0; status == 0 && i < samples.count; i++) {
		struct ct_study *study =
			ct_array_grow(report->studies, report->count, sizeof(*study));

		if (!study) {
			status = ct_fail_memory(error);
			break;
		}
		report->studies = study;
		study += report->count++;
		*study = (struct ct_study){ .number = report->count,
					    .path = path,
					    .recording = samples.recordings[i] };
		status = ct_study_complete(study, error);
		study->recording.samples = NULL; /* the grid has all that is drawn */
		if (status)
			ct_error_prefix(error, "%s: ", path);
	}
	ct_samples_free(&samples);
	return status;
}

static int draw_studies(bool is_picture, struct ct_error *error)
{
	struct ct_report report = { 0 };
	struct ct_draft draft;
	int status = 0;

	for (int i = 0; status == 0 && ct_operands[i]; i++)
		status = add_file(&report, ct_operands[i], error);
	if (status == 0 && is_picture && report.count > 1)
		status = ct_fail(error, EX_USAGE,
				 "an .svg file shows one recording, and there are %zu; write .html",
				 report.count);
	if (status == 0)
		status = ct_draft_begin(&draft, output_path, false, error);
	if (status == 0) {
		if (is_picture)
			ct_study_picture(draft.stream, report.studies);
		else
			ct_report_page(draft.stream, &report);
		status = ct_draft_commit(&draft, error);
	}
	for (size_t i = 0; i < report.count; i++)
		ct_study_free(&report.studies[i]);
	free(report.studies);
	return status;
}

/* A file that cannot be read sets the status, but the page is written, and names it. */
static int draw_fleet(struct ct_fleet *fleet, struct ct_error *error)
{
	struct ct_draft draft;
	int status = ct_fleet_judge(fleet, error);

	if (status == 0)
		status = ct_draft_begin(&draft, output_path, false, error);
	if (status)
		return status;
	ct_report_fleet(draft.stream, fleet);
	if (ct_draft_commit(&draft, error))
		return EX_CANTCREAT;
	for (const struct ct_fleet_file *file = fleet->files;
	     file < fleet->files + fleet->file_count; file++) {
		if (file->status)
			ct_notice("%s: %s", file->path, file->reasons->text);
		status = status ? status : file->status;
	}
	return status ? ct_fail(error, status, "wrote %s, from the other files", output_path) : 0;
}

/* Those of several processes add up. */
static int draw_traces(bool is_picture, struct ct_error *error)
{
	int status = is_picture ? ct_fail(error, EX_USAGE,
					  "an .svg file shows samples; for a trace write .html")
				: 0;
	struct ct_trace trace = { 0 };
	struct ct_draft draft;

	for (int i = 0; status == 0 && ct_operands[i]; i++)
		status = ct_trace_read(ct_operands[i], &trace, error);
	if (status == 0)
		status = ct_draft_begin(&draft, output_path, false, error);
	if (status == 0) {
		ct_report_trace(draft.stream, &trace);
		status = ct_draft_commit(&draft, error);
	}
	free(trace.rows);
	return status;
}

/* A policy has no curves to draw, and a plot has room for only so many. */
static bool is_fleet(const struct ct_fleet *fleet)
{
	for (size_t i = 0; i < fleet->member_count; i++)
		if (fleet->members[i].file->is_policy)
			return true;
	return fleet->member_count > CT_PLOT_MAX_SERIES;
}

static int run(struct ct_error *error)
{
	const char *ending = output_path ? strrchr(output_path, '.') : NULL;
	bool is_picture = ending && strcasecmp(ending, ".svg") == 0;
	struct ct_fleet fleet = { 0 };
	int status = 0;

	if (!output_path)
		return ct_fail(error, EX_USAGE,
			       "--output is missing; see 'copytune report --help'");
	for (int i = 0; status == 0 && ct_operands[i]; i++)
		status = ct_output_spare(output_path, ct_operands[i], error);
	if (status == 0 && ct_file_is_trace(*ct_operands))
		return draw_traces(is_picture, error);
	if (status == 0 && !is_picture)
		status = ct_fleet_read(ct_operands, &fleet, error);
	if (status == 0)
		status = is_fleet(&fleet) ? draw_fleet(&fleet, error)
					  : draw_studies(is_picture, error);
	ct_fleet_free(&fleet);
	return status;
}

const struct ct_command ct_report_command = {
	.name = "report",
	.operands = "FILE...",
	.summary = "Draw samples, many hosts or a trace in one HTML file",
	.options =
		(const struct ct_option[]){
			{ "output", "FILE", "the page to write; or, ending in .svg, its first plot",
			  &output_path, false },
			{ 0 },
		},
	.run = run,
};
