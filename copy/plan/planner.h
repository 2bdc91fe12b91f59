/* SPDX-License-Identifier: Apache-2.0 */
/*
 * From a batch and its constraints to plans. Most batches need one plan. Some are first rewritten,
 * in these steps, and may then need several:
 *
 * 1. Rows that the chosen strategy does not take become 2D copies or a list of entries.
 * 2. Entries that take different routes are separated.
 * 3. Entries that continue each other are merged.
 * 4. A long pageable copy on a busy host is cut into parts.
 *
 * A plan depends on what the stream and the CPUs are doing, so the caller runs each plan before it
 * asks for the next.
 */
#pragma once

#include "copy/batch/indices.h"
#include "copy/batch/route.h"
#include "copy/plan/parts.h"

/* Its members are private, but for `call`. It points into itself, so it must not be moved. */
struct ct_planner {
	struct ct_call call;
	const struct ct_batch *batch;
	bool has_begun;
	bool reads_now; /* as it was given */
	struct ct_router router;

	size_t layers_left; /* of `batch`, if each layer is a 2D copy */
	struct {
		const struct ct_batch *batch;
		unsigned char *routes; /* of each entry */
		unsigned unplanned;    /* the routes that are still to be looked at, as bits */
		unsigned shared;       /* the routes that will share one batch call at the end */
		int d2d_strategy;      /* for that call, if d2d is among those routes */
		bool is_due;           /* a canary, for `sampled` */
		struct ct_decision sampled;
	} mixed;
	struct ct_parts parts;

	/* The rewritten forms that plans point to. */
	struct ct_fetched_indices fetched;
	struct ct_strided layer;
	struct ct_list listed, cut, selected, merged;
	const struct ct_batch *unmerged; /* what `merged` was made from */
};

/* The batch must be scanned, and have at least one copy. See ct_call_init() for the rest. */
void ct_planner_init(struct ct_planner *planner, const struct ct_context *context, CUstream stream,
		     const struct ct_constraints *constraints, const struct ct_batch *batch);
void ct_planner_free(struct ct_planner *planner);

/*
 * Makes the next plan, which is valid until the next call. `plan->batch` is NULL if the whole batch
 * has been planned. Only a batch with indices on the device can make it wait for the stream.
 */
CUresult ct_planner_next(struct ct_planner *planner, struct ct_plan *plan);

/*
 * For use after the driver has refused a plan: starts again, with entries cut wherever they cross
 * the end of a range of pinned memory. Gives CUDA_ERROR_INVALID_VALUE if none does.
 */
CUresult ct_planner_cut_at_seams(struct ct_planner *planner);
