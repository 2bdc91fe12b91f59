/* SPDX-License-Identifier: Apache-2.0 */
/* A host's GPUs and their faults, as every command names and prints them. */
#pragma once

#include "cli/phrase.h"
#include "policy/store/health.h"

/* Everywhere here, `ordinal` is -1 for a GPU that is known only from its entry. */

/* "GPU 5 (0000:41:00.0)" or "GPU 0000:41:00.0". The UUID stands in for an unknown address. */
struct ct_phrase ct_gpu_label(int ordinal, const struct ct_gpu *gpu);

/* Whether `name` is the GPU's ordinal, PCI address or UUID. */
bool ct_gpu_is_named(const char *name, int ordinal, const struct ct_gpu *gpu);

/* A line for each GPU. `entry` may be NULL. The gravest fault, if any, replaces `state`. */
void ct_gpu_table_header(void);
void ct_gpu_table_row(int ordinal, const struct ct_gpu *gpu, const struct ct_entry *entry,
		      size_t threshold, const struct ct_health *health, const char *state);

/* Prints a line for each fault, after the GPU's label. */
void ct_faults_print(int ordinal, const struct ct_gpu *gpu, const struct ct_health *health);

/* Adds `unwell` and `faults` to the open JSON object. `entry` is the one that was judged. */
void ct_faults_json(const struct ct_entry *entry, const struct ct_health *health);

/* Adds `missing`, the list of this host's GPUs that have vanished, to the open JSON object. */
void ct_missing_json(const struct ct_policy *policy);
