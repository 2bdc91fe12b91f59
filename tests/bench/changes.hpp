/* SPDX-License-Identifier: Apache-2.0 */
// What the library does when things change around it. Each prints its result.
#pragma once

#include "tests/bench/neighbours.hpp"
#include "tests/bench/workload.hpp"

// The process's first call, beside a kernel of 500 ms. It must come before any other use of
// copytune.
void print_first_call(Arena &arena);

// Copies long batches, with no hint, until the library has loaded its kernel.
void print_loading(Arena &arena);

// One stream uploads and another downloads, back to back.
void print_both_ways(Arena &arena);

// Small uploads that keep meeting another stream's bursts of uploads.
void print_bursts();

// How soon the choice follows products that come and go.
void print_following(Arena &arena);
