/* SPDX-License-Identifier: Apache-2.0 */
// The ways to copy a batch that the benchmark compares.
#pragma once

#include "tests/bench/timing.hpp"

// Those from LOOP to CUB are the peers. FLAGS is the batch call under copytune_flags().
enum {
	PRODUCT,
	LOOP,
	BATCH,
	OVERLAP,
	FIXED_RULE,
	CUB,
	FLAGS
};

// In the order above, for batches of `count`. FLAGS knows no goal, so `busy` leaves it out.
std::vector<Contestant> make_contestants(size_t count, bool busy);

// The same as far as FIXED_RULE: those that can copy pageable memory.
std::vector<Contestant> make_pageable_contestants();

int copy_in_loop(Batch &batch, cudaStream_t stream);
int copy_by_fixed_rule(Batch &batch, cudaStream_t stream);

// Makes that libcopytune-cuda the last contestant. It shares this libcopytune and its policy.
void load_other_release(const std::string &path, cudaStream_t stream);
bool has_other_release();
