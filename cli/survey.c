/* Matches the policy's entries with the GPUs that are present. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/format.h"
#include "cli/show/show.h"
#include "policy/store/stale.h"
#include "policy/store/store.h"
#include "probe/measure/inventory.h"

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

		if (present->view.entry == subject->view.entry)
			return;
		if (!nearest || likeness(stored, &present->gpu) > likeness(stored, nearest))
			nearest = &present->gpu;
	}
	if (nearest)
		say_what_differs(stored, nearest, &subject->mismatch);
}

/* NULL if there is a subject for this GPU already. */
static struct ct_subject *add_subject(struct ct_survey *survey, const struct ct_gpu *gpu,
				      int ordinal)
{
	struct ct_subject *subject = survey->subjects;

	for (; subject < survey->subjects + survey->count; subject++)
		if (subject->gpu.cuda == gpu->cuda &&
		    ct_uuid_compare(subject->gpu.uuid, gpu->uuid) == 0)
			return NULL;
	survey->count++;
	subject->gpu = *gpu;
	subject->ordinal = ordinal;
	subject->view = ct_policy_view(&survey->in_force.policy, gpu, survey->in_force.environment);
	return subject;
}

static void add_present(struct ct_survey *survey, const struct ct_config *config)
{
	static struct ct_inventory inventory;
	const struct ct_policy *policy = &survey->in_force.policy;

	ct_inventory_take(&inventory, &survey->why_no_gpu);
	for (int ordinal = 0; ordinal < inventory.count; ordinal++) {
		const struct ct_gpu *gpu = &inventory.gpus[ordinal];
		struct ct_subject *subject = *gpu->uuid ? add_subject(survey, gpu, ordinal) : NULL;

		if (!subject)
			continue;
		if (!subject->view.entry)
			explain_lack_of_entry(policy, subject);
		/* Stale means that `probe --if-stale` would measure it. */
		subject->is_stale = ct_selection_has(&config->gpus, ordinal, gpu->uuid) &&
				    ct_entry_is_stale(ct_policy_find(policy, gpu), gpu, config,
						      survey->now_s, &subject->why_stale);
	}
	survey->present_count = survey->count;
	if (inventory.count && !survey->count)
		ct_error_set(&survey->why_no_gpu, "no GPU answers; check nvidia-smi");
}

static void add_stored(struct ct_survey *survey, const struct ct_config *config)
{
	const struct ct_policy *policy = &survey->in_force.policy;

	for (size_t i = 0; i < policy->entry_count; i++) {
		const struct ct_entry *entry = &policy->entries[i];
		struct ct_subject *subject = add_subject(survey, &entry->origin.gpu, -1);

		if (!subject)
			continue;
		explain_disuse(survey, subject);
		/* No probe here would renew the entry of a GPU that is elsewhere. */
		subject->is_stale =
			!survey->present_count &&
			ct_entry_is_stale(entry, NULL, config, survey->now_s, &subject->why_stale);
	}
}

int ct_survey_take(const char *policy_path, const char *config_path, struct ct_survey *survey,
		   struct ct_error *error)
{
	const struct ct_policy *policy = &survey->in_force.policy;
	struct ct_config config;
	int status = ct_config_read(config_path, &config, error);

	*survey = (struct ct_survey){ .now_s = time(NULL) };
	if (status == 0)
		status = ct_in_force_load(policy_path, &survey->in_force, error);
	if (status == 0) {
		survey->subjects =
			calloc(CT_MAX_GPUS + policy->entry_count, sizeof(*survey->subjects));
		status = survey->subjects ? 0 : ct_fail_memory(error);
	}
	if (status == 0) {
		survey->config_is_pending =
			!ct_configured_equal(&policy->configured, &config.configured);
		survey->host = ct_policy_view(policy, NULL, survey->in_force.environment);
		add_present(survey, &config);
		add_stored(survey, &config);
	}
	ct_config_free(&config);
	return status;
}

void ct_survey_free(struct ct_survey *survey)
{
	ct_policy_free(&survey->in_force.policy);
	free(survey->subjects);
}
