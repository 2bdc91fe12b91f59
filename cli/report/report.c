/* copytune report */
#include "cli/report/report.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/output.h"
#include "cli/command.h"

static const char *output_path;

/* The report borrows from `samples`. */
static int add_file(struct ct_report *report, const char *path, struct ct_samples *samples,
		    struct ct_error *error)
{
	int status = ct_output_spare(output_path, path, error);

	if (status == 0)
		status = ct_samples_read(path, samples, error);
	for (size_t i = 0; status == 0 && i < samples->count; i++) {
		struct ct_study *studies =
			ct_array_grow(report->studies, report->count, sizeof(*studies));

		if (!studies)
			return ct_fail_memory(error);
		report->studies = studies;
		studies[report->count] = (struct ct_study){ .number = report->count + 1,
							    .path = path,
							    .recording = &samples->recordings[i] };
		status = ct_study_complete(&studies[report->count++], error);
		if (status)
			ct_error_prefix(error, "%s: ", path);
	}
	return status;
}

static int write_report(const struct ct_report *report, struct ct_error *error)
{
	const char *ending = strrchr(output_path, '.');
	bool is_picture = ending && strcasecmp(ending, ".svg") == 0;
	struct ct_draft draft;

	if (is_picture && report->count > 1)
		return ct_fail(error, EX_USAGE,
			       "an .svg file shows one recording, and there are %zu; write .html",
			       report->count);
	if (ct_draft_begin(&draft, output_path, false, error))
		return EX_CANTCREAT;
	if (is_picture)
		ct_study_picture(draft.stream, report->studies);
	else
		ct_report_page(draft.stream, report);
	return ct_draft_commit(&draft, error);
}

static int run(char *const *paths, int path_count, struct ct_error *error)
{
	struct ct_report report = { 0 };
	struct ct_samples *files;
	int status = 0;

	if (!output_path)
		return ct_fail(error, EX_USAGE,
			       "--output is missing; see 'copytune report --help'");
	files = calloc((size_t)path_count, sizeof(*files));
	if (!files)
		return ct_fail_memory(error);
	for (int i = 0; status == 0 && i < path_count; i++)
		status = add_file(&report, paths[i], &files[i], error);
	if (status == 0)
		status = write_report(&report, error);

	for (size_t i = 0; i < report.count; i++)
		ct_study_free(&report.studies[i]);
	free(report.studies);
	for (int i = 0; i < path_count; i++)
		ct_samples_free(&files[i]);
	free(files);
	return status;
}

const struct ct_command ct_report_command = {
	.name = "report",
	.operands = "SAMPLES...",
	.summary = "Draw the measurements in one HTML file",
	.options =
		(const struct ct_option[]){
			{ "output", "FILE", "the page to write; or, ending in .svg, its first plot",
			  &output_path, false },
			{ 0 },
		},
	.run = run,
};
