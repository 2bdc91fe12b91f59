/* SPDX-License-Identifier: Apache-2.0 */
/*
 * CPUs are often busy only for a moment, as while OpenMP's threads spin after a loop. So a long
 * pageable copy that is short of CPUs is planned in parts. Each part is staged or not, by the CPUs
 * that are idle when its turn comes.
 */
#pragma once

#include "copy/plan/plan.h"

struct ct_parts {
	const struct ct_batch *whole; /* NULL once every part has been planned */
	struct ct_call call;
	struct ct_decision decision; /* for the whole */
	size_t planned_bytes, part_bytes;
	bool was_staged; /* any part */
	struct ct_strided part;
};

/* Whether a batch that is to be staged would go in parts if it were short of CPUs. */
bool ct_may_go_in_parts(const struct ct_batch *batch, const struct ct_constraints *constraints);

/* Starts on a batch if it is such a copy, and `decision` is to stage it. Returns whether it has. */
bool ct_parts_begin(struct ct_parts *parts, const struct ct_call *call,
		    const struct ct_batch *batch, const struct ct_decision *decision);

void ct_parts_plan_next(struct ct_parts *parts, struct ct_plan *plan);
