/* SPDX-License-Identifier: Apache-2.0 */
/* What a policy means for one GPU, and the choices that follow. Pure. */
#pragma once

#include "policy/policy.h"
#include "policy/rules.h"

struct ct_view {
	size_t threshold;
	enum copytune_source source;  /* of the threshold */
	const struct ct_entry *entry; /* or NULL */
	int goal;                     /* never COPYTUNE_GOAL_DEFAULT */
	int set_goal;                 /* the host's, or COPYTUNE_GOAL_DEFAULT */
	bool is_disabled;             /* by the host, so there is no entry */
	unsigned barred; /* strategies whose ranges and times the host says to ignore */
};

/* A batch, without its empty copies. */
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

/* `gpu` NULL asks for the host as a whole. `environment` is $COPYTUNE_THRESHOLD. */
struct ct_view ct_policy_view(const struct ct_policy *policy, const struct ct_gpu *gpu,
			      struct ct_override environment);

/* Reads $COPYTUNE_THRESHOLD. On failure the override is not set. */
int ct_environment_threshold(struct ct_override *threshold, struct ct_error *error);

static inline struct ct_shape ct_shape_even(size_t count, size_t bytes)
{
	return (struct ct_shape){ count, bytes, bytes, false };
}

struct ct_shape ct_shape_uneven(size_t count, size_t total_bytes, size_t largest_bytes);
struct ct_shape ct_shape_of(const size_t *sizes, size_t count);

/* Each strategy costs so much a copy and so much a byte, so the mean size stands for a batch. */
static inline const struct ct_range *ct_shape_range(const struct ct_ranges *ranges,
						    struct ct_shape shape)
{
	const struct ct_range *row = ct_ranges_row(ranges, shape.count);

	return row ? ct_row_find(row, shape.mean_bytes) : NULL;
}

/* The first of the set `rivals` that a layer above the flags names, from the top; else zeros. */
static inline struct ct_choice ct_entry_rival(const struct ct_entry *entry, int route, int goal,
					      struct ct_shape shape, unsigned rivals)
{
	for (int layer = CT_LAYER_END - 1; layer > CT_FLAG_LAYER; layer--) {
		const struct ct_range *range =
			ct_shape_range(&entry->ranges[layer][route][goal], shape);

		if (range && rivals & 1U << range->strategy)
			return (struct ct_choice){ range->strategy, layer, range };
	}
	return (struct ct_choice){ 0 };
}

/* Chooses among the set `usable`, less what the route or the entry rules out; else a loop. */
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

/* Whether the threshold, and no row, gives such a batch its flag. */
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

/* Whether the batch is one that the driver splits into two launches, or copies in short words. */
static inline bool ct_unaligned_decides(const struct ct_entry *entry, int route,
					struct ct_shape shape)
{
	return shape.is_unaligned && shape.count == 1 && route == COPYTUNE_ROUTE_D2D && entry &&
	       entry->unaligned_from_bytes && shape.largest_bytes >= entry->unaligned_from_bytes;
}

/* What an entry means when nobody has set anything. */
static inline struct ct_view ct_view_of_entry(const struct ct_entry *entry)
{
	return (struct ct_view){ .threshold = entry->threshold,
				 .source = COPYTUNE_SOURCE_MEASURED,
				 .entry = entry,
				 .goal = COPYTUNE_GOAL_LATENCY };
}

/* Whether a person's threshold, and not a measurement, decides between the flags. */
static inline bool ct_view_is_set(const struct ct_view *view)
{
	return view->source == COPYTUNE_SOURCE_SET || view->source == COPYTUNE_SOURCE_ENVIRONMENT;
}
