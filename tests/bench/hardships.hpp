/* SPDX-License-Identifier: Apache-2.0 */
// Pageable copies where the host makes them hard.
#pragma once

#include "tests/bench/timing.hpp"

// The timer needs room for these.
std::vector<Workload> hardship_workloads();

// A line for each case with one of `names` in its own.
void print_hardships(Timer &timer, const std::vector<std::string> &names);
