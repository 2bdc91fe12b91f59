/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/built_in.h"

#include "base/macros.h"

/* At least 1 MiB in all, in copies of at least 64 KiB. */
#define LONG_COPIES                                                                                \
	"{1: best <= 1023KiB < staged, 4: best <= 255KiB < staged, 16: best <= 63KiB < staged}"
#define FOR_EVERY_GOAL(rows) "{latency: " rows ", throughput: " rows ", busy: " rows "}"

/*
 * Only what has won on every host that was measured. The numbers of threads are typical ones, and
 * upper limits: the thread pool takes only idle CPUs. copytune-policy(5) shows this text.
 */
/* clang-format off */
static char text[] =
	"gpus:\n"
	"- uuid: GPU-00000000-0000-0000-0000-000000000000\n"
	"  cuda: 12.8\n"
	"  staging:\n"
	"    pageable-h2d: 512KiB 6 x 256KiB, 2MiB 8 x 1MiB, 8MiB 8 x 2MiB\n"
	"    pageable-d2h: 512KiB 8 x 256KiB, 2MiB 8 x 1MiB, 8MiB 8 x 2MiB\n"
	"  host_threads:\n"
	"    pin: 2MiB 1, 4MiB 2, 16MiB 16\n"
	"    memcpy: 2MiB 8, 4MiB 16\n"
	"  preferred:\n"
	"    pageable-h2d: " FOR_EVERY_GOAL(LONG_COPIES) "\n"
	"    pageable-d2h: " FOR_EVERY_GOAL(LONG_COPIES) "\n";
/* clang-format on */

static bool decides_staging(const struct ct_entry *entry, int route)
{
	ct_for_each_goal(goal)
		if (entry->ranges[CT_PREFERRED_LAYER][route][goal].count)
			return true;
	return entry->staging[route].step_count;
}

static void move_staging(struct ct_entry *to, struct ct_entry *from, int route)
{
	to->staging[route] = from->staging[route];
	ct_for_each_goal(goal) {
		struct ct_ranges *ranges = &from->ranges[CT_PREFERRED_LAYER][route][goal];

		to->ranges[CT_PREFERRED_LAYER][route][goal] = *ranges;
		*ranges = (struct ct_ranges){ 0 };
	}
}

bool ct_built_in_fill(struct ct_entry *entry)
{
	const struct ct_input input = { .name = "the built-in policy",
					.text = text,
					.length = sizeof(text) - 1 };
	struct ct_entry *built_in;
	struct ct_policy policy;
	struct ct_error unused;
	bool has_added = false;

	if (ct_policy_parse(&input, &policy, &unused))
		return false;
	built_in = policy.entries;
	ct_for_each_route(route) {
		if (decides_staging(built_in, route) && !decides_staging(entry, route)) {
			move_staging(entry, built_in, route);
			has_added = true;
		}
	}
	for (int task = 1; task < CT_HOST_TASK_END; task++) {
		if (built_in->host_threads[task].step_count &&
		    !entry->host_threads[task].step_count) {
			entry->host_threads[task] = built_in->host_threads[task];
			has_added = true;
		}
	}
	ct_policy_free(&policy);
	return has_added;
}
