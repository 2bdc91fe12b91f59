/* SPDX-License-Identifier: Apache-2.0 */
/* The functions of copytune_cuda.h. */
#include <string.h>

#include "copy/batch/rows.h"
#include "copy/driver/driver.h"
#include "copy/plan/captures.h"
#include "copy/plan/planner.h"
#include "copy/start.h"
#include "copy/strategies/kernel/module.h"
#include "policy/vocabulary.h"

#define KNOWN_FLAGS                                                                                \
	(COPYTUNE_NO_KERNEL | COPYTUNE_NO_LOOP | COPYTUNE_MAY_BLOCK | COPYTUNE_NO_LOAD |           \
	 COPYTUNE_READ_NOW)

/* The sizes of the structs in the releases that brought them. */
#define LEAST_OPTIONS_BYTES 24
#define LEAST_BLOCKS_BYTES (offsetof(struct copytune_blocks, out_of_range) + sizeof(unsigned *))

/*
 * Copies a struct that starts with its size. A caller built against a later release is served, as
 * long as it asks for nothing new.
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

static bool read_options(const struct copytune_options *given, struct copytune_options *options)
{
	return read_struct(given, LEAST_OPTIONS_BYTES, options, sizeof(*options)) &&
	       (unsigned)options->goal < CT_GOAL_END && (unsigned)options->route < CT_ROUTE_END &&
	       !(options->flags & ~KNOWN_FLAGS) && !options->reserved;
}

static CUresult copy_scanned(struct ct_request *request, const struct ct_batch *batch)
{
	CUresult result;

	if (!ct_start())
		return CUDA_ERROR_NOT_INITIALIZED;
	request->strategies =
		ct_strategies_left_by(request->options.flags) & ct_environment.strategies;
	result = ct_context_enter(&request->context, request->stream, batch->dsts[0],
				  batch->srcs[0]);
	if (result)
		return result;
	result = ct_dispatch(request, batch);
	ct_context_leave(&request->context);
	return result;
}

static int copy(void *const *dsts, const void *const *srcs, const size_t *sizes, size_t count,
		CUstream stream, const struct copytune_options *options)
{
	struct ct_batch batch = { .dsts = dsts, .srcs = srcs, .sizes = sizes, .count = count };
	struct ct_request request = { .stream = stream };
	struct ct_list without_empties;
	CUresult result;

	if (options && !read_options(options, &request.options))
		return CUDA_ERROR_INVALID_VALUE;
	if (count == 0)
		return CUDA_SUCCESS;
	if (!dsts || !srcs || !sizes)
		return CUDA_ERROR_INVALID_VALUE;
	if (ct_batch_scan(&batch))
		return copy_scanned(&request, &batch);
	result = ct_batch_select(&batch, NULL, 0, &without_empties);
	if (result == CUDA_SUCCESS && without_empties.batch.count)
		result = copy_scanned(&request, &without_empties.batch);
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
	/* The driver has no 2D call that spares the caller a wait for pageable memory. */
	struct ct_request request = { .stream = stream, .options.flags = COPYTUNE_MAY_BLOCK };
	struct ct_strided strided;

	if (dst_pitch < width || src_pitch < width)
		return CUDA_ERROR_INVALID_VALUE;
	if (width == 0 || height == 0)
		return CUDA_SUCCESS;
	ct_strided_init(&strided, dst, dst_pitch, src, src_pitch, width, height);
	return ct_batch_scan(&strided.batch) ? copy_scanned(&request, &strided.batch)
					     : CUDA_ERROR_INVALID_VALUE;
}

/* Managed memory counts as the device's. */
static bool place_indices(struct ct_side *side, size_t index_bytes)
{
	if (!side->indices)
		return true;
	side->on_device = ct_address_type(side->indices) == CU_MEMORYTYPE_DEVICE;
	return (index_bytes == sizeof(int32_t) || index_bytes == sizeof(int64_t)) &&
	       (uintptr_t)side->indices % index_bytes == 0;
}

static CUresult copy_blocks(struct ct_request *request, const struct copytune_blocks *blocks)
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
	    !place_indices(&rows.dst, rows.index_bytes) ||
	    !place_indices(&rows.src, rows.index_bytes) || !ct_batch_scan(&batch))
		return CUDA_ERROR_INVALID_VALUE;
	return copy_scanned(request, &batch);
}

int copytune_copy_blocks_async(const struct copytune_blocks *blocks, struct CUstream_st *stream,
			       const struct copytune_options *options)
{
	struct ct_request request = { .stream = stream };
	struct copytune_blocks known = { 0 };

	if (!blocks || !read_struct(blocks, LEAST_BLOCKS_BYTES, &known, sizeof(known)) ||
	    (options && !read_options(options, &request.options)))
		return CUDA_ERROR_INVALID_VALUE;
	if (known.layer_count == 0 || known.index_count == 0 || known.block_bytes == 0)
		return CUDA_SUCCESS;
	return copy_blocks(&request, &known);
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
