/* SPDX-License-Identifier: Apache-2.0 */
/* The functions of copytune.h. */
#include "policy/copytune.h"

#include <string.h>

#include "policy/cost.h"
#include "policy/snapshot.h"

/* All that copytune_choose() may name, as its contract says. Other strategies need parameters. */
#define CHOOSE_STRATEGIES                                                                          \
	(CT_BATCH_CALLS | 1U << COPYTUNE_STRATEGY_LOOP | 1U << COPYTUNE_STRATEGY_KERNEL)

static inline struct ct_snapshot *current(void)
{
	struct ct_snapshot *snapshot =
		atomic_load_explicit(&ct_current_snapshot, memory_order_acquire);

	return snapshot ? snapshot : ct_snapshot_load(false);
}

/* Returns the cached resolution of `device`, or `scratch` filled with a new one. */
static inline const struct ct_resolution *look_up(int device, struct ct_resolution *scratch)
{
	struct ct_snapshot *snapshot = current();

	if (device == COPYTUNE_ANY_DEVICE)
		return &snapshot->host;
	if (device >= 0 && device < CT_CACHED_ORDINALS &&
	    atomic_load_explicit(&snapshot->ordinals[device].state, memory_order_acquire) ==
		    CT_SLOT_READY)
		return &snapshot->ordinals[device].resolution;
	*scratch = ct_snapshot_resolve(snapshot, device);
	return scratch;
}

static enum copytune_strategy choose(int device, int route, int goal, struct ct_shape shape,
				     unsigned restrictions)
{
	unsigned usable = ct_strategies_left_by(restrictions) & CHOOSE_STRATEGIES;
	struct ct_resolution scratch;

	return ct_view_choose(&look_up(device, &scratch)->view, route, goal, shape, usable)
		.strategy;
}

size_t copytune_threshold(int device)
{
	struct ct_resolution scratch;

	return look_up(device, &scratch)->view.threshold;
}

unsigned copytune_flags(int device, const size_t *sizes, size_t count)
{
	enum copytune_strategy strategy =
		choose(device, COPYTUNE_ROUTE_D2D, COPYTUNE_GOAL_DEFAULT,
		       ct_shape_of(sizes, sizes ? count : 0), COPYTUNE_FLAGS_ONLY);

	return strategy == COPYTUNE_STRATEGY_OVERLAP ? COPYTUNE_FLAG_OVERLAP : 0;
}

enum copytune_strategy copytune_choose(int device, enum copytune_route route,
				       enum copytune_goal goal, size_t count, size_t bytes,
				       unsigned restrictions)
{
	return choose(device, route, goal, ct_shape_even(count, bytes), restrictions);
}

enum copytune_strategy copytune_choose_uneven(int device, enum copytune_route route,
					      enum copytune_goal goal, size_t count,
					      size_t total_bytes, size_t largest_bytes,
					      unsigned restrictions)
{
	return choose(device, route, goal, ct_shape_uneven(count, total_bytes, largest_bytes),
		      restrictions);
}

static inline void ask(const struct copytune_question *question, struct copytune_answer *answer)
{
	struct ct_resolution scratch;

	ct_view_ask(&look_up(question->device, &scratch)->view, question, answer);
	answer->generation = current()->generation;
}

/* For a caller that was built with another release's structs. Members that one side lacks are 0. */
__attribute__((cold, noinline)) static void
ask_with_other_sizes(const struct copytune_question *question, struct copytune_answer *answer)
{
	struct copytune_question own_question = { 0 };
	struct copytune_answer own_answer;
	size_t size = answer->size;

	memcpy(&own_question, question, CT_MIN(question->size, sizeof(own_question)));
	ask(&own_question, &own_answer);
	own_answer.size = size;
	memset(answer, 0, size);
	memcpy(answer, &own_answer, CT_MIN(size, sizeof(own_answer)));
}

void copytune_ask(const struct copytune_question *question, struct copytune_answer *answer)
{
	if (question->size == sizeof(*question) && answer->size == sizeof(*answer))
		ask(question, answer);
	else
		ask_with_other_sizes(question, answer);
}

unsigned copytune_host_threads(int device, enum copytune_host_task task, size_t bytes)
{
	struct ct_resolution scratch;

	return ct_view_host_threads(&look_up(device, &scratch)->view, (int)task, bytes);
}

enum copytune_goal copytune_default_goal(void)
{
	return current()->host.view.goal;
}

enum copytune_source copytune_threshold_source(int device)
{
	struct ct_resolution scratch;

	return look_up(device, &scratch)->view.source;
}

const char *copytune_reason(int device)
{
	struct ct_resolution scratch;

	return look_up(device, &scratch)->reason;
}

int copytune_reload(void)
{
	return ct_snapshot_load(true)->has_policy ? 0 : -1;
}

const char *copytune_route_name(enum copytune_route route)
{
	return ct_word_name(&ct_routes, route);
}

const char *copytune_goal_name(enum copytune_goal goal)
{
	return ct_word_name(&ct_goals, goal);
}

const char *copytune_strategy_name(enum copytune_strategy strategy)
{
	return ct_word_name(&ct_strategies, strategy);
}

const char *copytune_source_name(enum copytune_source source)
{
	return ct_word_name(&ct_sources, source);
}

const char *copytune_version(void)
{
	return PACKAGE_VERSION;
}
