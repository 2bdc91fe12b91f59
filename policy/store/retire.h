/* SPDX-License-Identifier: Apache-2.0 */
/* Entries whose GPU or driver is gone. Not part of the shared library. */
#pragma once

#include "policy/policy.h"

/* What a probe found on its host. */
struct ct_presence {
	const char *host;
	bool owns_nameless; /* entries that name no host belong to this host */
	const struct ct_gpu *gpus;
	size_t gpu_count;
	bool sees_every_gpu;
	int64_t now_s, max_age_s; /* an age of 0 is no limit */
};

/*
 * Retires this host's entries whose GPU or driver is gone, and restores those whose GPU is back. An
 * entry retired for longer than `max_age_s` is passed to `on_removal` and removed, unless its GPU
 * is missing. Returns whether anything changed.
 */
bool ct_policy_retire_absent(struct ct_policy *policy, const struct ct_presence *presence,
			     void (*on_removal)(const struct ct_entry *entry, const void *context),
			     const void *context);

/* Retires each entry of this GPU that has a later entry under another kernel driver. */
void ct_policy_retire_superseded(struct ct_policy *policy, const char *uuid);
