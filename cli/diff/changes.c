/* SPDX-License-Identifier: Apache-2.0 */
/* The list of changes, and how it is printed. */
#include "cli/diff/changes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "cli/json.h"

static const char *const topics[] = {
	[CT_CHANGED_THRESHOLD] = "threshold",
	[CT_CHANGED_RANGES] = "ranges",
	[CT_CHANGED_PEAKS] = "peaks",
	[CT_CHANGED_ENGINES] = "engines",
	[CT_CHANGED_TIMES] = "times",
	[CT_CHANGED_STAGING] = "staging",
	[CT_CHANGED_STRATEGIES] = "strategies",
	[CT_CHANGED_PLATFORM] = "platform",
	[CT_CHANGED_SETTINGS] = "settings",
	[CT_CHANGED_HEALTH] = "health",
	[CT_CHANGED_HOST_THREADS] = "host_threads",
};

struct ct_change *ct_changes_add(struct ct_changes *changes, enum ct_change_topic topic,
				 const char *before, const char *now, const char *what, ...)
{
	struct ct_change *change;
	va_list arguments;

	if (strcmp(before, now) == 0)
		return NULL;
	change = ct_array_grow(changes->items, changes->count, sizeof(*change));
	changes->failed |= !change;
	if (!change)
		return NULL;
	changes->items = change;
	change += changes->count++;
	*change = (struct ct_change){ .topic = topic };
	ct_text_copy(change->before, sizeof(change->before), *before ? before : "none");
	ct_text_copy(change->now, sizeof(change->now), *now ? now : "none");
	va_start(arguments, what);
	vsnprintf(change->what, sizeof(change->what), what, arguments);
	va_end(arguments);
	return change;
}

unsigned ct_changed_tables(const struct ct_changes *changes)
{
	uint64_t tables = 0;

	for (size_t i = 0; i < changes->count; i++)
		if (changes->items[i].topic == CT_CHANGED_RANGES)
			tables |= 1ULL << (changes->items[i].route * CT_GOAL_END +
					   changes->items[i].goal);
	return (unsigned)__builtin_popcountll(tables);
}

void ct_changes_print(const struct ct_changes *changes, size_t most)
{
	const struct ct_change *firsts[CT_LENGTH(topics)] = { NULL };
	unsigned tables = ct_changed_tables(changes), count = 0, printed = 0;

	for (size_t i = changes->count; i-- > 0;) {
		count += !firsts[changes->items[i].topic];
		firsts[changes->items[i].topic] = &changes->items[i];
	}
	printf("  %-13s %s", "changed", count ? "" : "nothing");
	for (enum ct_change_topic topic = 1; topic < CT_LENGTH(topics); topic++) {
		if (!firsts[topic])
			continue;
		printed++;
		printf("%sthe %s",
		       printed == 1      ? ""
		       : printed < count ? ", "
					 : ", and ",
		       topics[topic]);
		if (topic == CT_CHANGED_THRESHOLD)
			printf(", from %s", firsts[topic]->before);
		if (topic == CT_CHANGED_RANGES)
			printf(" of %u route and goal pair%s", tables, tables == 1 ? "" : "s");
	}
	putchar('\n');
	for (size_t i = 0; i < changes->count && i < most; i++)
		printf("    %s: %s, was %s\n", changes->items[i].what, changes->items[i].now,
		       changes->items[i].before);
	if (changes->count > most)
		printf("    and %zu more, which 'copytune diff' lists\n", changes->count - most);
}

/* Prints nothing if an earlier change is of the same thing. */
static void print_once(const struct ct_changes *changes, const struct ct_change *change)
{
	size_t count = 0, equal = 0;

	for (const struct ct_change *it = changes->items; it < changes->items + changes->count;
	     it++) {
		if (strcmp(it->what, change->what) != 0)
			continue;
		if (it < change)
			return;
		count++;
		equal += strcmp(it->before, change->before) == 0 &&
			 strcmp(it->now, change->now) == 0;
	}
	printf("  %s: %s, was %s", change->what, change->now, change->before);
	if (count > 1)
		printf(" (changed in %zu entries%s)", count,
		       equal < count ? ", not all alike" : "");
	putchar('\n');
}

void ct_changes_sum_up(const struct ct_changes *changes)
{
	const unsigned tuning = 1U << CT_CHANGED_RANGES | 1U << CT_CHANGED_TIMES |
				1U << CT_CHANGED_STAGING | 1U << CT_CHANGED_HOST_THREADS;
	size_t count = 0;

	for (size_t i = 0; i < changes->count; i++) {
		if (tuning & 1U << changes->items[i].topic)
			count++;
		else
			print_once(changes, &changes->items[i]);
	}
	printf("  changes to ranges, times and threads: %zu\n", count);
}

void ct_changes_json(const struct ct_changes *changes)
{
	ct_json_begin_array("changes");
	for (size_t i = 0; i < changes->count; i++) {
		const struct ct_change *change = &changes->items[i];

		ct_json_begin_object(NULL);
		ct_json_string("topic", topics[change->topic]);
		ct_json_string("route", ct_word_name(&ct_routes, change->route));
		ct_json_string("what", change->what);
		ct_json_string("old", change->before);
		ct_json_string("new", change->now);
		ct_json_end_object();
	}
	ct_json_end_array();
}
