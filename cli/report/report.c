/* SPDX-License-Identifier: Apache-2.0 */
/* copytune report */
#include "cli/report/report.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/output.h"
#include "cli/command.h"
#include "cli/report/plot.h"

static const char *output_path;

static bool output_ends_in(const char *ending)
{
	const char *dot = strrchr(basename(output_path), '.');

	return strcasecmp(dot ? dot : "", ending) == 0;
}

static int begin_output(struct ct_draft *draft, struct ct_error *error)
{
	draft->stream = stdout;
	return strcmp(output_path, "-") ? ct_draft_begin(draft, output_path, false, error) : 0;
}

/* main() checks standard output. */
static int end_output(struct ct_draft *draft, struct ct_error *error)
{
	return draft->stream == stdout ? 0 : ct_draft_commit(draft, error);
}

static int draw_studies(struct ct_fleet *fleet, struct ct_error *error)
{
	struct ct_report report = { .fleet = fleet };
	bool is_picture = output_ends_in(".svg");
	struct ct_draft draft;
	int status = 0;

	for (size_t i = 0; status == 0 && i < fleet->file_count; i++)
		status = ct_report_add(&report, &fleet->files[i], error);
	if (status == 0 && is_picture && (report.count != 1 || fleet->files->is_policy))
		status = ct_fail(error, EX_USAGE,
				 "an .svg file shows the samples of one GPU; write .html");
	if (status == 0)
		status = begin_output(&draft, error);
	if (status == 0) {
		if (is_picture)
			ct_study_picture(draft.stream, report.studies);
		else
			ct_report_page(draft.stream, &report);
		status = end_output(&draft, error);
	}
	ct_report_free(&report);
	return status;
}

/* A file that cannot be read sets the status, but the page is written, and names it. */
static int draw_fleet(const struct ct_fleet *fleet, struct ct_error *error)
{
	struct ct_draft draft;
	int status = begin_output(&draft, error);

	if (status)
		return status;
	ct_report_fleet(draft.stream, fleet);
	if (end_output(&draft, error))
		return EX_CANTCREAT;
	for (const struct ct_fleet_file *file = fleet->files;
	     file < fleet->files + fleet->file_count; file++) {
		if (file->status)
			ct_notice("%s: %s", file->path, file->reasons->text);
		status = status ? status : file->status;
	}
	return status ? ct_fail(error, status, "wrote the page from the other files") : 0;
}

/* Those of several processes add up. */
static int draw_traces(struct ct_error *error)
{
	struct ct_trace trace = { 0 };
	struct ct_draft draft;
	int status = 0;

	if (output_ends_in(".svg"))
		return ct_fail(error, EX_USAGE,
			       "an .svg file shows samples; for a trace write .html");
	for (int i = 0; status == 0 && ct_operands[i]; i++)
		status = ct_trace_read(ct_operands[i], &trace, error);
	if (status == 0)
		status = begin_output(&draft, error);
	if (status == 0) {
		ct_report_trace(draft.stream, &trace);
		status = end_output(&draft, error);
	}
	free(trace.rows);
	return status;
}

/* One policy with entries is one host. A plot has room for only so many recordings. */
static bool is_fleet(const struct ct_fleet *fleet)
{
	for (size_t i = 0; i < fleet->file_count; i++)
		if (fleet->files[i].is_policy && fleet->files[i].status == 0)
			return fleet->file_count > 1 || fleet->member_count == 0;
	return fleet->member_count > CT_PLOT_MAX_SERIES;
}

static int run(struct ct_error *error)
{
	struct ct_fleet fleet = { 0 };
	int status = 0;

	if (!output_path)
		return ct_fail(error, EX_USAGE,
			       "--output is missing; see 'copytune report --help'");
	if (!output_ends_in(".html") && !output_ends_in(".htm") && !output_ends_in(".svg") &&
	    !output_ends_in(""))
		return ct_fail(error, EX_USAGE,
			       "%s: a report is HTML or SVG; end the name in .html or .svg",
			       output_path);
	for (int i = 0; status == 0 && ct_operands[i]; i++)
		status = ct_output_spare(output_path, ct_operands[i], error);
	if (status == 0 && ct_file_is_trace(*ct_operands))
		return draw_traces(error);
	if (status == 0)
		status = ct_fleet_read(ct_operands, &fleet, error);
	if (status == 0)
		status = ct_fleet_judge(&fleet, error);
	if (status == 0)
		status = is_fleet(&fleet) && !output_ends_in(".svg") ? draw_fleet(&fleet, error)
								     : draw_studies(&fleet, error);
	ct_fleet_free(&fleet);
	return status;
}

const struct ct_command ct_report_command = {
	.name = "report",
	.operands = "FILE...",
	.summary = "Draw a host, many hosts or a trace in one HTML file",
	.options =
		(const struct ct_option[]){
			{ "output", "FILE",
			  "an .html page, - to print it, or its first plot as .svg", &output_path,
			  false },
			{ 0 },
		},
	.run = run,
};
