/* SPDX-License-Identifier: Apache-2.0 */
/* copytune check */
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/gpu_table.h"
#include "cli/json.h"
#include "cli/selection.h"
#include "cli/survey.h"

#define STATUS_NEEDS_CARE 1

static const char *policy_path, *config_path, *format, *files_only, *health;
static bool json;

struct file {
	const char *what, *path;
	bool exists;
	int status;
	struct ct_error problem;
};

static void print_file(const struct file *file)
{
	if (json) {
		ct_json_begin_object(file->what);
		ct_json_string("path", file->path);
		ct_json_string("state", file->status   ? "refused"
					: file->exists ? "valid"
						       : "absent");
		ct_json_string("error", file->status ? file->problem.message : NULL);
		ct_json_end_object();
	} else if (file->status == 0) {
		printf("%s %s: %s\n", file->what, file->path,
		       file->exists ? "valid" : "absent; the defaults hold");
	}
	if (file->status)
		ct_notice("%s", file->problem.message);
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
static int check_files(struct ct_survey *survey, struct file *config, struct file *policy)
{
	struct ct_in_force *in_force = &survey->in_force;

	config->path = config_path ? config_path : CT_CONFIG_PATH;
	config->exists = access(config->path, F_OK) == 0;
	config->status = ct_config_read(config_path, &survey->config, &config->problem);
	policy->status = ct_in_force_load(policy_path, in_force, &policy->problem);
	if (policy->status == 0)
		policy->status = check_words(&in_force->policy, &policy->problem);
	policy->path = in_force->path.text;
	policy->exists = in_force->exists;
	return config->status ? config->status : policy->status;
}

static void print_subject(const struct ct_subject *subject)
{
	ct_json_begin_object(NULL);
	ct_json_gpu(subject->ordinal, &subject->gpu);
	ct_json_bool("present", subject->ordinal >= 0);
	ct_json_bool("stale", subject->is_stale);
	ct_json_string("reason", subject->why_stale.message);
	ct_json_bool("held", subject->is_held);
	ct_json_bool("entry_applies", subject->entry);
	ct_faults_json(subject->own, &subject->health);
	ct_json_end_object();
}

static void print_json(const struct ct_survey *survey)
{
	ct_json_bool("configuration_applied", !survey->config_is_pending);
	ct_json_string("gpu_error", survey->why_no_gpu.message);
	ct_json_begin_array("gpus");
	for (size_t i = 0; i < survey->count; i++)
		if (survey->subjects[i].is_judged)
			print_subject(&survey->subjects[i]);
	ct_json_end_array();
}

static void print_text(const struct ct_survey *survey)
{
	ct_survey_print(survey);
	if (survey->hold.policy)
		puts("the policy is " CT_HELD);
	if (survey->config_is_pending)
		puts("the policy does not carry the configuration's thresholds and goal: "
		     "reload the service, or run 'copytune probe --if-stale'");
	if (survey->in_force.policy.configured.is_disabled)
		puts("the policy is switched off, so programs get the fixed rule");
	if (survey->gpu_status)
		printf("entries are judged by their age and settings alone: %s\n",
		       survey->why_no_gpu.message);
}

/* Names the gravest fault. The advice avoids ordinals, which shift when a GPU vanishes. */
static int fail_unwell(const struct ct_subject *worst, size_t count, struct ct_error *error)
{
	enum ct_fault_kind kind = worst->health.faults[0].kind;
	struct ct_error advice = { "" };

	if (kind != CT_FAULT_WRONG_BYTES)
		ct_error_set(&advice, ", or else 'copytune accept --gpu %s'",
			     *worst->gpu.pci ? worst->gpu.pci : worst->gpu.uuid);
	return ct_fail(error, STATUS_NEEDS_CARE,
		       "%zu GPU%s unwell: %s: %s; after a repair run 'copytune probe'%s", count,
		       count == 1 ? " is" : "s are", ct_gpu_label(worst->ordinal, &worst->gpu).text,
		       ct_fault_name(kind), advice.message);
}

/* With no GPU, only a policy that was named stands for another host. */
static int check_health(const struct ct_survey *survey, struct ct_error *error)
{
	const struct ct_subject *worst = NULL;
	size_t judged = 0, bare = 0, unwell = 0;

	for (const struct ct_subject *each = survey->subjects;
	     each < survey->subjects + survey->count; each++) {
		judged += each->is_judged;
		bare += each->is_judged && !each->entry;
		if (!each->is_judged || !each->health.count)
			continue;
		unwell++;
		if (!worst || each->health.faults[0].kind < worst->health.faults[0].kind)
			worst = each;
	}
	if (worst)
		return fail_unwell(worst, unwell, error);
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

	for (size_t i = 0; i < survey->count; i++)
		is_stale |= survey->subjects[i].is_stale;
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
	struct file config = { .what = "configuration" }, policy = { .what = "policy" };
	int status = ct_parse_format(format, &json, error);

	if (status == 0 && health && files_only)
		status = ct_fail(error, EX_USAGE,
				 "--health judges entries, and --files-only none; give one");
	if (status)
		return status;
	if (json)
		ct_json_begin_object(NULL);
	status = check_files(&survey, &config, &policy);
	if (status == 0 && !files_only)
		status = ct_survey_take(&survey, error);
	if (status == 0 && !files_only)
		(json ? print_json : print_text)(&survey);
	print_file(&config);
	print_file(&policy);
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
