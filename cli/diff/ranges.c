/* SPDX-License-Identifier: Apache-2.0 */
/* The batches for which two entries pick differently, as rectangles of counts and sizes. */
#include <stdio.h>

#include "base/array.h"
#include "cli/choices.h"
#include "cli/diff/changes.h"
#include "cli/phrase.h"

struct region {
	size_t from_count, next_count; /* 0: no end */
	size_t above_bytes, up_to_bytes;
	int before, now;
	const char *clients;
};

/* Those of one route and goal. */
struct regions {
	struct region *items;
	size_t count;
	bool failed; /* for want of memory */
};

static bool has_same_sizes_and_picks(const struct region *a, const struct region *b)
{
	return a->above_bytes == b->above_bytes && a->up_to_bytes == b->up_to_bytes &&
	       a->before == b->before && a->now == b->now;
}

/* Merges `region` with one that ends where it starts. Skips it if an earlier one covers it. */
static void add(struct regions *regions, struct region region)
{
	struct region *items;

	for (size_t i = 0; i < regions->count; i++) {
		struct region *other = &regions->items[i];

		if (!has_same_sizes_and_picks(other, &region))
			continue;
		if (other->clients == region.clients && other->next_count == region.from_count) {
			other->next_count = region.next_count;
			return;
		}
		if (other->from_count <= region.from_count &&
		    other->next_count - 1 >= region.next_count - 1)
			return;
	}
	items = ct_array_grow(regions->items, regions->count, sizeof(*items));
	regions->failed |= !items;
	if (!items)
		return;
	regions->items = items;
	items[regions->count++] = region;
}

static void compare_row(const struct ct_line *before, const struct ct_line *now,
			struct region region, struct regions *regions)
{
	struct ct_size_range old = { 0 }, new = { 0 };

	while (region.up_to_bytes < SIZE_MAX) {
		region.above_bytes = region.up_to_bytes;
		if (old.up_to_bytes == region.above_bytes)
			ct_line_next_range(before, &old);
		if (new.up_to_bytes == region.above_bytes)
			ct_line_next_range(now, &new);
		region.up_to_bytes = CT_MIN(old.up_to_bytes, new.up_to_bytes);
		region.before = old.strategy;
		region.now = new.strategy;
		if (old.strategy != new.strategy)
			add(regions, region);
	}
}

static void compare_rows(struct ct_line before, struct ct_line now, const char *clients,
			 struct regions *regions)
{
	while (now.count) {
		/* Less one, "no end" is the greatest. */
		size_t old_last = ct_line_next_count(&before) - 1,
		       new_last = ct_line_next_count(&now) - 1;
		size_t next_count = CT_MIN(old_last, new_last) + 1;

		compare_row(&before, &now,
			    (struct region){ .from_count = now.count,
					     .next_count = next_count,
					     .clients = clients },
			    regions);
		before.count = now.count = next_count;
	}
}

static void describe(const struct region *region, int route, int goal, struct ct_changes *changes)
{
	struct ct_change *change;
	char counts[64];

	if (region->next_count == region->from_count + 1)
		snprintf(counts, sizeof(counts), "%s", ct_copies_phrase(region->from_count).text);
	else if (region->next_count)
		snprintf(counts, sizeof(counts), "%zu to %zu copies", region->from_count,
			 region->next_count - 1);
	else
		snprintf(counts, sizeof(counts), "%zu or more copies", region->from_count);
	change = ct_changes_add(
		changes, CT_CHANGED_RANGES, ct_word_name(&ct_strategies, region->before),
		ct_word_name(&ct_strategies, region->now), "%s for %s, %s%s%s",
		ct_word_name(&ct_routes, route), ct_word_name(&ct_goals, goal), counts,
		ct_sizes_phrase(region->above_bytes, region->up_to_bytes).text, region->clients);
	if (change) {
		change->route = route;
		change->goal = goal;
	}
}

static void compare_table(struct ct_line before, struct ct_line now, struct ct_changes *changes)
{
	const struct {
		unsigned usable;
		const char *name;
	} clients[] = { { CT_ALL_STRATEGIES, "" },
			{ CT_ALL_STRATEGIES & ~(1U << COPYTUNE_STRATEGY_STAGED),
			  ", without staging" },
			{ CT_BATCH_CALLS, ", by the flag alone" } };
	struct regions regions = { 0 };

	for (size_t i = 0; i < CT_LENGTH(clients); i++) {
		before.usable = now.usable = clients[i].usable;
		compare_rows(before, now, clients[i].name, &regions);
	}
	for (size_t i = 0; i < regions.count; i++)
		describe(&regions.items[i], now.route, now.goal, changes);
	changes->failed |= regions.failed;
	free(regions.items);
}

void ct_compare_ranges(const struct ct_entry *before, const struct ct_entry *now,
		       struct ct_changes *changes)
{
	struct ct_view old = ct_view_of_entry(before), new = ct_view_of_entry(now);

	old.threshold = new.threshold; /* that is a change of its own */
	ct_for_each_route(route)
		ct_for_each_goal(goal)
			compare_table((struct ct_line){ &old, route, goal, 1, 0 },
				      (struct ct_line){ &new, route, goal, 1, 0 }, changes);
}
