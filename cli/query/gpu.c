/* SPDX-License-Identifier: Apache-2.0 */
/* Which GPU a query is about. */
#include <stdio.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/query/query.h"
#include "cli/worker.h"

#define MOST_LISTED 12

/* This UUID's entry with the newest CUDA version, or NULL. */
static const struct ct_gpu *find_newest(const struct ct_policy *policy, const char *uuid)
{
	const struct ct_gpu *newest = NULL;

	for (size_t i = 0; i < policy->entry_count; i++) {
		const struct ct_gpu *stored = &policy->entries[i].origin.gpu;

		if (ct_uuid_compare(stored->uuid, uuid) == 0 &&
		    (!newest || stored->cuda > newest->cuda))
			newest = stored;
	}
	return newest;
}

static bool is_superseded(const struct ct_policy *policy, const struct ct_gpu *stored)
{
	const struct ct_gpu *newest = find_newest(policy, stored->uuid);

	return newest && newest->cuda > stored->cuda;
}

static int find_only_stored(const struct ct_policy *policy, struct ct_gpu *gpu,
			    struct ct_error *error)
{
	char list[MOST_LISTED * (CT_UUID_BYTES + 2)] = "", *end = list;
	size_t count = 0;

	for (size_t i = 0; i < policy->entry_count && count <= MOST_LISTED; i++) {
		const struct ct_gpu *stored = &policy->entries[i].origin.gpu;

		if (is_superseded(policy, stored))
			continue;
		*gpu = *stored;
		end = stpcpy(stpcpy(end, count ? ", " : ""),
			     count < MOST_LISTED ? stored->uuid : "...");
		count++;
	}
	if (count > 1)
		return ct_fail(
			error, EX_USAGE,
			"no GPU is present and the policy has several; pick one with --gpu: %s",
			list);
	return 0;
}

static void find_by_uuid(const struct ct_policy *policy, const struct ct_inventory *inventory,
			 const char *uuid, struct ct_gpu *gpu)
{
	const struct ct_gpu *stored = find_newest(policy, uuid);

	if (stored)
		*gpu = *stored;
	else
		ct_text_copy(gpu->uuid, sizeof(gpu->uuid), uuid);
	for (int ordinal = 0; ordinal < inventory->count; ordinal++) {
		gpu->cuda = inventory->gpus[ordinal].cuda;
		if (ct_uuid_compare(inventory->gpus[ordinal].uuid, uuid) == 0)
			*gpu = inventory->gpus[ordinal];
	}
}

static int find_by_ordinal(const struct ct_inventory *inventory, size_t ordinal, struct ct_gpu *gpu,
			   struct ct_error *error)
{
	if (ordinal >= (size_t)inventory->count)
		return ct_fail(error, EX_UNAVAILABLE,
			       "there is no GPU %zu; the visible ones are 0 to %d", ordinal,
			       inventory->count - 1);
	*gpu = inventory->gpus[ordinal];
	return 0;
}

int ct_query_find_gpu(const struct ct_policy *policy, const struct ct_config *config,
		      const char *name, int cuda, struct ct_gpu *gpu, struct ct_error *error)
{
	static struct ct_inventory inventory;
	struct ct_error unused;
	size_t ordinal = 0;
	bool by_uuid = name && ct_parse_count(name, &ordinal, &unused) != 0;
	int status;

	*gpu = (struct ct_gpu){ 0 };
	if (by_uuid && ct_blame_option("gpu", ct_uuid_check(name, error), error))
		return EX_USAGE;

	status = ct_find_gpus(config, &inventory, error);
	if (status == EX_TEMPFAIL && (by_uuid || !name))
		ct_notice("%s", error->message);
	if (by_uuid) {
		find_by_uuid(policy, &inventory, name, gpu);
		status = 0;
	} else if (status == 0) {
		status = find_by_ordinal(&inventory, ordinal, gpu, error);
	} else if (!name) {
		/* With `enabled: false` every GPU gets the same answer. */
		status = policy->configured.is_disabled ? 0 : find_only_stored(policy, gpu, error);
	}
	if (cuda)
		gpu->cuda = cuda;
	return status;
}
