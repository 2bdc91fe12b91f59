/* SPDX-License-Identifier: Apache-2.0 */
// Declaring and running the cases of copy-tests.
#pragma once

#include <functional>

#include "tests/gpu/client.hpp"
#include "tests/gpu/policy.hpp"

// `random` is seeded from the case's name, so a case does the same whichever others run.
#define CASE(name) DEFINE_CASE(name, false)

// One that has a process to itself, in which copytune has not yet been called.
#define FRESH_CASE(name) DEFINE_CASE(name, true)

#define DEFINE_CASE(name, fresh)                                                                   \
	static void name(Random &random);                                                          \
	static const bool name##_is_listed = list_case(#name, name, fresh);                        \
	static void name([[maybe_unused]] Random &random)

bool list_case(const char *name, void (*run)(Random &random), bool fresh);

#define EXPECT(condition) expect((condition), #condition, __FILE__, __LINE__)
void expect(bool holds, const char *condition, const char *file, int line);

// Thrown where this host cannot show what a case is about.
struct Skip {
	const char *reason;
};

// Runs `part`. If it throws, the case fails with `label` in its report, and goes on.
void variant(const std::string &label, const std::function<void()> &part);

// A variant for each strategy, with that strategy forced.
void for_each_strategy(const std::function<void(copytune_strategy)> &part);

// A variant for each of d2d, h2d and d2h.
void for_each_direct_route(const std::function<void(Route)> &part);
