/* SPDX-License-Identifier: Apache-2.0 */
// The sections of the benchmark on other forms than one pool's flat batch.
#pragma once

#include "tests/bench/timing.hpp"

void print_strided(Timer &timer);
void print_blocks(Timer &timer);
