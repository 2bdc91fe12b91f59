/* SPDX-License-Identifier: Apache-2.0 */
/* The one judgement of a GPU's health. Not part of the shared library. */
#pragma once

#include "policy/policy.h"

/* The gravest first. */
enum ct_fault_kind {
	CT_FAULT_MISSING,
	CT_FAULT_WRONG_BYTES,
	CT_FAULT_NARROW_LINK,
	CT_FAULT_SLOW,
	CT_FAULT_END,
};

struct ct_fault {
	enum ct_fault_kind kind;
	int route;            /* that is slow, or 0 */
	struct ct_error text; /* what is wrong, and what to look at; it does not name the GPU */
};

struct ct_health {
	struct ct_fault faults[CT_FAULT_END + CT_ROUTE_END];
	size_t count;
	unsigned slow_routes; /* as bits; one that a narrow link explains has no fault of its own */
};

/* `entry` is the GPU's own, or NULL. `now` is the GPU's present state, or NULL if unknown. */
struct ct_health ct_health_judge(const struct ct_entry *entry, const struct ct_gpu *now);

const char *ct_fault_name(enum ct_fault_kind kind);

/* The routes whose peak bandwidth is too low and not accepted, as bits. `entry` may be NULL. */
unsigned ct_health_unwell_routes(const struct ct_entry *entry);

/* What is wrong on an unwell route, and what to look at. */
struct ct_error ct_health_complaint(const struct ct_entry *entry, int route);

/* The highest peak that the GPU has had. An entry may lack `best_gb_s`. */
static inline double ct_best_gb_s(const struct ct_entry *entry, int route)
{
	return CT_MAX(entry->best_gb_s[route], entry->peak_gb_s[route]);
}

/* The most lanes that the link has had, unless fewer were accepted later; 0 if unknown. */
static inline size_t ct_expected_lanes(const struct ct_entry *entry)
{
	return entry->expected_link_width ? entry->expected_link_width : entry->origin.link_width;
}

/* Whether a narrow link has been accepted, and has lost no more lanes since. */
static inline bool ct_link_is_accepted(const struct ct_entry *entry)
{
	return entry->expected_link_width && entry->expected_link_width <= entry->origin.link_width;
}

/* The lanes that the link has when it is in use, or 0. `now` may be NULL. */
size_t ct_health_lanes(const struct ct_entry *entry, const struct ct_gpu *now);

/* Whether a probe might confirm a fault or find it repaired. If so, `why` says which. */
bool ct_health_needs_probe(const struct ct_entry *entry, const struct ct_gpu *now,
			   uint64_t interval_us, struct ct_error *why);

/* Gives a new entry what the GPU's stored entries know of its past. */
void ct_health_inherit(struct ct_entry *entry, const struct ct_policy *policy);

/* Accepts a narrow link and low peaks, until they get worse. `now` may be NULL. */
void ct_health_accept(struct ct_entry *entry, const struct ct_gpu *now);
