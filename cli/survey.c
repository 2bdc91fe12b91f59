/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/survey.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/format.h"
#include "cli/gpu_table.h"
#include "cli/worker.h"
#include "policy/store/stale.h"
#include "probe/measure/missing.h"

/* How nearly an entry fits a GPU. The more that is alike, the more telling what is not. */
enum likeness {
	ALIKE_IN_NOTHING,
	ALIKE_IN_NAME,
	ALIKE_IN_UUID,
	ALIKE_IN_NAME_AND_CUDA,
};

static enum likeness likeness(const struct ct_gpu *stored, const struct ct_gpu *gpu)
{
	if (ct_uuid_compare(stored->uuid, gpu->uuid) == 0)
		return ALIKE_IN_UUID;
	if (strcmp(stored->name, gpu->name) != 0)
		return ALIKE_IN_NOTHING;
	return stored->cuda == gpu->cuda ? ALIKE_IN_NAME_AND_CUDA : ALIKE_IN_NAME;
}

static void say_what_differs(const struct ct_gpu *stored, const struct ct_gpu *gpu,
			     struct ct_error *why)
{
	switch (likeness(stored, gpu)) {
	case ALIKE_IN_NOTHING:
		ct_error_set(why, "the UUID and the GPU name differ: measured on '%s', here '%s'",
			     stored->name, gpu->name);
		break;
	case ALIKE_IN_NAME_AND_CUDA:
		ct_error_set(why,
			     "the UUID differs, and another entry serves the GPUs of this model");
		break;
	default:
		ct_error_set(why, "the CUDA version differs: measured under %s, now %s",
			     ct_cuda_text(stored->cuda).text, ct_cuda_text(gpu->cuda).text);
	}
}

static void explain_lack_of_entry(const struct ct_policy *policy, struct ct_subject *subject)
{
	const struct ct_gpu *nearest = NULL;

	for (size_t i = 0; i < policy->entry_count; i++) {
		const struct ct_gpu *stored = &policy->entries[i].origin.gpu;

		if (!nearest || likeness(stored, &subject->gpu) > likeness(nearest, &subject->gpu))
			nearest = stored;
	}
	if (nearest)
		say_what_differs(nearest, &subject->gpu, &subject->mismatch);
	else
		ct_error_set(&subject->mismatch, "nothing has been measured");
}

static void explain_disuse(const struct ct_survey *survey, struct ct_subject *subject)
{
	const struct ct_gpu *stored = &subject->gpu, *nearest = NULL;

	for (size_t i = 0; i < survey->present_count; i++) {
		const struct ct_subject *present = &survey->subjects[i];

		if (present->entry == subject->entry)
			return;
		if (!nearest || likeness(stored, &present->gpu) > likeness(stored, nearest))
			nearest = &present->gpu;
	}
	if (nearest)
		say_what_differs(stored, nearest, &subject->mismatch);
}

