/* SPDX-License-Identifier: Apache-2.0 */
/* What a probe had no time to measure stays as it was in the stored entry. */
#include <string.h>

#include "base/text.h"
#include "probe/fit/fit.h"

/* A sweep that reaches batches this long on a route has enough to choose for any count. */
#define LONG_BATCH_COUNT 128

/* The routes that the probe set out to measure. There are none if the samples do not say. */
static unsigned wanted_routes(const struct ct_origin *origin)
{
	const char *list = ct_name_skip(origin->settings, "routes=");
	char name[32];
	unsigned routes = 0;

	while (list != origin->settings && *list && ct_text_take(&list, "+ ", name, sizeof(name)))
		ct_for_each_route(route)
			if (ct_name_is(name, "all") ||
			    ct_name_is(name, ct_word_name(&ct_routes, route)))
				routes |= 1U << route;
	return routes;
}

static bool keep_route(struct ct_grid grid, int route, const struct ct_entry *stored,
		       struct ct_entry *entry)
{
	struct ct_grid cells = ct_grid_route(grid, route);
	size_t longest_count = cells.count ? cells.cells[cells.count - 1].count : 0;

	if (longest_count >= LONG_BATCH_COUNT || stored->peak_gb_s[route] == 0)
		return true;
	if (longest_count == 0) {
		entry->peak_gb_s[route] = stored->peak_gb_s[route];
		entry->staging[route] = stored->staging[route];
	}
	for (int form = 0; form < CT_TIMED_FORM_END; form++)
		memcpy(entry->times[form][route], stored->times[form][route],
		       sizeof(entry->times[form][route]));
	entry->timed |= stored->timed;
	return ct_keep_rows(route, longest_count + 1, stored, entry);
}

bool ct_keep_unmeasured(struct ct_grid grid, const struct ct_entry *stored, struct ct_entry *entry)
{
	unsigned routes = wanted_routes(&entry->origin);
	bool kept = true;

	if (!routes)
		return true;
	ct_for_each_route_in(route, routes)
		kept &= keep_route(grid, route, stored, entry);
	for (int task = 1; task < CT_HOST_TASK_END; task++)
		if (!entry->host_threads[task].step_count)
			entry->host_threads[task] = stored->host_threads[task];
	if (!*entry->plain_gb_s)
		memcpy(entry->plain_gb_s, stored->plain_gb_s, sizeof(entry->plain_gb_s));
	return kept;
}
