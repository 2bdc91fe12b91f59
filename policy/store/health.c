/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/health.h"

#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/format.h"
#include "base/quantity.h"

/* A peak is low at or below this share of the best peak, or of an accepted one. */
#define FALLEN_SHARE 0.75

/* Healthy hosts' pageable peaks vary with the load on their CPUs, from 30 to 47 GB/s on H200s. */
#define FALLEN_PAGEABLE_SHARE 0.5

/* A healthy GPU reaches 80 to 90% of its memory's rate, and 65 to 90% of its link's. */
#define PLAUSIBLE_SHARE 0.5

/* The CPU, not the link, limits a pageable route. */
static bool is_implausible(const struct ct_entry *entry, int route)
{
	return !ct_route_is_pageable(route) &&
	       entry->peak_gb_s[route] < PLAUSIBLE_SHARE * ct_ceiling_gb_s(&entry->origin, route);
}

static bool has_fallen(const struct ct_entry *entry, int route, double from_gb_s)
{
	double share = ct_route_is_pageable(route) ? FALLEN_PAGEABLE_SHARE : FALLEN_SHARE;

	return entry->peak_gb_s[route] <= share * from_gb_s;
}

static bool is_low(const struct ct_entry *entry, int route)
{
	return entry->peak_gb_s[route] > 0 &&
	       (is_implausible(entry, route) || has_fallen(entry, route, entry->best_gb_s[route]));
}

static unsigned unaccepted_low_routes(const struct ct_entry *entry)
{
	unsigned routes = 0;

	ct_for_each_route(route) {
		double accepted_gb_s = entry->accepted_gb_s[route];

		if (is_low(entry, route) &&
		    (accepted_gb_s == 0 || has_fallen(entry, route, accepted_gb_s)))
			routes |= 1U << route;
	}
	return routes;
}

unsigned ct_health_unwell_routes(const struct ct_entry *entry)
{
	unsigned routes = entry ? unaccepted_low_routes(entry) : 0;

	/* Other jobs can slow a pageable route for one probe, so it must be low in two. */
	ct_for_each_route_in(route, routes & CT_ON_PAGEABLE)
		if (entry->previous_gb_s[route] == 0)
			routes &= ~(1U << route);
	return routes;
}

struct ct_error ct_health_complaint(const struct ct_entry *entry, int route)
{
	const struct ct_origin *origin = &entry->origin;
	char ceiling[96] = " GB/s", fall[96] = "",
	     suspects[128] = "the PCIe link and the NUMA node";
	struct ct_error complaint;

	if (is_implausible(entry, route))
		snprintf(ceiling, sizeof(ceiling),
			 " of the hardware's %.0f GB/s, which is implausibly low",
			 ct_ceiling_gb_s(origin, route));
	if (has_fallen(entry, route, entry->best_gb_s[route]))
		snprintf(fall, sizeof(fall), ", down from its best of %.0f",
			 entry->best_gb_s[route]);
	if (route == COPYTUNE_ROUTE_D2D)
		snprintf(suspects, sizeof(suspects), "the GPU's clocks and other users");
	else if (ct_route_is_pageable(route))
		snprintf(suspects, sizeof(suspects), "the PCIe link, and the load on the CPUs");
	else if (origin->link_generation && origin->link_width)
		snprintf(suspects, sizeof(suspects),
			 "the PCIe link and the NUMA node (the link ran at generation %zu, x%zu)",
			 origin->link_generation, origin->link_width);
	ct_error_set(&complaint, "%s peaks at %.0f%s%s; check %s", ct_word_name(&ct_routes, route),
		     entry->peak_gb_s[route], ceiling, fall, suspects);
	return complaint;
}

size_t ct_health_lanes(const struct ct_entry *entry, const struct ct_gpu *now)
{
	size_t measured = entry->origin.link_width;

	if (!now || !now->lanes_now)
		return measured;
	return now->is_awake ? now->lanes_now : CT_MAX(now->lanes_now, measured);
}

static bool is_narrow(const struct ct_entry *entry, size_t lanes)
{
	return lanes && lanes < ct_expected_lanes(entry);
}

const char *ct_fault_name(enum ct_fault_kind kind)
{
	static const char *const names[CT_FAULT_END] = {
		[CT_FAULT_MISSING] = "missing",
		[CT_FAULT_WRONG_BYTES] = "wrong bytes",
		[CT_FAULT_NARROW_LINK] = "narrow link",
		[CT_FAULT_SLOW] = "slow",
	};

	return names[kind];
}

static struct ct_error *add_fault(struct ct_health *health, enum ct_fault_kind kind, int route)
{
	struct ct_fault *fault = &health->faults[health->count++];

	*fault = (struct ct_fault){ .kind = kind, .route = route };
	return &fault->text;
}

static void describe_wrong_bytes(unsigned dropped, struct ct_error *text)
{
	const char *separator = "";

	ct_error_set(text, " copied wrong bytes; check the GPU's memory and its driver");
	ct_for_each_in(strategy, dropped) {
		ct_error_prefix(text, "'%s'%s", ct_word_name(&ct_strategies, strategy), separator);
		separator = ", ";
	}
}

