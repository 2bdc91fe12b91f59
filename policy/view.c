/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"

const struct ct_entry *ct_policy_entry_for(const struct ct_policy *policy, const struct ct_gpu *gpu)
{
	const struct ct_entry *own = ct_policy_find(policy, gpu);

	if (own)
		return own;
	for (size_t i = 0; i < policy->entry_count && *gpu->name; i++) {
		const struct ct_gpu *stored = &policy->entries[i].origin.gpu;

		if (stored->cuda == gpu->cuda && strcmp(stored->name, gpu->name) == 0)
			return &policy->entries[i];
	}
	return NULL;
}

static int compare_to_override(const void *uuid, const void *element)
{
	const struct ct_gpu_override *gpu = element;

	return ct_uuid_compare(uuid, gpu->uuid);
}

/* The threshold that a person has set for this GPU, if any. `uuid` may be NULL. */
static struct ct_override find_override(const struct ct_policy *policy, const char *uuid)
{
	const struct ct_configured *configured = &policy->configured;
	const struct ct_gpu_override *gpu = NULL;

	/* With one flag barred, this threshold gives every batch the other flag. */
	if (configured->barred & 1U << COPYTUNE_STRATEGY_OVERLAP)
		return (struct ct_override){ true, CT_NEVER };
	if (configured->barred & 1U << COPYTUNE_STRATEGY_BATCH)
		return (struct ct_override){ true, CT_ALWAYS };
	if (uuid && configured->gpu_count)
		gpu = bsearch(uuid, configured->gpus, configured->gpu_count, sizeof(*gpu),
			      compare_to_override);
	if (gpu)
		return (struct ct_override){ true, gpu->bytes };
	return configured->threshold.is_set ? configured->threshold : policy->typed;
}

/* `entry` and `uuid` may be NULL. */
static struct ct_view view_of(const struct ct_policy *policy, const struct ct_entry *entry,
			      const char *uuid)
{
	struct ct_override set = find_override(policy, uuid);
	struct ct_view view = {
		.threshold = COPYTUNE_DEFAULT_THRESHOLD,
		.source = COPYTUNE_SOURCE_DEFAULT,
		.entry = entry,
		.goal = policy->configured.goal ? policy->configured.goal : COPYTUNE_GOAL_LATENCY,
		.set_goal = policy->configured.goal,
		.barred = policy->configured.barred,
	};

	if (set.is_set) {
		view.threshold = set.bytes;
		view.source = COPYTUNE_SOURCE_SET;
	} else if (entry) {
		view.threshold = entry->threshold;
		view.source = uuid && ct_uuid_compare(entry->origin.gpu.uuid, uuid) == 0
				      ? COPYTUNE_SOURCE_MEASURED
				      : COPYTUNE_SOURCE_SAME_MODEL;
	}
	return view;
}

/* The host is represented by a GPU on which the flag works, and then by the least threshold. */
static bool is_better_for_host(const struct ct_view *candidate, const struct ct_view *host)
{
	if (!host->entry)
		return true;
	if (candidate->entry->flag_works != host->entry->flag_works)
		return candidate->entry->flag_works;
	return candidate->threshold < host->threshold;
}

static struct ct_view view_of_host(const struct ct_policy *policy)
{
	struct ct_view host = view_of(policy, NULL, NULL);

	for (size_t i = 0; i < policy->entry_count; i++) {
		const struct ct_entry *entry = &policy->entries[i];
		struct ct_view candidate = view_of(policy, entry, entry->origin.gpu.uuid);

		if (!entry->retired_s && is_better_for_host(&candidate, &host))
			host = candidate;
	}
	return host;
}

struct ct_view ct_policy_view(const struct ct_policy *policy, const struct ct_gpu *gpu,
			      struct ct_override environment)
{
	struct ct_view view;

	if (policy->configured.is_disabled) {
		view = view_of(&(struct ct_policy){ 0 }, NULL, NULL);
		view.is_disabled = true;
	} else if (gpu) {
		view = view_of(policy, ct_policy_entry_for(policy, gpu), gpu->uuid);
	} else {
		view = view_of_host(policy);
	}
	if (environment.is_set) {
		view.threshold = environment.bytes;
		view.source = COPYTUNE_SOURCE_ENVIRONMENT;
	}
	return view;
}

unsigned ct_view_host_threads(const struct ct_view *view, int task, size_t bytes)
{
	const struct ct_entry *entry = view->entry;
	size_t threads;

	if (!entry || task <= 0 || task >= CT_HOST_TASK_END)
		return 0;
	if (task == COPYTUNE_HOST_MAPPED &&
	    (view->barred | entry->dropped) & 1U << COPYTUNE_STRATEGY_STAGED)
		return 0;
	threads = ct_step_for(&entry->host_threads[task], bytes).threads;
	/* A copy on one thread is what the C library makes. */
	return task == COPYTUNE_HOST_MEMCPY && threads == 1 ? 0 : (unsigned)threads;
}

int ct_environment_threshold(struct ct_override *threshold, struct ct_error *error)
{
	const char *text = secure_getenv("COPYTUNE_THRESHOLD");

	*threshold = (struct ct_override){ 0 };
	if (!text || !*ct_skip_blanks(text))
		return 0;
	if (ct_parse_threshold(text, &threshold->bytes, error)) {
		ct_error_prefix(error, "COPYTUNE_THRESHOLD: ");
		return EX_USAGE;
	}
	threshold->is_set = true;
	return 0;
}

