/* SPDX-License-Identifier: Apache-2.0 */
/* What differs between two entries or two policies, in a person's terms. */
#pragma once

#include "policy/policy.h"

enum ct_change_topic {
	CT_CHANGED_THRESHOLD = 1,
	CT_CHANGED_RANGES,
	CT_CHANGED_PEAKS,
	CT_CHANGED_ENGINES,
	CT_CHANGED_TIMES,
	CT_CHANGED_STAGING,
	CT_CHANGED_HOST_THREADS,
	CT_CHANGED_STRATEGIES,
	CT_CHANGED_PLATFORM,
	CT_CHANGED_SETTINGS,
	CT_CHANGED_HEALTH,
};

/* It reads "what: now, was before". */
struct ct_change {
	enum ct_change_topic topic;
	int route, goal; /* or 0 */
	char what[160], before[CT_MAX_STEPS * 32], now[CT_MAX_STEPS * 32];
};

/* Starts zeroed. Free `items`. */
struct ct_changes {
	struct ct_change *items;
	size_t count;
	bool failed; /* for want of memory */
};

/* Adds a change unless the two texts are the same, and returns it or NULL. */
CT_PRINTF(5, 6)
struct ct_change *ct_changes_add(struct ct_changes *changes, enum ct_change_topic topic,
				 const char *before, const char *now, const char *what, ...);

/* Measured figures count only where they differ by more than their noise. */
void ct_compare_entries(const struct ct_entry *before, const struct ct_entry *now,
			struct ct_changes *changes);
void ct_compare_ranges(const struct ct_entry *before, const struct ct_entry *now,
		       struct ct_changes *changes);

/* What people have set, for whole policies. */
void ct_compare_settings(const struct ct_policy *before, const struct ct_policy *now,
			 struct ct_changes *changes);

/* On how many pairs of a route and a goal the ranges differ. */
unsigned ct_changed_tables(const struct ct_changes *changes);

/* A line that sums them up, then a line for each of the first `most`. */
void ct_changes_print(const struct ct_changes *changes, size_t most);

/* Sums up many entries. Changes to ranges, times and threads are counted, not listed. */
void ct_changes_sum_up(const struct ct_changes *changes);

/* Adds the array `changes` to the open JSON object. */
void ct_changes_json(const struct ct_changes *changes);

#define CT_STATUS_DIFFERENT 1

/* Prints all that differs between two whole policies, once in a process. Returns the status. */
int ct_diff_print(const struct ct_policy *before, const struct ct_policy *now, bool json,
		  struct ct_error *error);
