/* The vocabulary: one table of names for each enumeration. In all of them 0 means "none". */
#pragma once

#include <stdbool.h>

#include "base/words.h"
#include "policy/copytune.h"

enum ct_engine {
	CT_ENGINE_UNKNOWN,
	CT_ENGINE_CE,
	CT_ENGINE_SM,
};

/* One past the last value: the length of an array indexed by the enumeration. */
#define CT_ROUTE_END (COPYTUNE_ROUTE_PAGEABLE_D2H + 1)
#define CT_GOAL_END (COPYTUNE_GOAL_BUSY + 1)
#define CT_STRATEGY_END (COPYTUNE_STRATEGY_KERNEL + 1)
#define CT_ENGINE_END (CT_ENGINE_SM + 1)

#define ct_for_each_route(r) for (int r = 1; r < CT_ROUTE_END; r++)
#define ct_for_each_goal(g) for (int g = 1; g < CT_GOAL_END; g++)
#define ct_for_each_strategy(s) for (int s = 1; s < CT_STRATEGY_END; s++)

extern const struct ct_words ct_routes, ct_goals, ct_strategies, ct_engines, ct_sources;

static inline bool ct_route_is_pageable(int route)
{
	return route == COPYTUNE_ROUTE_PAGEABLE_H2D || route == COPYTUNE_ROUTE_PAGEABLE_D2H;
}

/* The two strategies that are one call to the driver, with or without the flag; as bits. */
#define CT_BATCH_CALLS (1U << COPYTUNE_STRATEGY_BATCH | 1U << COPYTUNE_STRATEGY_OVERLAP)

static inline bool ct_is_batch_call(int strategy)
{
	return strategy == COPYTUNE_STRATEGY_BATCH || strategy == COPYTUNE_STRATEGY_OVERLAP;
}