struct ct_shape ct_shape_uneven(size_t count, size_t total_bytes, size_t largest_bytes)
{
	size_t mean_bytes =
		count > 1 ? total_bytes / count + (total_bytes % count != 0) : total_bytes;

	return (struct ct_shape){ count, mean_bytes, largest_bytes, false };
}

struct ct_shape ct_shape_of(const size_t *sizes, size_t count)
{
	size_t copies = 0, total_bytes = 0, largest_bytes = 0;

	for (size_t i = 0; i < count; i++) {
		copies += sizes[i] != 0;
		largest_bytes = CT_MAX(largest_bytes, sizes[i]);
		if (__builtin_add_overflow(total_bytes, sizes[i], &total_bytes))
			total_bytes = SIZE_MAX;
	}
	return ct_shape_uneven(copies, total_bytes, largest_bytes);
}

/*
 * Where the batch call cannot be used, a loop takes its place. But on d2d a loop launches a kernel
 * for each copy, and each launch waits behind any compute. There the strategy of the longest
 * batches is faster.
 */
static struct ct_choice choose_without_batch_call(const struct ct_view *view, int route, int goal,
						  struct ct_shape shape, unsigned usable)
{
	const struct ct_entry *entry = view->entry;
	const struct ct_range *range = NULL;
	unsigned allowed = usable & ~view->barred;

	if (entry && ct_strategy_table[COPYTUNE_STRATEGY_LOOP].needs_sms_on & 1U << route &&
	    (shape.count > 1 || goal == COPYTUNE_GOAL_BUSY))
		range = ct_shape_range(&entry->ranges[CT_BEST_LAYER][route][goal],
				       ct_shape_even(SIZE_MAX, shape.mean_bytes));
	if (range && allowed & 1U << range->strategy)
		return ct_choice_by_rule(range->strategy, CT_RULE_NO_BATCH_CALL);
	if (usable & 1U << COPYTUNE_STRATEGY_LOOP)
		return ct_choice_by_rule(COPYTUNE_STRATEGY_LOOP, CT_RULE_NO_BATCH_CALL);
	if (entry && entry->dropped & 1U << COPYTUNE_STRATEGY_LOOP && allowed)
		return ct_choice_by_rule(__builtin_ctz(allowed), CT_RULE_NOTHING_ELSE);
	return ct_choice_by_rule(COPYTUNE_STRATEGY_LOOP, CT_RULE_NOTHING_ELSE);
}

static struct ct_choice choose_flag(const struct ct_view *view, int route, int goal,
				    struct ct_shape shape)
{
	int by_threshold = ct_flag_by_threshold(shape.largest_bytes, view->threshold);
	const struct ct_range *range = NULL;

	if (view->source == COPYTUNE_SOURCE_SET && view->barred & CT_BATCH_CALLS)
		return ct_choice_by_rule(by_threshold, CT_RULE_OTHER_FLAG_BARRED);
	if (ct_view_is_set(view))
		return ct_choice_by_rule(by_threshold, CT_RULE_SET_THRESHOLD);
	if (view->entry && ct_threshold_decides(route, goal, shape.count))
		return ct_choice_by_rule(by_threshold, CT_RULE_MEASURED_THRESHOLD);
	if (view->entry)
		range = ct_shape_range(&view->entry->ranges[CT_FLAG_LAYER][route][goal], shape);
	if (range && ct_is_batch_call(range->strategy))
		return (struct ct_choice){ range->strategy, CT_RULE_FLAG_RANGES, range };
	return ct_choice_by_rule(ct_fixed_rule(shape.largest_bytes),
				 view->is_disabled ? CT_RULE_DISABLED : CT_RULE_FIXED);
}

struct ct_choice ct_view_choose(const struct ct_view *view, int route, int goal,
				struct ct_shape shape, unsigned usable)
{
	const struct ct_entry *entry = view->entry;
	unsigned batch_calls = usable & CT_BATCH_CALLS, candidates;
	struct ct_choice choice = { 0 };

	route = route > 0 && route < CT_ROUTE_END ? route : COPYTUNE_ROUTE_UNKNOWN;
	goal = goal > 0 && goal < CT_GOAL_END ? goal : view->goal;
	usable &= ct_strategies_on(route, true) & ~(entry ? entry->dropped : 0);
	candidates = usable & ~view->barred & ~CT_BATCH_CALLS;
	/*
	 * On d2d a loop runs on the SMs, which would overrule the engine that a set threshold
	 * picks.
	 */
	if (route == COPYTUNE_ROUTE_D2D && ct_view_is_set(view))
		candidates &= ~(1U << COPYTUNE_STRATEGY_LOOP);

	if (ct_unaligned_decides(entry, route, shape) &&
	    candidates & 1U << COPYTUNE_STRATEGY_KERNEL && goal != COPYTUNE_GOAL_BUSY)
		return ct_choice_by_rule(COPYTUNE_STRATEGY_KERNEL, CT_RULE_UNALIGNED);
	if (entry && candidates)
		choice = ct_entry_choose(entry, route, goal, shape, candidates);
	if (choice.range)
		return choice;
	if (!batch_calls)
		return choose_without_batch_call(view, route, goal, shape, usable);
	if ((usable & CT_BATCH_CALLS) == CT_BATCH_CALLS)
		return choose_flag(view, route, goal, shape);
	if (batch_calls == CT_BATCH_CALLS && usable & batch_calls)
		return ct_choice_by_rule(__builtin_ctz(usable & batch_calls),
					 CT_RULE_OTHER_FLAG_DROPPED);
	return ct_choice_by_rule(__builtin_ctz(batch_calls), CT_RULE_NOTHING_ELSE);
}
