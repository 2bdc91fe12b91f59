/* SPDX-License-Identifier: Apache-2.0 */
/* copytune show */
#include "cli/show/show.h"

#include "cli/command.h"
#include "cli/gpu_table.h"

enum format {
	FORMAT_TEXT = 1,
	FORMAT_JSON,
	FORMAT_PROMETHEUS
};

static struct {
	const char *policy, *config, *format, *gpu, *goal, *all;
} options;

static int parse_options(int *format, int *goal, struct ct_error *error)
{
	static const char *const names[] = {
		[FORMAT_TEXT] = "text",
		[FORMAT_JSON] = "json",
		[FORMAT_PROMETHEUS] = "prometheus",
	};
	static const struct ct_words formats = CT_WORDS("format", names);

	if (options.format && ct_word_parse(&formats, options.format, format, error))
		return ct_blame_option("format", EX_USAGE, error);
	if (options.goal && ct_word_parse(&ct_goals, options.goal, goal, error))
		return ct_blame_option("goal", EX_USAGE, error);
	if (*format != FORMAT_TEXT && (options.gpu || options.goal || options.all))
		return ct_fail(error, EX_USAGE, "--%s is for the text format alone; remove it",
			       options.gpu    ? "gpu"
			       : options.goal ? "goal"
					      : "all");
	return 0;
}

static int check_gpu(const struct ct_survey *survey, struct ct_error *error)
{
	for (size_t i = 0; i < survey->count; i++)
		if (ct_gpu_is_named(options.gpu, survey->subjects[i].ordinal,
				    &survey->subjects[i].gpu))
			return 0;
	return ct_fail(error, EX_USAGE, "--gpu: there is no GPU '%s'; 'copytune show' lists them",
		       options.gpu);
}

static int run(struct ct_error *error)
{
	struct ct_survey survey = { 0 };
	int format = FORMAT_TEXT, goal = 0;
	int status = parse_options(&format, &goal, error);

	if (status == 0)
		status = ct_config_read(options.config, &survey.config, error);
	if (status == 0)
		status = ct_in_force_load(options.policy, &survey.in_force, error);
	if (status == 0)
		status = ct_survey_take(&survey, error);
	if (survey.gpu_status == EX_TEMPFAIL)
		ct_notice("%s", survey.why_no_gpu.message);
	if (status == 0 && options.gpu)
		status = check_gpu(&survey, error);
	if (status == 0 && format == FORMAT_TEXT)
		ct_show_text(&survey, options.gpu, goal, options.all);
	else if (status == 0 && format == FORMAT_JSON)
		ct_show_json(&survey);
	else if (status == 0)
		ct_show_prometheus(&survey);
	ct_survey_free(&survey);
	return status;
}

static const struct ct_option option_table[] = {
	{ "policy", "FILE", CT_POLICY_HELP, &options.policy, false },
	{ "config", "FILE", CT_CONFIG_HELP, &options.config, false },
	{ "format", "FORMAT", "text, json or prometheus", &options.format, false },
	{ "gpu", "GPU", "print this GPU in detail, by ordinal, PCI address or UUID", &options.gpu,
	  false },
	{ "goal", "GOAL", "print the ranges for latency, throughput or busy", &options.goal,
	  false },
	{ "all", NULL, "print every range of every entry and goal", &options.all, false },
	{ 0 },
};

const struct ct_command ct_show_command = {
	.name = "show",
	.summary = "Print the policy in force, and where each value came from",
	.options = option_table,
	.run = run,
};
