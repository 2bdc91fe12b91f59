/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a GPU copies as fast as it should, by its entry. Not part of the shared library. */
#pragma once

#include "policy/policy.h"

/* The routes whose peak bandwidth is too low and not accepted, as bits. `entry` may be NULL. */
unsigned ct_health_unwell_routes(const struct ct_entry *entry);

/* The highest peak that the GPU has had. An entry may lack `best_gb_s`. */
static inline double ct_best_gb_s(const struct ct_entry *entry, int route)
{
	return CT_MAX(entry->best_gb_s[route], entry->peak_gb_s[route]);
}

/* What is wrong on an unwell route, and what to look at. */
struct ct_error ct_health_complaint(const struct ct_entry *entry, int route);

/* Copies the best and the accepted peaks from the GPU's stored entries into a new entry. */
void ct_health_inherit(struct ct_entry *entry, const struct ct_policy *policy);

/* Accepts the low peaks until they drop further. Returns their routes, as bits. */
unsigned ct_health_accept(struct ct_entry *entry);
