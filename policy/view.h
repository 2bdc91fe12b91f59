/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A view is the part of a policy that applies to one GPU. The functions here choose a strategy from
 * a view's threshold and ranges, as on an idle GPU.
 */
#pragma once

#include "policy/policy.h"
#include "policy/rules.h"

struct ct_view {
	size_t threshold;
	enum copytune_source source;  /* of the threshold */
	const struct ct_entry *entry; /* or NULL */
	int goal;                     /* the default goal: `set_goal`, or else latency */
	int set_goal;                 /* the configuration's, or COPYTUNE_GOAL_DEFAULT */
	bool is_disabled;             /* `enabled: false`; there is then no entry */
	unsigned barred;              /* strategies whose ranges and times are ignored, as bits */
};

/* The count and sizes of a batch's copies. Empty copies do not count. */
struct ct_shape {
	size_t count;
	size_t mean_bytes; /* rounded up */
	size_t largest_bytes;
	bool is_unaligned; /* see struct copytune_question */
};

struct ct_choice {
	enum copytune_strategy strategy;
	enum ct_rule rule;
	const struct ct_range *range; /* that made the choice, or NULL */
};

static inline struct ct_choice ct_choice_by_rule(int strategy, enum ct_rule rule)
{
	return (struct ct_choice){ strategy, rule, NULL };
}

/* The GPU's own entry, else the first of its model, else NULL. */
const struct ct_entry *ct_policy_entry_for(const struct ct_policy *policy,
					   const struct ct_gpu *gpu);

/* With `gpu` NULL, the view of the whole host. `environment` is $COPYTUNE_THRESHOLD. */
struct ct_view ct_policy_view(const struct ct_policy *policy, const struct ct_gpu *gpu,
			      struct ct_override environment);

/* The answer of copytune_host_threads(). */
unsigned ct_view_host_threads(const struct ct_view *view, int task, size_t bytes);

/* Reads $COPYTUNE_THRESHOLD. On failure the override is not set. */
int ct_environment_threshold(struct ct_override *threshold, struct ct_error *error);

static inline struct ct_shape ct_shape_even(size_t count, size_t bytes)
{
	return (struct ct_shape){ count, bytes, bytes, false };
}

struct ct_shape ct_shape_uneven(size_t count, size_t total_bytes, size_t largest_bytes);
struct ct_shape ct_shape_of(const size_t *sizes, size_t count);

/*
 * The range that covers a batch, or NULL. A strategy has a cost per copy and a cost per byte, so a
 * batch of uneven copies is looked up by their mean size.
 */
static inline const struct ct_range *ct_shape_range(const struct ct_ranges *ranges,
						    struct ct_shape shape)
{
	const struct ct_range *row = ct_ranges_row(ranges, shape.count);

	return row ? ct_row_find(row, shape.mean_bytes) : NULL;
}

/*
 * Searches the layers above the flag layer, highest first, for a range that covers the batch and
 * names one of `candidates`. If there is none, the choice has no range.
 */
static inline struct ct_choice ct_entry_choose(const struct ct_entry *entry, int route, int goal,
					       struct ct_shape shape, unsigned candidates)
{
	for (int layer = CT_LAYER_END - 1; layer > CT_FLAG_LAYER; layer--) {
		const struct ct_range *range =
			ct_shape_range(&entry->ranges[layer][route][goal], shape);

		if (range && candidates & 1U << range->strategy)
			return (struct ct_choice){ range->strategy, (enum ct_rule)layer, range };
	}
	return (struct ct_choice){ 0 };
}

/*
 * Chooses from the set `usable`, without the strategies that do not serve the route or that the
 * entry has dropped. If none is left, the choice is the loop. An unknown goal is the view's.
 */
struct ct_choice ct_view_choose(const struct ct_view *view, int route, int goal,
				struct ct_shape shape, unsigned usable);

static inline enum copytune_strategy ct_flag_by_threshold(size_t largest_bytes, size_t threshold)
{
	return largest_bytes <= threshold ? COPYTUNE_STRATEGY_OVERLAP : COPYTUNE_STRATEGY_BATCH;
}

static inline enum copytune_strategy ct_fixed_rule(size_t largest_bytes)
{
	return ct_flag_by_threshold(largest_bytes, COPYTUNE_DEFAULT_THRESHOLD);
}

/* Whether such a batch takes its flag from the measured threshold, not from the ranges. */
static inline bool ct_threshold_decides(int route, int goal, size_t count)
{
	return route == COPYTUNE_ROUTE_D2D && goal == COPYTUNE_GOAL_LATENCY && count == 1;
}

/* Whether the batch is one copy between the device and pinned memory. */
static inline bool ct_is_single_transfer(int route, size_t count)
{
	return count == 1 && CT_ON_PINNED & 1U << route;
}

/*
 * The strategies that may get such a batch while the copy engine is free. The kernel saves a single
 * transfer a few percent at most, costs more to launch, and holds SMs for all of the transfer.
 */
static inline unsigned ct_strategies_when_idle(int route, size_t count)
{
	return CT_ALL_STRATEGIES &
	       ~((unsigned)ct_is_single_transfer(route, count) << COPYTUNE_STRATEGY_KERNEL);
}

/*
 * Whether the batch is a large unaligned d2d copy. The driver is slow for those, because it splits
 * them into two launches or copies in short words.
 */
static inline bool ct_unaligned_decides(const struct ct_entry *entry, int route,
					struct ct_shape shape)
{
	return shape.is_unaligned && shape.count == 1 && route == COPYTUNE_ROUTE_D2D && entry &&
	       entry->unaligned_from_bytes && shape.largest_bytes >= entry->unaligned_from_bytes;
}

/* The view of an entry with no configuration and no set threshold. */
static inline struct ct_view ct_view_of_entry(const struct ct_entry *entry)
{
	return (struct ct_view){ .threshold = entry->threshold,
				 .source = COPYTUNE_SOURCE_MEASURED,
				 .entry = entry,
				 .goal = COPYTUNE_GOAL_LATENCY };
}

/* Whether the threshold was set by a person. It then picks the flag for every batch. */
static inline bool ct_view_is_set(const struct ct_view *view)
{
	return view->source == COPYTUNE_SOURCE_SET || view->source == COPYTUNE_SOURCE_ENVIRONMENT;
}
