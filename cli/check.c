/* SPDX-License-Identifier: Apache-2.0 */
/* copytune check */
#include <stdio.h>
#include <unistd.h>

#include "base/format.h"
#include "cli/command.h"
#include "cli/json.h"
#include "cli/selection.h"
#include "cli/summary.h"
#include "cli/survey.h"
#include "policy/store/health.h"

#define STATUS_NEEDS_CARE 1

static const char *policy_path, *config_path, *format, *files_only, *health;
static bool json;

static void print_file(const char *what, const char *path, bool exists, int status,
		       const struct ct_error *problem)
{
	if (json) {
		ct_json_begin_object(what);
		ct_json_string("path", path);
		ct_json_string("state", status ? "refused" : exists ? "valid" : "absent");
		ct_json_string("error", status ? problem->message : NULL);
		ct_json_end_object();
	} else if (status == 0) {
		printf("%s %s: %s\n", what, path, exists ? "valid" : "absent; the defaults hold");
	}
	if (status)
		ct_notice("%s", problem->message);
}

/* Clients pass over a word that they do not know, but only a later release can have meant it. */
static int check_words(const struct ct_policy *policy, struct ct_error *problem)
{
	if (!*policy->ignored.message)
		return 0;
	if (!policy->is_from_later_release)
		return ct_fail(problem, EX_DATAERR, "%s", policy->ignored.message);
	ct_notice("%s", policy->ignored.message);
	return 0;
}

/* A fault in one file does not hide a fault in the other. */
static int check_files(struct ct_survey *survey)
{
	struct ct_in_force *in_force = &survey->in_force;
	const char *path = config_path ? config_path : CT_CONFIG_PATH;
	struct ct_error problem;
	int config_status = ct_config_read(config_path, &survey->config, &problem), policy_status;

	print_file("configuration", path, access(path, F_OK) == 0, config_status, &problem);
	policy_status = ct_in_force_load(policy_path, in_force, &problem);
	if (policy_status == 0)
		policy_status = check_words(&in_force->policy, &problem);
	print_file("policy", in_force->path.text, in_force->exists, policy_status, &problem);
	return config_status ? config_status : policy_status;
}

static void print_subject(const struct ct_subject *subject)
{
	const struct ct_gpu *gpu = &subject->gpu;

	if (!json) {
		printf("%s (%s, CUDA %s): %s%s\n", gpu->uuid, gpu->name,
		       ct_cuda_text(gpu->cuda).text,
		       subject->is_stale  ? "stale: "
		       : subject->is_held ? CT_HELD
					  : "current",
		       subject->why_stale.message);
		if (health && !subject->entry)
			printf("  %-13s %s\n", "no entry", subject->mismatch.message);
		if (health)
			ct_summary_print_health(subject->own);
		return;
	}
	ct_json_begin_object(NULL);
	ct_json_gpu(subject->ordinal, gpu);
	ct_json_bool("present", subject->ordinal >= 0);
	ct_json_bool("stale", subject->is_stale);
	ct_json_string("reason", subject->why_stale.message);
	ct_json_bool("held", subject->is_held);
	ct_json_bool("entry_applies", subject->entry);
	ct_summary_json_health(subject->own);
	ct_json_end_object();
}

/* With no GPU, only a policy that was named stands for another host. */
static int check_health(const struct ct_survey *survey, struct ct_error *error)
{
	size_t judged = 0, bare = 0, unwell = 0;

	for (const struct ct_subject *each = survey->subjects;
	     each < survey->subjects + survey->count; each++) {
		judged += each->is_judged;
		bare += each->is_judged && !each->entry;
		unwell += each->is_judged && ct_health_unwell_routes(each->own);
	}
	if (unwell)
		return ct_fail(error, STATUS_NEEDS_CARE,
			       "%zu GPU%s unwell; after a repair run 'copytune probe', or else "
			       "'copytune accept'",
			       unwell, unwell == 1 ? " is" : "s are");
	if (survey->gpu_status == EX_TEMPFAIL)
		return 0;
	if (!survey->present_count && !policy_path && !ct_environment_policy())
		return ct_fail(error, STATUS_NEEDS_CARE, "no entry applies: %s",
			       survey->why_no_gpu.message);
	if (bare || !judged)
		return ct_fail(
			error, STATUS_NEEDS_CARE,
			"no entry applies, so programs get the fixed rule; run 'copytune probe'");
	return 0;
}

/* A pending configuration is not staleness: it is usually checked before it is put in force. */
static int check_entries(const struct ct_survey *survey, struct ct_error *error)
{
	bool is_stale = false;

	if (json) {
		ct_json_bool("configuration_applied", !survey->config_is_pending);
		ct_json_string("gpu_error", survey->why_no_gpu.message);
		ct_json_begin_array("gpus");
	}
	if (!json && survey->config_is_pending)
		puts("the policy does not carry the configuration's thresholds and goal: "
		     "reload the service, or run 'copytune probe --if-stale'");
	if (!json && survey->in_force.policy.configured.is_disabled)
		puts("the policy is switched off, so programs get the fixed rule");
	if (!json && survey->gpu_status)
		printf("entries are judged by their age and settings alone: %s\n",
		       survey->why_no_gpu.message);
	for (size_t i = 0; i < survey->count; i++) {
		if (survey->subjects[i].is_judged)
			print_subject(&survey->subjects[i]);
		is_stale |= survey->subjects[i].is_stale;
	}
	if (json)
		ct_json_end_array();
	if (health && check_health(survey, error))
		return STATUS_NEEDS_CARE;
	if (is_stale)
		return ct_fail(error, STATUS_NEEDS_CARE,
			       "the policy is stale; run 'copytune probe --if-stale'");
	*error = survey->why_no_gpu;
	return survey->gpu_status == EX_TEMPFAIL ? EX_TEMPFAIL : 0;
}

static int run(struct ct_error *error)
{
	struct ct_survey survey = { 0 };
	int status = ct_parse_format(format, &json, error);

	if (status == 0 && health && files_only)
		status = ct_fail(error, EX_USAGE,
				 "--health judges entries, and --files-only none; give one");
	if (status)
		return status;
	if (json)
		ct_json_begin_object(NULL);
	status = check_files(&survey);
	if (status == 0 && !files_only)
		status = ct_survey_take(&survey, error);
	if (status == 0 && !files_only)
		status = check_entries(&survey, error);
	if (json) {
		ct_json_size("status", (size_t)status);
		ct_json_end_object();
	}
	ct_survey_free(&survey);
	return status;
}

const struct ct_command ct_check_command = {
	.name = "check",
	.summary = "Validate the configuration and the policy, and say what is stale",
	.options =
		(const struct ct_option[]){
			{ "policy", "FILE", CT_POLICY_HELP, &policy_path, false },
			{ "config", "FILE", CT_CONFIG_HELP, &config_path, false },
			{ "files-only", NULL, "validate the files, and judge no entry", &files_only,
			  false },
			{ "health", NULL, "fail also if a GPU is unwell, or no entry applies",
			  &health, false },
			{ "format", "FORMAT", "text or json", &format, false },
			{ 0 },
		},
	.run = run,
};
