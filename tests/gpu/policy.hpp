// The product has no test mode: a strategy is forced by a policy that names nothing else.
#pragma once

#include <copytune.h>

constexpr copytune_strategy all_strategies[] = { COPYTUNE_STRATEGY_LOOP, COPYTUNE_STRATEGY_BATCH,
						 COPYTUNE_STRATEGY_OVERLAP,
						 COPYTUNE_STRATEGY_KERNEL };

// Puts in force a policy that gives `strategy` for every route, goal and shape on device 0.
void force_strategy(copytune_strategy strategy);

// Puts the fixed rule in force.
void remove_policy();
