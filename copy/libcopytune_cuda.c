/* SPDX-License-Identifier: Apache-2.0 */
/* The functions of copytune_cuda.h. */
#include <string.h>

#include "base/clock.h"
#include "copy/copytune_cuda.h"
#include "copy/driver/driver.h"
#include "copy/execute.h"
#include "copy/host_memory.h"
#include "copy/plan/captures.h"
#include "copy/plan/planner.h"
#include "copy/start.h"
#include "copy/stats/counters.h"
#include "copy/strategies/kernel/module.h"
#include "policy/view.h"
#include "policy/vocabulary.h"

#define KNOWN_FLAGS                                                                                \
	(COPYTUNE_NO_KERNEL | COPYTUNE_NO_LOOP | COPYTUNE_MAY_BLOCK | COPYTUNE_NO_LOAD |           \
	 COPYTUNE_READ_NOW)

/* The sizes of the structs in the releases that brought them. */
#define LEAST_OPTIONS_BYTES 24
#define LEAST_BLOCKS_BYTES (offsetof(struct copytune_blocks, out_of_range) + sizeof(unsigned *))

/*
 * Copies a struct that starts with its size. A larger struct, from a caller built against a later
 * release, is accepted if all the members that this release does not know are 0.
 */
static bool read_struct(const void *given, size_t least_bytes, void *known, size_t known_bytes)
{
	size_t bytes = *(const size_t *)given;

	if (bytes < least_bytes)
		return false;
	for (size_t i = known_bytes; i < bytes; i++)
		if (((const unsigned char *)given)[i])
			return false;
	memcpy(known, given, CT_MIN(bytes, known_bytes));
	return true;
}

/* `given` may be NULL. The constraints still lack what the environment rules out. */
static bool read_options(const struct copytune_options *given, struct ct_constraints *constraints)
{
	struct copytune_options options = { 0 };

	if (given &&
	    (!read_struct(given, LEAST_OPTIONS_BYTES, &options, sizeof(options)) ||
	     (unsigned)options.goal >= CT_GOAL_END || (unsigned)options.route >= CT_ROUTE_END ||
	     options.flags & ~KNOWN_FLAGS || options.reserved))
		return false;
	*constraints = (struct ct_constraints){
		.strategies = ct_strategies_left_by(options.flags),
		.route = options.route,
		.goal = options.goal,
		.may_block = options.flags & COPYTUNE_MAY_BLOCK,
		.reads_now = options.flags & COPYTUNE_READ_NOW,
		.may_load = !(options.flags & COPYTUNE_NO_LOAD),
		.may_sample = true,
	};
	return true;
}

/* What the caller would have done without copytune. */
static int strategy_asked(const struct ct_batch *batch)
{
	return batch->rows && ct_rows_are_strided(batch->rows)
		       ? COPYTUNE_STRATEGY_LOOP
		       : (int)ct_fixed_rule(batch->largest_bytes);
}

static CUresult run_plan(const struct ct_plan *plan, const struct ct_call *call)
{
	if (ct_environment.logs)
		ct_plan_print(plan);
	return ct_execute(plan, call);
}

static CUresult run_plans(struct ct_planner *planner)
{
	struct ct_plan plan;
	double start_us = 0;

	for (;;) {
		CUresult result = ct_planner_next(planner, &plan);

		if (result || !plan.batch)
			return result;
		if (ct_is_counting && start_us == 0)
			start_us = ct_now_us();
		result = run_plan(&plan, &planner->call);
		if (result == CT_WOULD_FAULT) {
			ct_plan_use_loop(&plan, CT_FAULT_REASON);
			result = run_plan(&plan, &planner->call);
		}
		if (result)
			return result;
		if (ct_is_counting && plan.counted_batch) {
			ct_count_call(plan.counted_batch, plan.target.route,
				      strategy_asked(plan.counted_batch), plan.counted_strategy,
				      start_us);
			start_us = 0;
		}
	}
}

/* The batch must be scanned, and have at least one copy. */
static CUresult enqueue(const struct ct_batch *batch, CUstream stream,
			struct ct_constraints *constraints)
{
	struct ct_context context;
	struct ct_planner planner;
	CUresult result;

	if (!ct_start())
		return CUDA_ERROR_NOT_INITIALIZED;
	constraints->strategies &= ct_environment.strategies;
	constraints->may_pin = ct_environment.tunes_pinning;
	result = ct_context_enter(&context, stream, batch->dsts[0], batch->srcs[0]);
	if (result)
		return result;
	ct_planner_init(&planner, &context, stream, constraints, batch);
	result = run_plans(&planner);
	/*
	 * Looking for seams beforehand would cost every call more pointer queries. What was
	 * enqueued before the driver refused is now copied twice, which does no harm.
	 */
	if (result == CUDA_ERROR_INVALID_VALUE) {
		result = ct_planner_cut_at_seams(&planner);
		if (result == CUDA_SUCCESS)
			result = run_plans(&planner);
	}
	ct_planner_free(&planner);
	ct_context_leave(&context);
	return result;
}

static int copy(void *const *dsts, const void *const *srcs, const size_t *sizes, size_t count,
		CUstream stream, const struct copytune_options *options)
{
	struct ct_batch batch = { .dsts = dsts, .srcs = srcs, .sizes = sizes, .count = count };
	struct ct_constraints constraints;
	struct ct_list without_empties;
	CUresult result;

	if (!read_options(options, &constraints))
		return CUDA_ERROR_INVALID_VALUE;
	if (count == 0)
		return CUDA_SUCCESS;
	if (!dsts || !srcs || !sizes)
		return CUDA_ERROR_INVALID_VALUE;
	if (ct_batch_scan(&batch))
		return enqueue(&batch, stream, &constraints);
	without_empties = (struct ct_list){ 0 };
	result = ct_batch_select(&batch, NULL, 0, &without_empties);
	if (result == CUDA_SUCCESS && without_empties.batch.count)
		result = enqueue(&without_empties.batch, stream, &constraints);
	ct_list_free(&without_empties);
	return result;
}

