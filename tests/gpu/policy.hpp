/* SPDX-License-Identifier: Apache-2.0 */
// The product has no test mode: a strategy is forced by a policy that names nothing else.
#pragma once

#include <string>

#include <copytune.h>

constexpr copytune_strategy all_strategies[] = { COPYTUNE_STRATEGY_LOOP, COPYTUNE_STRATEGY_BATCH,
						 COPYTUNE_STRATEGY_OVERLAP,
						 COPYTUNE_STRATEGY_KERNEL,
						 COPYTUNE_STRATEGY_STAGED };

// Puts in force a policy that gives `strategy` for every route, goal and shape on device 0.
void force_strategy(copytune_strategy strategy);

// Pageable batches are staged with this row, such as "1KiB 4 x 128KiB", and cross by `link`.
void force_staging(const std::string &row, copytune_strategy link);

// Puts the fixed rule in force.
void remove_policy();

// force_strategy() loads the kernel into the current context if it is wanted. This does not.
void force_strategy_unloaded(copytune_strategy strategy);

// A policy whose one entry is for device 0 and has these lines, indented by four spaces.
void use_policy(const std::string &entry);
