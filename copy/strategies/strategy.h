/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The ways to copy a batch. The shared library runs them, and the probe times them. A strategy
 * makes no choice: policy/strategies.h says where each may run, and copy/plan/ which one does.
 */
#pragma once

#include "copy/batch/constraints.h"
#include "copy/batch/rows.h"
#include "copy/driver/context.h"
#include "policy/strategies.h"

/*
 * Failures of a strategy that are not the driver's. The whole batch must then be copied another
 * way. A part of it may have been copied already, which does no harm.
 */
enum {
	CT_WOULD_BLOCK = -1, /* to go on would break the constraint `must_return` */
	CT_WOULD_FAULT = -2, /* a helper thread would have faulted in the program's memory */
};

/* Where a batch goes, and the strategy's parameters. */
struct ct_target {
	const struct ct_context *context; /* the stream's, and current */
	CUstream stream;
	bool is_captured;
	struct ct_constraints constraints;
	int route;

	unsigned link_blocks;                  /* for the kernel; see struct copytune_answer */
	const struct ct_staging_plan *staging; /* for the staged strategy */
};

struct ct_strategy_ops {
	/*
	 * Optional. Sets up the strategy's state in a context. Without `may_wait` it gives
	 * CUDA_ERROR_NOT_READY if that would wait for the GPU.
	 */
	CUresult (*prepare)(const struct ct_context *context, bool may_wait);
	/*
	 * Enqueues a scanned batch of a form that the strategy takes, once `prepare` has succeeded.
	 */
	CUresult (*run)(const struct ct_batch *batch, const struct ct_target *target);
};

#define CT_DECLARE_OPS(value, name, ...) extern const struct ct_strategy_ops ct_##name##_ops;
CT_STRATEGY_ROWS(CT_DECLARE_OPS)

CUresult ct_strategy_prepare(int strategy, const struct ct_context *context, bool may_wait);
CUresult ct_strategy_run(int strategy, const struct ct_batch *batch,
			 const struct ct_target *target);

/* Whether a strategy can run the batch in the form in which it is given. */
static inline bool ct_strategy_takes(int strategy, const struct ct_batch *batch)
{
	const struct ct_strategy *row = &ct_strategy_table[strategy];

	return !batch->rows ||
	       (ct_rows_are_strided(batch->rows) ? row->takes_strides : row->takes_indices);
}

/* Whether the CPU must wait for the stream's earlier work before it reads a pageable source. */
static inline bool ct_target_must_await(const struct ct_target *target)
{
	return !target->constraints.reads_now && !target->is_captured;
}
