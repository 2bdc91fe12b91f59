/* SPDX-License-Identifier: Apache-2.0 */
/* What clients get of a policy, given its configuration. Not part of the shared library. */
#pragma once

#include "policy/policy.h"

bool ct_configured_equal(const struct ct_configured *a, const struct ct_configured *b);

/* Makes the policy carry `configured`, and sets `*changed` if it did not already. */
int ct_policy_configure(struct ct_policy *policy, const struct ct_configured *configured,
			bool *changed, struct ct_error *error);

static inline bool ct_policy_withholds(const struct ct_policy *policy)
{
	return policy->configured.is_disabled || policy->configured.barred;
}

/*
 * Makes a policy in which nothing is left that a client may not use. So clients of every release
 * obey, though none knows why. Free `served` either way; false when out of memory.
 */
bool ct_policy_serve(const struct ct_policy *whole, struct ct_policy *served);

/* Puts the whole of a policy that was read in place of what clients get of it. */
void ct_policy_unwrap(struct ct_policy *policy);

/* Copies an entry, less its use of the set `barred`. Free `copy` either way; false as above. */
bool ct_entry_copy(struct ct_entry *copy, const struct ct_entry *entry, unsigned barred);
