/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/policy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

const struct ct_field ct_entry_fields[] = {
	[CT_FLAG_LAYER] = { .name = "flag" },
	[CT_BEST_LAYER] = { .name = "best" },
	[CT_PREFERRED_LAYER] = { .name = "preferred" },
	[CT_ENTRY_DROPPED] = { .name = "dropped" },
	[CT_ENTRY_ENGINES] = { .name = "engines" },
	[CT_ENTRY_PEAKS] = { .name = "peak_gb_s" },
	[CT_ENTRY_BEST_PEAKS] = { .name = "best_gb_s" },
	[CT_ENTRY_ACCEPTED_PEAKS] = { .name = "accepted_gb_s" },
	[CT_ENTRY_PREVIOUS_PEAKS] = { .name = "previous_gb_s" },
	[CT_ENTRY_TIMES] = { .name = "times" },
	[CT_ENTRY_STRIDED] = { .name = "strided" },
	[CT_ENTRY_HOST_STRIDED] = { .name = "host_strided" },
	[CT_ENTRY_STAGING] = { .name = "staging" },
	[CT_ENTRY_HOST_THREADS] = { .name = "host_threads" },
	CT_ORIGIN_FIELDS(ct_entry, "name"),
	CT_FIELD("expected_link_width", COUNT, ct_entry, expected_link_width),
	CT_FIELD("missing", TIME, ct_entry, missing_s),
	CT_FIELD("retired", TIME, ct_entry, retired_s),
	CT_FIELD("flag_works", SWITCH, ct_entry, flag_works),
	CT_FIELD("threshold", THRESHOLD, ct_entry, threshold),
	CT_FIELD("kernel_load_us", FIGURE, ct_entry, kernel_load_us),
	CT_FIELD("link_blocks", COUNT, ct_entry, link_blocks),
	CT_FIELD("unaligned_from_bytes", COUNT, ct_entry, unaligned_from_bytes),
	CT_FIELD("plain_gb_s", TEXT, ct_entry, plain_gb_s),
};

const struct ct_field ct_engine_fields[] = {
	{ 0 },
	CT_FIELD("latency_us", FIGURE, ct_engine_figures, latency_us),
	CT_FIELD("gb_s", FIGURE, ct_engine_figures, gb_s),
};

const struct ct_words ct_entry_keys = CT_WORDS("key", ct_entry_fields);
const struct ct_words ct_engine_keys = CT_WORDS("key", ct_engine_fields);

void ct_entry_free(struct ct_entry *entry)
{
	ct_for_each_layer(layer)
		ct_for_each_route(route)
			ct_for_each_goal(goal)
				free(entry->ranges[layer][route][goal].items);
	memset(entry, 0, sizeof(*entry));
}

void ct_policy_free(struct ct_policy *policy)
{
	for (size_t i = 0; i < policy->entry_count; i++)
		ct_entry_free(&policy->entries[i]);
	free(policy->entries);
	free(policy->configured.gpus);
	*policy = (struct ct_policy){ .format = policy->format };
}

struct ct_entry *ct_policy_find(const struct ct_policy *policy, const struct ct_gpu *gpu)
{
	for (size_t i = 0; i < policy->entry_count; i++)
		if (ct_gpu_compare(&policy->entries[i].origin.gpu, gpu) == 0)
			return &policy->entries[i];
	return NULL;
}

int ct_gpu_compare(const struct ct_gpu *a, const struct ct_gpu *b)
{
	return a->cuda != b->cuda ? CT_COMPARE(a->cuda, b->cuda)
				  : ct_uuid_compare(a->uuid, b->uuid);
}

static const char *without_prefix(const char *uuid)
{
	const char *rest = ct_name_skip(uuid, "GPU-");

	return rest != uuid ? rest : ct_name_skip(uuid, "MIG-");
}

int ct_uuid_compare(const char *a, const char *b)
{
	return ct_name_compare(without_prefix(a), without_prefix(b));
}

int ct_uuid_check(const char *text, struct ct_error *error)
{
	const char *digits = without_prefix(text);

	if (strlen(digits) == 36 && strspn(digits, "0123456789abcdefABCDEF-") == 36)
		return 0;
	return ct_fail(error, EX_DATAERR,
		       "'%.60s' is not a GPU's UUID; copy the whole of it from 'nvidia-smi -L'",
		       text);
}

void ct_uuid_from_bytes(char uuid[CT_UUID_BYTES], const unsigned char bytes[16])
{
	char *out = uuid + snprintf(uuid, CT_UUID_BYTES, "GPU");

	for (int i = 0; i < 16; i++) {
		if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10)
			*out++ = '-';
		out += snprintf(out, 3, "%02x", bytes[i]);
	}
}
