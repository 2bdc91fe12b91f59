/* SPDX-License-Identifier: Apache-2.0 */
/* Whether an entry still describes its GPU. Not part of the shared library. */
#pragma once

#include "policy/store/config.h"

/*
 * Returns true, and says in `why` which field differs, when `entry` (which may be NULL) should be
 * measured again. `gpu` is the GPU as it is now; with NULL only settings and age are judged.
 */
bool ct_entry_is_stale(const struct ct_entry *entry, const struct ct_gpu *gpu,
		       const struct ct_config *config, int64_t now_s, struct ct_error *why);

/* The same for the hardware and the drivers alone. */
bool ct_gpu_differs(const struct ct_gpu *stored, const struct ct_gpu *gpu, struct ct_error *why);
