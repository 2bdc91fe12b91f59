/* What `probe` and `fit` do with a recording, and say about it. */
#pragma once

#include <math.h>

#include "policy/store/store.h"
#include "probe/samples/samples.h"

/* How a new entry differs from the one that it replaced. */
struct ct_change {
	bool replaced;
	size_t old_threshold;
	unsigned tables; /* how many tables of ranges differ */
};

/* In an entry, 0 stands for a figure that is not known. */
static inline double ct_known(double figure)
{
	return figure > 0 ? figure : NAN;
}

/* Fits a recording, and merges the entry into the policy. */
int ct_fit_into(struct ct_policy *policy, const struct ct_recording *recording,
		struct ct_change *change, struct ct_error *error);

/* Warns on standard error of dropped strategies and implausible rates. */
void ct_summary_warn(const struct ct_entry *entry, const struct ct_recording *recording);

void ct_summary_print(const struct ct_entry *entry, const struct ct_recording *recording,
		      const struct ct_change *change);

/* Adds members to the open JSON object. `recording` and `change` are NULL for a stored entry. */
void ct_summary_json(const struct ct_entry *entry, const struct ct_recording *recording,
		     const struct ct_change *change);
