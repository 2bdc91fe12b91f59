/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/fit/renew.h"

#include <string.h>

#include "base/format.h"
#include "probe/fit/fit.h"

/* On a shared host a link's rate drifts by a sixth, and what the CPU has a share in by a third. */
#define STEADY_RATIO 1.2
#define DRIFTING_RATIO 1.5

/* The threshold follows the difference of two latencies, so it drifts further than either. */
#define THRESHOLD_RATIO 2

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

bool ct_recording_is_check(const struct ct_recording *recording)
{
	return starts_with(recording->origin.method, CT_CHECK_METHOD);
}

/* A check cannot find what another release, CPU or setting would have measured in addition. */
static bool is_alike(const struct ct_entry *entry, const struct ct_origin *origin)
{
	const struct ct_origin *stored = &entry->origin;

	return !entry->dropped && ct_entry_has_host_threads(entry) &&
	       starts_with(stored->method, PACKAGE_STRING " ") &&
	       stored->gpu.cuda == origin->gpu.cuda &&
	       strcmp(stored->gpu.name, origin->gpu.name) == 0 &&
	       strcmp(stored->gpu.cpu, origin->gpu.cpu) == 0 &&
	       strcmp(stored->settings, origin->settings) == 0;
}

const struct ct_entry *ct_find_basis(const struct ct_policy *policy, const struct ct_origin *origin)
{
	const struct ct_entry *own = ct_policy_find(policy, &origin->gpu);

	if (own && is_alike(own, origin))
		return own;
	for (size_t i = 0; i < policy->entry_count; i++)
		if (is_alike(&policy->entries[i], origin) &&
		    strcmp(policy->entries[i].origin.host, origin->host) == 0)
			return &policy->entries[i];
	return NULL;
}

bool ct_figures_differ(const struct ct_entry *figures, const struct ct_entry *basis,
		       struct ct_error *why)
{
	*why->message = '\0';
	for (int engine = 1; engine < CT_ENGINE_END; engine++)
		if (ct_is_apart(figures->engines[engine].latency_us,
				basis->engines[engine].latency_us, DRIFTING_RATIO) ||
		    ct_is_apart(figures->engines[engine].gb_s, basis->engines[engine].gb_s,
				STEADY_RATIO))
			ct_error_set(why, "the engine '%s' has another speed",
				     ct_word_name(&ct_engines, engine));
	if (ct_is_apart((double)figures->threshold, (double)basis->threshold, THRESHOLD_RATIO))
		ct_error_set(why, "the threshold has moved from %s",
			     ct_threshold_text(basis->threshold).text);
	ct_for_each_route(route)
		if (ct_is_apart(figures->peak_gb_s[route], basis->peak_gb_s[route],
				ct_route_is_pageable(route) ? DRIFTING_RATIO : STEADY_RATIO))
			ct_error_set(why, "%s peaks at %.0f GB/s, not %.0f",
				     ct_word_name(&ct_routes, route), figures->peak_gb_s[route],
				     basis->peak_gb_s[route]);
	if (figures->flag_works != basis->flag_works)
		ct_error_set(why, "the flag has %s to pick the engine",
			     figures->flag_works ? "begun" : "ceased");
	if (figures->dropped)
		ct_error_set(why, "a strategy copies wrongly");
	return *why->message;
}

static bool copy_ranges(struct ct_ranges *copy, const struct ct_ranges *ranges)
{
	*copy = (struct ct_ranges){ 0 };
	for (size_t i = 0; i < ranges->count; i++) {
		const struct ct_range *range = &ranges->items[i];

		if (!ct_ranges_append(copy, range->from_count, range->up_to_bytes, range->strategy))
			return false;
	}
	return true;
}

/* False when out of memory. Free `copy` either way. */
static bool copy_entry(struct ct_entry *copy, const struct ct_entry *entry)
{
	bool copied = true;

	*copy = *entry;
	ct_for_each_layer(layer)
		ct_for_each_route(route)
			ct_for_each_goal(goal)
				copied &= copy_ranges(&copy->ranges[layer][route][goal],
						      &entry->ranges[layer][route][goal]);
	return copied;
}

int ct_fit_renewed(const struct ct_recording *recording, const struct ct_entry *basis,
		   struct ct_entry *entry, struct ct_error *error)
{
	struct ct_entry figures;
	int status = ct_fit_figures(recording, basis, &figures, error);

	if (status)
		return status;
	if (!copy_entry(entry, basis)) {
		ct_entry_free(entry);
		return ct_fail_memory(error);
	}
	entry->origin = figures.origin;
	entry->retired_s = 0;
	memcpy(entry->engines, figures.engines, sizeof(entry->engines));
	memcpy(entry->peak_gb_s, figures.peak_gb_s, sizeof(entry->peak_gb_s));
	return 0;
}
