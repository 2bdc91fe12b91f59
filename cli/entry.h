/* SPDX-License-Identifier: Apache-2.0 */
/* What `probe` and `fit` do with a recording, and say about it. */
#pragma once

#include <math.h>

#include "cli/diff/changes.h"
#include "policy/store/store.h"
#include "probe/samples/samples.h"

/* How a new entry differs from the one that it replaced. Free `changes.items`. */
struct ct_entry_update {
	bool replaced;
	size_t old_threshold;
	struct ct_changes changes;
	struct ct_gpu basis; /* whose entry was checked and taken over; else it has no UUID */
};

/* In an entry, 0 stands for a figure that is not known. */
static inline double ct_known(double figure)
{
	return figure > 0 ? figure : NAN;
}

/*
 * Fits a recording, and merges the entry into the store's policy. `basis` is the entry that a short
 * check used, or NULL after a full probe.
 */
int ct_fit_into(struct ct_store *store, const struct ct_recording *recording,
		const struct ct_entry *basis, struct ct_entry_update *update,
		struct ct_error *error);

/* Warns on standard error of the faults that ct_health_judge() finds. `ordinal` may be -1. */
void ct_entry_warn(int ordinal, const struct ct_entry *entry, const struct ct_gpu *now);

void ct_entry_print(const struct ct_entry *entry, const struct ct_entry_update *update);

/* Adds members to the open JSON object. `update` is NULL for a stored entry. */
void ct_entry_json(const struct ct_entry *entry, const struct ct_entry_update *update);