/* A GPU that is present has an ordinal. One that has a subject already gets no second. */
static void add_subject(struct ct_survey *survey, const struct ct_gpu *gpu, int ordinal)
{
	const struct ct_policy *policy = &survey->in_force.policy;
	const struct ct_entry *own = ct_policy_find(policy, gpu);
	struct ct_subject *subject = survey->subjects;
	bool is_present = ordinal >= 0, is_renewable;
	bool is_missing = !is_present && own && own->missing_s &&
			  (ct_is_missing_here(own) || !survey->present_count);
	bool is_selected = ct_selection_has(&survey->config.gpus, ordinal, gpu->uuid);

	for (; subject < survey->subjects + survey->count; subject++)
		if (ct_gpu_compare(&subject->gpu, gpu) == 0)
			return;
	survey->count++;
	survey->present_count += is_present;
	subject->gpu = *gpu;
	subject->ordinal = ordinal;
	subject->view = ct_policy_view(policy, gpu, survey->in_force.environment);
	subject->entry = ct_policy_entry_for(policy, gpu);
	subject->own = own && (is_present || !own->retired_s) ? own : NULL;
	if (is_missing)
		subject->health = ct_health_judge(own, NULL);
	else if (!is_present || is_selected)
		subject->health = ct_health_judge(subject->own, is_present ? gpu : NULL);
	if (own && !subject->own)
		ct_error_set(&subject->mismatch,
			     "retired on %.10s, since its GPU or driver is gone",
			     ct_time_text(own->retired_s).text);
	else if (!is_present)
		explain_disuse(survey, subject);
	else if (!subject->entry)
		explain_lack_of_entry(policy, subject);
	/* No probe here would renew the entry of a GPU that is elsewhere. */
	is_renewable = is_present ? is_selected : !survey->present_count && subject->own;
	subject->is_judged = is_renewable || is_missing;
	subject->is_held = is_renewable && ct_hold_covers(&survey->hold, is_present ? gpu : NULL);
	subject->is_stale = is_renewable && !subject->is_held &&
			    ct_entry_is_stale(own, is_present ? gpu : NULL, ct_session_cpus(),
					      &survey->config, survey->now_s, &subject->why_stale);
}

int ct_survey_take(struct ct_survey *survey, struct ct_error *error)
{
	const struct ct_policy *policy = &survey->in_force.policy;
	static struct ct_inventory inventory;

	survey->subjects = calloc(CT_MAX_GPUS + policy->entry_count, sizeof(*survey->subjects));
	if (!survey->subjects)
		return ct_fail_memory(error);
	ct_hold_read(&survey->hold, survey->in_force.path.text,
		     survey->in_force.exists ? policy : NULL);
	survey->now_s = time(NULL);
	survey->config_is_pending =
		!ct_configured_equal(&policy->configured, &survey->config.configured);
	survey->host = ct_policy_view(policy, NULL, survey->in_force.environment);
	survey->gpu_status = ct_find_gpus(&survey->config, &inventory, &survey->why_no_gpu);
	ct_inventory_note_missing(&inventory, &survey->in_force.policy);
	for (int ordinal = 0; ordinal < inventory.count; ordinal++)
		add_subject(survey, &inventory.gpus[ordinal], ordinal);
	for (size_t i = 0; i < policy->entry_count; i++)
		add_subject(survey, &policy->entries[i].origin.gpu, -1);
	return 0;
}

static const char *state_of(const struct ct_subject *subject)
{
	if (!subject->is_judged)
		return "not selected";
	if (subject->is_held)
		return "held";
	if (!subject->entry)
		return "no entry";
	return subject->is_stale ? "stale" : "current";
}

static void print_notes(const struct ct_subject *subject)
{
	struct ct_phrase label = ct_gpu_label(subject->ordinal, &subject->gpu);

	ct_faults_print(subject->ordinal, &subject->gpu, &subject->health);
	if (!subject->entry)
		printf("%s: no entry: %s\n", label.text, subject->mismatch.message);
	else if (subject->is_stale)
		printf("%s: stale: %s\n", label.text, subject->why_stale.message);
}

void ct_survey_print(const struct ct_survey *survey)
{
	const struct ct_subject *end = survey->subjects + survey->count, *each;
	size_t rows = 0;

	for (each = survey->subjects; each < end; each++) {
		if (each->ordinal < 0 && !each->is_judged)
			continue;
		if (rows++ == 0)
			ct_gpu_table_header();
		ct_gpu_table_row(each->ordinal, &each->gpu, each->own, each->view.threshold,
				 &each->health, state_of(each));
	}
	for (each = survey->subjects; each < end; each++)
		if (each->is_judged)
			print_notes(each);
	if (rows)
		putchar('\n');
}

void ct_survey_free(struct ct_survey *survey)
{
	ct_policy_free(&survey->in_force.policy);
	ct_policy_free(&survey->hold.rejected);
	ct_config_free(&survey->config);
	free(survey->subjects);
}
