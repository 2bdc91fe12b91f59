/* copytune report */
#include "cli/report/report.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/output.h"
#include "cli/command.h"

static const char *output_path;

/* Each file has studies of its own, even of a GPU that is in another file too. */
static int add_file(struct ct_report *report, const char *path, struct ct_error *error)
{
	struct ct_samples samples = { 0 };
	int status = ct_output_spare(output_path, path, error);

	if (status == 0)
		status = ct_samples_read(path, &samples, error);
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

static int run(struct ct_error *error)
{
	struct ct_report report = { 0 };
	int status = 0;

	if (!output_path)
		return ct_fail(error, EX_USAGE,
			       "--output is missing; see 'copytune report --help'");
	for (int i = 0; status == 0 && ct_operands[i]; i++)
		status = add_file(&report, ct_operands[i], error);
	if (status == 0)
		status = write_report(&report, error);

	for (size_t i = 0; i < report.count; i++)
		ct_study_free(&report.studies[i]);
	free(report.studies);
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
