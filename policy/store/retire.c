/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/retire.h"

#include <string.h>

static bool drivers_differ(const struct ct_gpu *a, const struct ct_gpu *b)
{
	return *a->driver && *b->driver && strcmp(a->driver, b->driver) != 0;
}

static bool is_too_old(int64_t time_s, const struct ct_presence *presence)
{
	return presence->max_age_s && presence->now_s - time_s > presence->max_age_s;
}

/*
 * The new value of `retired_s`. An entry for a present GPU under another CUDA version may serve a
 * container, so it stays until it is too old or the kernel driver changes.
 */
static int64_t retirement_s(const struct ct_entry *entry, const struct ct_presence *presence)
{
	const struct ct_origin *origin = &entry->origin;
	bool is_gone = presence->sees_every_gpu || entry->missing_s;

	for (size_t i = 0; i < presence->gpu_count; i++) {
		const struct ct_gpu *gpu = &presence->gpus[i];

		if (ct_gpu_compare(gpu, &origin->gpu) == 0)
			return 0;
		if (ct_uuid_compare(gpu->uuid, origin->gpu.uuid) == 0)
			is_gone = drivers_differ(gpu, &origin->gpu) ||
				  is_too_old(origin->time_s, presence);
	}
	return is_gone && !entry->retired_s ? presence->now_s : entry->retired_s;
}

/*
 * Whether this host measured the entry. One with no time was typed, and no probe could restore it.
 */
static bool is_ours(const struct ct_entry *entry, const struct ct_presence *presence)
{
	if (!entry->origin.time_s)
		return false;
	for (size_t i = 0; i < presence->gpu_count; i++)
		if (ct_uuid_compare(presence->gpus[i].uuid, entry->origin.gpu.uuid) == 0)
			return true;
	return *entry->origin.host ? strcmp(entry->origin.host, presence->host) == 0
				   : presence->owns_nameless;
}

bool ct_policy_retire_absent(struct ct_policy *policy, const struct ct_presence *presence,
			     void (*on_removal)(const struct ct_entry *entry, const void *context),
			     const void *context)
{
	bool changed = false;
	size_t kept = 0;

	for (size_t i = 0; i < policy->entry_count; i++) {
		struct ct_entry *entry = &policy->entries[i];
		int64_t retired_s =
			is_ours(entry, presence) ? retirement_s(entry, presence) : entry->retired_s;

		changed |= retired_s != entry->retired_s;
		entry->retired_s = retired_s;
		if (retired_s && !entry->missing_s && is_too_old(retired_s, presence)) {
			on_removal(entry, context);
			ct_entry_free(entry);
			changed = true;
		} else {
			policy->entries[kept++] = *entry;
		}
	}
	policy->entry_count = kept;
	return changed;
}

void ct_policy_retire_superseded(struct ct_policy *policy, const char *uuid)
{
	struct ct_entry *end = policy->entries + policy->entry_count;
	const struct ct_origin *latest = NULL;

	for (const struct ct_entry *entry = policy->entries; entry < end; entry++)
		if (ct_uuid_compare(entry->origin.gpu.uuid, uuid) == 0 &&
		    (!latest || entry->origin.time_s > latest->time_s))
			latest = &entry->origin;
	for (struct ct_entry *entry = policy->entries; latest && entry < end; entry++)
		if (!entry->retired_s && entry->origin.time_s < latest->time_s &&
		    ct_uuid_compare(entry->origin.gpu.uuid, uuid) == 0 &&
		    drivers_differ(&entry->origin.gpu, &latest->gpu))
			entry->retired_s = latest->time_s;
}
