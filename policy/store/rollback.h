/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Going back to the previous policy, and staying there. The policy that was rejected lies beside
 * the restored one, and while it does, that one is held. Not part of the shared library.
 */
#pragma once

#include "policy/store/store.h"

/*
 * Restores the previous policy, with the present one's configuration. `restored` gets that policy,
 * and is to be freed either way. Fails with EX_NOINPUT if there is none.
 */
int ct_store_roll_back(const struct ct_store *store, struct ct_policy *restored,
		       struct ct_error *error);

struct ct_hold {
	const struct ct_policy *policy; /* NULL unless it is held */
	struct ct_policy rejected;
};

/* `policy` is all that `path` holds, or NULL if it is missing or unreadable. Free `hold->rejected`.
 */
void ct_hold_read(struct ct_hold *hold, const char *path, const struct ct_policy *policy);

/* Whether either policy was measured on this very GPU, driver and CPU. NULL is any GPU. */
bool ct_hold_covers(const struct ct_hold *hold, const struct ct_gpu *gpu);

void ct_hold_end(const char *path);

#define CT_HELD "held since a rollback; 'copytune probe' measures again"
