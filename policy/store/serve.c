/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/serve.h"

#include <stdlib.h>
#include <string.h>

#include "base/quantity.h"

bool ct_configured_equal(const struct ct_configured *a, const struct ct_configured *b)
{
	if (a->goal != b->goal || a->gpu_count != b->gpu_count ||
	    a->is_disabled != b->is_disabled || a->barred != b->barred ||
	    a->threshold.is_set != b->threshold.is_set || a->threshold.bytes != b->threshold.bytes)
		return false;
	for (size_t i = 0; i < a->gpu_count; i++)
		if (strcmp(a->gpus[i].uuid, b->gpus[i].uuid) != 0 ||
		    a->gpus[i].bytes != b->gpus[i].bytes)
			return false;
	return true;
}

int ct_policy_configure(struct ct_policy *policy, const struct ct_configured *configured,
			bool *changed, struct ct_error *error)
{
	struct ct_gpu_override *gpus;

	if (ct_configured_equal(&policy->configured, configured))
		return 0;
	gpus = calloc(configured->gpu_count + 1, sizeof(*gpus));
	if (!gpus)
		return ct_fail_memory(error);
	for (size_t i = 0; i < configured->gpu_count; i++)
		gpus[i] = configured->gpus[i];
	free(policy->configured.gpus);
	policy->configured = *configured;
	policy->configured.gpus = gpus;
	*changed = true;
	return 0;
}

static bool copy_ranges(struct ct_ranges *copy, const struct ct_ranges *ranges, unsigned barred)
{
	bool copied = true;

	for (size_t i = 0; i < ranges->count && copied; i++) {
		const struct ct_range *range = &ranges->items[i];

		copied = ct_ranges_append(copy, range->from_count, range->up_to_bytes,
					  barred & 1U << range->strategy ? CT_AS_BELOW
									 : range->strategy);
	}
	return copied;
}

bool ct_entry_copy(struct ct_entry *copy, const struct ct_entry *entry, unsigned barred)
{
	bool copied = true;

	*copy = *entry;
	memset(copy->ranges, 0, sizeof(copy->ranges));
	if (barred & 1U << COPYTUNE_STRATEGY_KERNEL)
		copy->unaligned_from_bytes = 0;
	ct_for_each_route(route) {
		ct_for_each_timed_form(form)
			ct_for_each_in(strategy, barred)
				copy->times[form][route][strategy] = (struct ct_times){ 0 };
		ct_for_each_layer(layer)
			ct_for_each_goal(goal)
				copied &= copy_ranges(&copy->ranges[layer][route][goal],
						      &entry->ranges[layer][route][goal], barred);
	}
	return copied;
}

bool ct_policy_serve(const struct ct_policy *whole, struct ct_policy *served)
{
	struct ct_configured configured = whole->configured;
	unsigned barred = configured.barred;
	struct ct_error unused;
	bool made;

	*served = (struct ct_policy){ 0 };
	if (configured.is_disabled)
		return true;
	/* A set threshold gives every batch its flag, on GPUs with no entry too. */
	if (barred & CT_BATCH_CALLS) {
		configured.gpu_count = 0;
		configured.threshold = (struct ct_override){
			true, barred & 1U << COPYTUNE_STRATEGY_OVERLAP ? CT_NEVER : CT_ALWAYS
		};
	}
	served->typed = whole->typed;
	served->entries = calloc(whole->entry_count + 1, sizeof(*served->entries));
	made = served->entries &&
	       ct_policy_configure(served, &configured, &(bool){ false }, &unused) == 0;
	for (size_t i = 0; i < whole->entry_count && made; i++)
		made = ct_entry_copy(&served->entries[served->entry_count++], &whole->entries[i],
				     barred);
	return made;
}

void ct_policy_unwrap(struct ct_policy *policy)
{
	struct ct_policy *whole = policy->whole;

	if (!whole)
		return;
	policy->whole = NULL;
	ct_policy_free(policy);
	*policy = *whole;
	free(whole);
}
