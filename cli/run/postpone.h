/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Notes that keep `copytune run` from repeating an attempt to probe that was of no use. They lie
 * beside the policy. Each is for one host and one choice of visible GPUs, and it lapses when its
 * time is up or the policy changes.
 */
#pragma once

#include "probe/measure/inventory.h"

/* `listed` is from ct_inventory_list(), and may be empty. */
bool ct_probing_is_postponed(const char *policy_path, const struct ct_inventory *listed);

/* `lost_us` is how long the job waited. The longer that was, the longer the note holds. */
void ct_probing_postpone(const char *policy_path, const struct ct_inventory *listed,
			 double lost_us);
