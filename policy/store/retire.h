/* SPDX-License-Identifier: Apache-2.0 */
/* Entries whose GPU or driver is gone. Not part of the shared library. */
#pragma once

#include "policy/policy.h"

/* What a probe found on its host. */
struct ct_presence {
	const char *host;
	bool owns_nameless; /* entries that name no host are this one's */
	const struct ct_gpu *gpus;
	size_t gpu_count;
	bool sees_every_gpu;
	int64_t now_s, max_age_s; /* an age of 0 is no limit */
};

/*
 * Retires the host's entries that serve nothing any more, and brings back those that do again.
 * Those retired for longer than the age are removed, after a call to `on_removal`. Returns whether
 * anything changed.
 */
bool ct_policy_retire_absent(struct ct_policy *policy, const struct ct_presence *presence,
			     void (*on_removal)(const struct ct_entry *entry, const void *context),
			     const void *context);

/* Of one GPU's entries, retires those that a later one under another kernel driver supersedes. */
void ct_policy_retire_superseded(struct ct_policy *policy, const char *uuid);
