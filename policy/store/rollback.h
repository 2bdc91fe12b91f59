/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Restoring the previous policy. The rejected policy is kept beside it. While that file exists the
 * restored policy is "held": `probe --if-stale` leaves it alone. Not part of the shared library.
 */
#pragma once

#include "policy/store/store.h"

/*
 * Restores the previous policy, with the current policy's configuration, and returns it in
 * `restored`. Free `restored` even on failure. Fails with EX_NOINPUT if there is no previous one.
 */
int ct_store_roll_back(const struct ct_store *store, struct ct_policy *restored,
		       struct ct_error *error);

struct ct_hold {
	const struct ct_policy *policy; /* NULL unless it is held */
	struct ct_policy rejected;
};

/* `policy` was read from `path`, or is NULL if that failed. Free `hold->rejected`. */
void ct_hold_read(struct ct_hold *hold, const char *path, const struct ct_policy *policy);

/*
 * Whether the held or the rejected policy was measured with this GPU, driver and CPU. With `gpu`
 * NULL, whether there is a hold.
 */
bool ct_hold_covers(const struct ct_hold *hold, const struct ct_gpu *gpu);

void ct_hold_end(const char *path);

#define CT_HELD "held since a rollback; 'copytune probe' measures again"
