/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/entry.h"

#include "base/format.h"
#include "base/warning.h"
#include "cli/gpu_table.h"
#include "cli/json.h"
#include "cli/phrase.h"
#include "policy/store/health.h"
#include "policy/store/retire.h"
#include "probe/fit/fit.h"
#include "probe/fit/renew.h"

#define MOST_CHANGES_LISTED 8

static unsigned measured_routes(const struct ct_recording *recording)
{
	unsigned routes = 0;

	for (size_t i = 0; i < recording->count; i++)
		routes |= 1U << recording->samples[i].route;
	return routes;
}

int ct_fit_into(struct ct_store *store, const struct ct_recording *recording,
		const struct ct_entry *basis, struct ct_entry_update *update,
		struct ct_error *error)
{
	const struct ct_entry *stored = ct_policy_find(&store->policy, &recording->origin.gpu);
	struct ct_entry entry;
	int status = basis ? ct_fit_renewed(recording, basis, &entry, error)
			   : ct_fit(recording, stored, &entry, error);

	*update = (struct ct_entry_update){ .replaced = stored,
					    .old_threshold = stored ? stored->threshold : 0 };
	if (status)
		return status;
	if (basis)
		update->basis = basis->origin.gpu;
	ct_health_inherit(&entry, &store->policy);
	/* A low peak that was only kept has not been seen a second time. */
	ct_for_each_route_in(route, stored ? ~measured_routes(recording) : 0)
		entry.previous_gb_s[route] = stored->previous_gb_s[route];
	if (stored)
		ct_compare_entries(stored, &entry, &update->changes);
	store->is_measured = true;
	store->is_changed |= !stored || update->changes.count;
	status = update->changes.failed ? ct_fail_memory(error)
					: ct_policy_merge(&store->policy, &entry, error);
	ct_entry_free(&entry);
	ct_policy_retire_superseded(&store->policy, recording->origin.gpu.uuid);
	return status;
}

void ct_entry_warn(int ordinal, const struct ct_entry *entry, const struct ct_gpu *now)
{
	const struct ct_health health = ct_health_judge(entry, now);

	for (size_t i = 0; i < health.count; i++)
		ct_warn("warning: %s: %s",
			ct_gpu_label(ordinal, now ? now : &entry->origin.gpu).text,
			health.faults[i].text.message);
}

void ct_entry_print(const struct ct_entry *entry, const struct ct_entry_update *update)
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
	puts(ct_gpu_phrase(gpu).text);
	printf("  %-13s %s%s\n", "threshold", ct_threshold_text(entry->threshold).text, note);
	for (int engine = 1; engine < CT_ENGINE_END; engine++)
		if (entry->engines[engine].gb_s > 0)
			printf("  %-13s %6.1f GB/s  latency %.1f us\n", engines[engine],
			       entry->engines[engine].gb_s, entry->engines[engine].latency_us);
	ct_for_each_route(route) {
		double peak = entry->peak_gb_s[route],
		       ceiling = ct_ceiling_gb_s(&entry->origin, route);

		if (peak == 0)
			continue;
		printf("  %-13s %6.1f GB/s", ct_word_name(&ct_routes, route), peak);
		if (ceiling > 0)
			printf("  %.0f%% of the %s %.0f", 100 * peak / ceiling,
			       route == COPYTUNE_ROUTE_D2D ? "memory's" : "link's", ceiling);
		putchar('\n');
	}
	ct_for_each_route_in(route, ct_health_unwell_routes(entry))
		printf("  %-13s %s\n", "unwell", ct_health_complaint(entry, route).message);
	if (*update->basis.uuid)
		printf("  %-13s the choices of %s hold; --full measures them afresh\n", "checked",
		       ct_uuid_compare(update->basis.uuid, gpu->uuid) == 0
			       ? "its entry"
			       : ct_gpu_label(-1, &update->basis).text);
	if (update->replaced)
		ct_changes_print(&update->changes, MOST_CHANGES_LISTED);
	else
		printf("  %-13s a new entry\n", "changed");
}

static void json_by_route(const char *key, const double gb_s[CT_ROUTE_END])
{
	ct_json_begin_object(key);
	ct_for_each_route(route)
		ct_json_number(ct_word_name(&ct_routes, route), ct_known(gb_s[route]));
	ct_json_end_object();
}

void ct_entry_json(const struct ct_entry *entry, const struct ct_entry_update *update)
{
	const struct ct_origin *origin = &entry->origin;
	double best_gb_s[CT_ROUTE_END];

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
	ct_for_each_route(route)
		best_gb_s[route] = ct_best_gb_s(entry, route);
	json_by_route("peak_gb_s", entry->peak_gb_s);
	json_by_route("best_gb_s", best_gb_s);
	json_by_route("accepted_gb_s", entry->accepted_gb_s);
	ct_json_string("host", origin->host);
	ct_json_number("memory_ceiling_gb_s", ct_known(origin->memory_ceiling_gb_s));
	ct_json_number("link_ceiling_gb_s", ct_known(origin->link_ceiling_gb_s));
	ct_json_number("link_generation", ct_known((double)origin->link_generation));
	ct_json_number("link_width", ct_known((double)origin->link_width));
	ct_json_begin_array("dropped");
	ct_for_each_in(strategy, entry->dropped)
		ct_json_string(NULL, ct_word_name(&ct_strategies, strategy));
	ct_json_end_array();
	if (!update)
		return;

	if (update->replaced)
		ct_json_size("previous_threshold_bytes", update->old_threshold);
	else
		ct_json_string("previous_threshold_bytes", NULL);
	ct_json_bool("ranges_changed", !update->replaced || ct_changed_tables(&update->changes));
	ct_changes_json(&update->changes);
	ct_json_string("basis", update->basis.uuid);
}
