#include "cli/summary.h"

#include "base/format.h"
#include "base/warning.h"
#include "cli/json.h"
#include "probe/fit/fit.h"

/* A healthy GPU reaches 80 to 90% of its memory's rate, and 65 to 90% of its link's. */
#define PLAUSIBLE_SHARE 0.5

static bool ranges_differ(const struct ct_ranges *a, const struct ct_ranges *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (a->items[i].from_count != b->items[i].from_count ||
		    a->items[i].up_to_bytes != b->items[i].up_to_bytes ||
		    a->items[i].strategy != b->items[i].strategy)
			return true;
	return a->count != b->count;
}

static struct ct_change compare(const struct ct_entry *old, const struct ct_entry *entry)
{
	struct ct_change change = { .replaced = true, .old_threshold = old->threshold };

	ct_for_each_route(route) {
		ct_for_each_goal(goal) {
			bool differs = false;

			ct_for_each_layer(layer)
				differs |= ranges_differ(&old->ranges[layer][route][goal],
							 &entry->ranges[layer][route][goal]);
			change.tables += differs;
		}
	}
	return change;
}

int ct_fit_into(struct ct_policy *policy, const struct ct_recording *recording,
		struct ct_change *change, struct ct_error *error)
{
	const struct ct_entry *stored = ct_policy_find(policy, &recording->origin.gpu);
	struct ct_entry entry;
	int status = ct_fit(recording, stored, &entry, error);

	if (status)
		return status;
	*change = stored ? compare(stored, &entry) : (struct ct_change){ 0 };
	status = ct_policy_merge(policy, &entry, error);
	ct_entry_free(&entry);
	return status;
}

void ct_summary_warn(const struct ct_entry *entry, const struct ct_recording *recording)
{
	const char *uuid = entry->origin.gpu.uuid;

	ct_for_each_in(strategy, recording->dropped)
		ct_warn("warning: %s: '%s' copied wrongly and is dropped; check the GPU "
			"and its driver",
			uuid, ct_word_name(&ct_strategies, strategy));
	ct_for_each_route(route) {
		double peak = entry->peak_gb_s[route],
		       ceiling = ct_recording_ceiling_gb_s(recording, route);

		if (!ct_route_is_pageable(route) && peak > 0 && peak < PLAUSIBLE_SHARE * ceiling)
			ct_warn("warning: %s: %s peaks at %.0f of the hardware's %.0f GB/s, "
				"which is implausibly low; check %s",
				uuid, ct_word_name(&ct_routes, route), peak, ceiling,
				route == COPYTUNE_ROUTE_D2D ? "the GPU's clocks and other users"
							    : "the PCIe link and the NUMA node");
	}
}

static void print_change(const struct ct_entry *entry, const struct ct_change *change)
{
	printf("  %-13s ", "changed");
	if (!change->replaced) {
		puts("a new entry");
		return;
	}
	if (change->old_threshold != entry->threshold)
		printf("the threshold, from %s%s", ct_threshold_text(change->old_threshold).text,
		       change->tables ? ", and " : "");
	if (change->tables)
		printf("the ranges of %u route and goal pair%s", change->tables,
		       change->tables == 1 ? "" : "s");
	puts(change->tables || change->old_threshold != entry->threshold ? "" : "nothing");
}

void ct_summary_print(const struct ct_entry *entry, const struct ct_recording *recording,
		      const struct ct_change *change)
{
	static const char *const engines[CT_ENGINE_END] = {
		[CT_ENGINE_CE] = "copy engine", [CT_ENGINE_SM] = "SMs"
	};
	const struct ct_gpu *gpu = &entry->origin.gpu;
	const char *note = "";

	if (entry->peak_gb_s[COPYTUNE_ROUTE_D2D] == 0)
		note = ", the default: d2d was not measured";
	else if (!entry->flag_works)
		note = ", the default: the overlap flag changes nothing under this driver";
	printf("%s, CUDA %s, %s\n", *gpu->name ? gpu->name : "GPU", ct_cuda_text(gpu->cuda).text,
	       gpu->uuid);
	printf("  %-13s %s%s\n", "threshold", ct_threshold_text(entry->threshold).text, note);
	for (int engine = 1; engine < CT_ENGINE_END; engine++)
		if (entry->engines[engine].gb_s > 0)
			printf("  %-13s %6.1f GB/s  latency %.1f us\n", engines[engine],
			       entry->engines[engine].gb_s, entry->engines[engine].latency_us);
	ct_for_each_route(route) {
		double peak = entry->peak_gb_s[route],
		       ceiling = ct_recording_ceiling_gb_s(recording, route);

		if (peak == 0)
			continue;
		printf("  %-13s %6.1f GB/s", ct_word_name(&ct_routes, route), peak);
		if (ceiling > 0)
			printf("  %.0f%% of the %s %.0f", 100 * peak / ceiling,
			       route == COPYTUNE_ROUTE_D2D ? "memory's" : "link's", ceiling);
		putchar('\n');
	}
	print_change(entry, change);
}

void ct_summary_json(const struct ct_entry *entry, const struct ct_recording *recording,
		     const struct ct_change *change)
{
	ct_json_size("threshold_bytes", entry->threshold);
	ct_json_bool("flag_works", entry->flag_works);
	ct_json_begin_object("engines");
	for (int engine = 1; engine < CT_ENGINE_END; engine++) {
		ct_json_begin_object(ct_word_name(&ct_engines, engine));
		ct_json_number("latency_us", ct_known(entry->engines[engine].latency_us));
		ct_json_number("gb_s", ct_known(entry->engines[engine].gb_s));
		ct_json_end_object();
	}
	ct_json_end_object();
	ct_json_begin_object("peak_gb_s");
	ct_for_each_route(route)
		ct_json_number(ct_word_name(&ct_routes, route), ct_known(entry->peak_gb_s[route]));
	ct_json_end_object();
	if (!recording || !change)
		return;

	ct_json_number("memory_ceiling_gb_s", ct_known(recording->memory_ceiling_gb_s));
	ct_json_number("link_ceiling_gb_s", ct_known(recording->link_ceiling_gb_s));
	ct_json_begin_array("dropped");
	ct_for_each_in(strategy, recording->dropped)
		ct_json_string(NULL, ct_word_name(&ct_strategies, strategy));
	ct_json_end_array();
	if (change->replaced)
		ct_json_size("previous_threshold_bytes", change->old_threshold);
	else
		ct_json_string("previous_threshold_bytes", NULL);
	ct_json_bool("ranges_changed", !change->replaced || change->tables);
}
