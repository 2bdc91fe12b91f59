/* SPDX-License-Identifier: Apache-2.0 */
/* Whether an entry still describes its GPU. Not part of the shared library. */
#pragma once

#include "policy/store/config.h"

/*
 * Returns true, and says in `why` which field differs, when `entry` (which may be NULL) should be
 * measured again. `gpu` is the GPU as it is now, and `cpus` is what a probe would have. With `gpu`
 * NULL, only settings and age are judged.
 */
bool ct_entry_is_stale(const struct ct_entry *entry, const struct ct_gpu *gpu, unsigned cpus,
		       const struct ct_config *config, int64_t now_s, struct ct_error *why);

/* The same without the age and the configured settings: an entry that may cost a job its gain. */
bool ct_entry_is_outdated(const struct ct_entry *entry, const struct ct_gpu *gpu, unsigned cpus,
			  struct ct_error *why);

/* The same for the hardware and the drivers alone. */
bool ct_gpu_differs(const struct ct_gpu *stored, const struct ct_gpu *gpu, struct ct_error *why);

/* Appends the number of the probe's CPUs to `origin->settings`. */
void ct_origin_note_cpus(struct ct_origin *origin, unsigned cpus);
