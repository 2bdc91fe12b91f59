/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The size ranges that are in effect for even batches: what ct_view_choose() answers once stored
 * ranges, thresholds and the fixed rule have all had their say. Pure.
 */
#pragma once

#include "policy/cost.h"

/* All that a choice depends on but the size of a copy. */
struct ct_line {
	const struct ct_view *view;
	int route, goal; /* neither is 0 */
	size_t count;
	unsigned usable; /* a set of strategies */
};

struct ct_size_range {
	size_t above_bytes, up_to_bytes; /* the last range of a line ends at SIZE_MAX */
	int strategy;
};

/* The choice for aligned copies of this size on an idle GPU. */
struct ct_choice ct_line_choose(const struct ct_line *line, size_t bytes);

/* The whole range that holds this size, which is at least 1. */
struct ct_size_range ct_line_range(const struct ct_line *line, size_t bytes);

/* Moves from a zeroed range to the first, and from each to the next. False after the last. */
bool ct_line_next_range(const struct ct_line *line, struct ct_size_range *range);

bool ct_lines_agree(const struct ct_line *a, const struct ct_line *b);

/* The least greater count at which the ranges change, or 0. */
size_t ct_line_next_count(const struct ct_line *line);

/* The question for copies of `bytes` each, at least 1, from a caller that knows of no waits. */
struct copytune_question ct_line_question(const struct ct_line *line, int form, size_t bytes);

/* What libcopytune-cuda picks with no goal named, given these waits for SMs and the copy engine. */
struct copytune_answer ct_line_answer(const struct ct_line *line, int form, size_t bytes,
				      float sm_wait_us, float ce_wait_us);

/* The routes on which the entry has times for this form, as a set. */
unsigned ct_timed_routes(const struct ct_entry *entry, int form);
