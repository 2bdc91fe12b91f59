/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/health.h"

#include <stdio.h>

/* A peak is low at or below this share of the best peak, or of an accepted one. */
#define FALLEN_SHARE 0.75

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
	return entry->peak_gb_s[route] <= FALLEN_SHARE * from_gb_s;
}

static bool is_low(const struct ct_entry *entry, int route)
{
	return is_implausible(entry, route) || has_fallen(entry, route, entry->best_gb_s[route]);
}

unsigned ct_health_unwell_routes(const struct ct_entry *entry)
{
	unsigned routes = 0;

	for (int route = 1; entry && route < CT_ROUTE_END; route++) {
		double accepted_gb_s = entry->accepted_gb_s[route];

		if (entry->peak_gb_s[route] > 0 && is_low(entry, route) &&
		    (accepted_gb_s == 0 || has_fallen(entry, route, accepted_gb_s)))
			routes |= 1U << route;
	}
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

void ct_health_inherit(struct ct_entry *entry, const struct ct_policy *policy)
{
	const struct ct_entry *latest = NULL;

	ct_for_each_route(route)
		entry->best_gb_s[route] = entry->peak_gb_s[route];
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
	/* An acceptance ends when the peak recovers, so that the next drop is reported. */
	ct_for_each_route(route)
		entry->accepted_gb_s[route] =
			latest && is_low(entry, route) ? latest->accepted_gb_s[route] : 0;
}

unsigned ct_health_accept(struct ct_entry *entry)
{
	unsigned routes = ct_health_unwell_routes(entry);

	ct_for_each_route_in(route, routes)
		entry->accepted_gb_s[route] = entry->peak_gb_s[route];
	return routes;
}