struct ct_health ct_health_judge(const struct ct_entry *entry, const struct ct_gpu *now)
{
	struct ct_health health = { 0 };
	unsigned unexplained = CT_ON_ANY;
	size_t lanes;

	if (entry && !now && entry->missing_s)
		ct_error_set(add_fault(&health, CT_FAULT_MISSING, 0),
			     "it has vanished, as was first seen on %.10s; look for Xid errors in "
			     "the kernel log",
			     ct_time_text(entry->missing_s).text);
	if (!entry || (!now && (entry->missing_s || entry->retired_s)))
		return health;
	if (entry->dropped)
		describe_wrong_bytes(entry->dropped, add_fault(&health, CT_FAULT_WRONG_BYTES, 0));
	lanes = ct_health_lanes(entry, now);
	if (is_narrow(entry, lanes)) {
		ct_error_set(
			add_fault(&health, CT_FAULT_NARROW_LINK, 0),
			"the PCIe link has %zu of its %zu lanes; check the card's seating, its "
			"riser and its cables",
			lanes, ct_expected_lanes(entry));
		unexplained = CT_ON(D2D);
	}
	health.slow_routes = ct_health_unwell_routes(entry);
	ct_for_each_route_in(route, health.slow_routes & unexplained)
		*add_fault(&health, CT_FAULT_SLOW, route) = ct_health_complaint(entry, route);
	return health;
}

bool ct_health_needs_probe(const struct ct_entry *entry, const struct ct_gpu *now,
			   uint64_t interval_us, struct ct_error *why)
{
	double age_us = (double)(time(NULL) - entry->origin.time_s) * CT_SECOND;
	size_t measured = entry->origin.link_width;

	/* Only traffic shows whether an idle GPU's lanes come back. Once in a boot is enough. */
	if (measured && now->lanes_now && now->lanes_now != measured &&
	    (now->is_awake || age_us > ct_clock_us(CLOCK_BOOTTIME)))
		ct_error_set(why, "the link differs: measured with %zu lanes, now %u", measured,
			     now->lanes_now);
	else if (age_us >= (double)interval_us &&
		 (ct_health_judge(entry, now).count || unaccepted_low_routes(entry)))
		ct_error_set(why, "it was unwell, and may have recovered");
	else
		return false;
	return true;
}

/* Called with the GPU's latest stored entry. */
static void inherit_latest(struct ct_entry *entry, const struct ct_entry *latest)
{
	size_t lanes = ct_expected_lanes(latest);

	/* An acceptance ends when the peak recovers, so that the next drop is reported. */
	ct_for_each_route(route) {
		if (!is_low(entry, route))
			continue;
		entry->accepted_gb_s[route] = latest->accepted_gb_s[route];
		if (ct_route_is_pageable(route) && is_low(latest, route))
			entry->previous_gb_s[route] = latest->peak_gb_s[route];
	}
	if (lanes > entry->origin.link_width ||
	    (lanes == entry->origin.link_width && ct_link_is_accepted(latest)))
		entry->expected_link_width = lanes;
}

void ct_health_inherit(struct ct_entry *entry, const struct ct_policy *policy)
{
	const struct ct_entry *latest = NULL;

	/* The entry may have begun as a copy of another GPU's. */
	entry->missing_s = 0;
	entry->expected_link_width = 0;
	ct_for_each_route(route) {
		entry->best_gb_s[route] = entry->peak_gb_s[route];
		entry->accepted_gb_s[route] = entry->previous_gb_s[route] = 0;
	}
	for (size_t i = 0; i < policy->entry_count; i++) {
		const struct ct_entry *past = &policy->entries[i];

		if (ct_uuid_compare(past->origin.gpu.uuid, entry->origin.gpu.uuid) != 0)
			continue;
		ct_for_each_route(route)
			entry->best_gb_s[route] =
				CT_MAX(entry->best_gb_s[route], ct_best_gb_s(past, route));
		if (!latest || past->origin.time_s > latest->origin.time_s ||
		    (past->origin.time_s == latest->origin.time_s &&
		     past->origin.gpu.cuda == entry->origin.gpu.cuda))
			latest = past;
	}
	if (latest)
		inherit_latest(entry, latest);
}

void ct_health_accept(struct ct_entry *entry, const struct ct_gpu *now)
{
	size_t lanes = ct_health_lanes(entry, now), measured = entry->origin.link_width;

	ct_for_each_route_in(route, ct_health_unwell_routes(entry))
		entry->accepted_gb_s[route] = entry->peak_gb_s[route];
	if (!is_narrow(entry, lanes))
		return;
	entry->expected_link_width = lanes;
	/* The next probe must not report the same link again, as slow routes. */
	ct_for_each_route_in(route, CT_ON_PINNED | CT_ON_PAGEABLE) {
		if (lanes < measured)
			entry->accepted_gb_s[route] =
				entry->peak_gb_s[route] * (double)lanes / (double)measured;
		else if (is_low(entry, route))
			entry->accepted_gb_s[route] = entry->peak_gb_s[route];
	}
}