int copytune_memcpy_async(void *dst, const void *src, size_t size, struct CUstream_st *stream)
{
	return copy(&dst, &src, &size, 1, stream, NULL);
}

int copytune_memcpy_batch_async(void *const *dsts, const void *const *srcs, const size_t *sizes,
				size_t count, struct CUstream_st *stream)
{
	return copy(dsts, srcs, sizes, count, stream, NULL);
}

int copytune_memcpy_batch_async_ex(void *const *dsts, const void *const *srcs, const size_t *sizes,
				   size_t count, struct CUstream_st *stream,
				   const struct copytune_options *options)
{
	return copy(dsts, srcs, sizes, count, stream, options);
}

int copytune_memcpy_2d_async(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
			     size_t width, size_t height, struct CUstream_st *stream)
{
	struct ct_constraints constraints;
	struct ct_strided strided;

	if (dst_pitch < width || src_pitch < width)
		return CUDA_ERROR_INVALID_VALUE;
	if (width == 0 || height == 0)
		return CUDA_SUCCESS;
	read_options(NULL, &constraints);
	/* Every 2D call of the driver makes the caller wait for pageable memory. */
	constraints.may_block = true;
	ct_strided_init(&strided, dst, dst_pitch, src, src_pitch, width, height);
	return ct_batch_scan(&strided.batch) ? enqueue(&strided.batch, stream, &constraints)
					     : CUDA_ERROR_INVALID_VALUE;
}

/* Managed memory counts as the device's. */
static bool locate_indices(struct ct_side *side, size_t index_bytes)
{
	if (!side->indices)
		return true;
	side->on_device = ct_address_type(side->indices) == CU_MEMORYTYPE_DEVICE;
	return (index_bytes == sizeof(int32_t) || index_bytes == sizeof(int64_t)) &&
	       (uintptr_t)side->indices % index_bytes == 0;
}

static CUresult copy_blocks(const struct copytune_blocks *blocks, CUstream stream,
			    struct ct_constraints *constraints)
{
	struct ct_rows rows = {
		.dst = { blocks->dst_stride_bytes, blocks->dst_blocks, blocks->dst_indices, false },
		.src = { blocks->src_stride_bytes, blocks->src_blocks, blocks->src_indices, false },
		.layers = blocks->layer_count,
		.count = blocks->index_count,
		.bytes = blocks->block_bytes,
		.index_bytes = blocks->index_bytes,
		.out_of_range = blocks->out_of_range,
	};
	struct ct_batch batch = { .dsts = blocks->dst_layers,
				  .srcs = blocks->src_layers,
				  .rows = &rows };

	if (!ct_start())
		return CUDA_ERROR_NOT_INITIALIZED;
	if (!batch.dsts || !batch.srcs || (uintptr_t)rows.out_of_range % sizeof(unsigned) ||
	    !locate_indices(&rows.dst, rows.index_bytes) ||
	    !locate_indices(&rows.src, rows.index_bytes) || !ct_batch_scan(&batch))
		return CUDA_ERROR_INVALID_VALUE;
	return enqueue(&batch, stream, constraints);
}

int copytune_copy_blocks_async(const struct copytune_blocks *blocks, struct CUstream_st *stream,
			       const struct copytune_options *options)
{
	struct ct_constraints constraints;
	struct copytune_blocks known = { 0 };

	if (!blocks || !read_struct(blocks, LEAST_BLOCKS_BYTES, &known, sizeof(known)) ||
	    !read_options(options, &constraints))
		return CUDA_ERROR_INVALID_VALUE;
	if (known.layer_count == 0 || known.index_count == 0 || known.block_bytes == 0)
		return CUDA_SUCCESS;
	return copy_blocks(&known, stream, &constraints);
}

int copytune_load_kernel(struct CUstream_st *stream)
{
	struct ct_module *module;
	struct ct_context context;
	CUresult result;

	if (!ct_start())
		return CUDA_ERROR_NOT_INITIALIZED;
	if (!(ct_environment.strategies & 1U << COPYTUNE_STRATEGY_KERNEL))
		return CUDA_SUCCESS;
	result = ct_context_enter(&context, stream, NULL, NULL);
	if (result)
		return result;
	result = ct_module_get(&context, false, &module);
	if (result == CUDA_ERROR_NOT_READY) {
		result = ct_module_get(&context, true, &module);
		ct_captures_forget(&context);
	}
	ct_context_leave(&context);
	return result;
}

int copytune_host_alloc(void **memory, size_t size, unsigned flags)
{
	struct ct_context context;
	CUresult result;

	if (!memory)
		return CUDA_ERROR_INVALID_VALUE;
	if (!ct_start())
		return CUDA_ERROR_NOT_INITIALIZED;
	result = ct_context_enter(&context, CU_STREAM_LEGACY, NULL, NULL);
	if (result)
		return result;
	result = ct_host_alloc(memory, size, flags, false);
	ct_context_leave(&context);
	return result;
}

int copytune_host_free(void *memory)
{
	if (!memory)
		return CUDA_SUCCESS;
	return ct_start() ? ct_host_free(memory) : CUDA_ERROR_NOT_INITIALIZED;
}
