/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The ways to carry a batch out. The shared library runs them, and the probe times them.
 * policy/strategies.h says where each may run.
 */
#pragma once

#include "copy/batch/rows.h"
#include "copy/driver/context.h"
#include "policy/strategies.h"

/* Runs a part of a strategy's work by whichever of the set `allowed` the policy picks. */
struct ct_delegate {
	CUresult (*run)(struct ct_delegate *delegate, const struct ct_batch *batch, int route,
			unsigned allowed);
};

/*
 * Results of a strategy that are not the driver's. After the first two the whole batch must be
 * copied another way, though a part of it may have been already.
 */
enum {
	CT_DECLINED = -1,     /* it would not gain now, or could not keep the constraints */
	CT_WOULD_FAULT = -2,  /* the other way must touch pageable memory on the calling thread */
	CT_DONE_BY_LOOP = -3, /* it has succeeded, but only by the driver's plain calls */
};

/* The limits on staging where it replaces a program's own call. All zeros mean no limits. */
struct ct_constraints {
	bool needs_idle_stream;
	bool must_return;    /* without more than a brief wait for the GPU */
	bool awaits_arrival; /* of an upload */
	size_t early_bytes;  /* the most to read before the stream's earlier work has ended */
};

/* Where a batch goes. */
struct ct_target {
	const struct ct_context *context; /* the stream's, and current */
	CUstream stream;
	int route;
	bool is_captured;
	bool may_block, reads_now; /* the caller's flags */
	struct ct_constraints constraints;
	struct ct_delegate *delegate;

	/* See struct copytune_answer. */
	unsigned link_blocks, threads;
	size_t chunk_bytes;

	/* For the probe. */
	bool is_measured;   /* staging never declines */
	bool keeps_threads; /* to that number, so that numbers can be compared */

	struct ct_module *module; /* filled in by the kernel's `prepare` */
};

/* Whether the CPU would read pageable sources out of the stream's order, if it read them now. */
static inline bool ct_target_must_await(const struct ct_target *target)
{
	return !target->reads_now && !target->is_captured;
}

/* What the policy needs to know of a scanned batch itself. */
static inline struct copytune_question ct_question_about(const struct ct_batch *batch, int route)
{
	return (struct copytune_question){
		.size = sizeof(struct copytune_question),
		.route = route,
		.count = batch->count,
		.total_bytes = batch->total_bytes,
		.largest_bytes = batch->largest_bytes,
		.form = batch->rows ? ct_batch_form(batch, route) : COPYTUNE_FORM_BATCH,
		.is_unaligned = (batch->dst_span.low | batch->src_span.low | batch->total_bytes) %
					CT_ALIGNED_BYTES !=
				0,
	};
}

/* Whether a strategy can run the batch as it is given. */
static inline bool ct_strategy_takes(int strategy, const struct ct_batch *batch)
{
	const struct ct_strategy *row = &ct_strategy_table[strategy];

	return !batch->rows ||
	       (ct_rows_are_strided(batch->rows) ? row->takes_strides : row->takes_indices);
}

struct ct_strategy_ops {
	/* Optional. Gives CUDA_ERROR_NOT_READY if it could run, but only after a wait. */
	CUresult (*prepare)(struct ct_target *target, bool may_wait);
	/* Enqueues a scanned batch that it takes. */
	CUresult (*run)(const struct ct_batch *batch, const struct ct_target *target);
};

#define CT_DECLARE_OPS(value, name, ...) extern const struct ct_strategy_ops ct_##name##_ops;
CT_STRATEGY_ROWS(CT_DECLARE_OPS)

CUresult ct_strategy_prepare(int strategy, struct ct_target *target, bool may_wait);
CUresult ct_strategy_run(int strategy, const struct ct_batch *batch,
			 const struct ct_target *target);
