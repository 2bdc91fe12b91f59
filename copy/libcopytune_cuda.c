/* The functions of copytune_cuda.h. */
#include <string.h>

#include "copy/captures.h"
#include "copy/dispatch.h"
#include "copy/driver/driver.h"
#include "copy/start.h"
#include "copy/strategies/kernel/module.h"
#include "policy/vocabulary.h"

#define KNOWN_FLAGS                                                                                \
	(COPYTUNE_NO_KERNEL | COPYTUNE_NO_LOOP | COPYTUNE_MAY_BLOCK | COPYTUNE_NO_LOAD |           \
	 COPYTUNE_READ_NOW)

/* The size of struct copytune_options in the first release. */
#define LEAST_OPTIONS_BYTES 24

/* A caller built against a later release is served, as long as it asks for nothing new. */
static bool read_options(const struct copytune_options *given, struct copytune_options *options)
{
	if (given->size < LEAST_OPTIONS_BYTES)
		return false;
	for (size_t i = sizeof(*options); i < given->size; i++)
		if (((const unsigned char *)given)[i])
			return false;
	memcpy(options, given, CT_MIN(given->size, sizeof(*options)));
	return (unsigned)options->goal < CT_GOAL_END && (unsigned)options->route < CT_ROUTE_END &&
	       !(options->flags & ~KNOWN_FLAGS) && !options->reserved;
}

static CUresult copy_scanned(struct ct_request *request, const struct ct_batch *batch)
{
	CUresult result;

	if (!ct_start())
		return CUDA_ERROR_NOT_INITIALIZED;
	request->strategies =
		ct_strategies_left_by(request->options.flags, true) & ct_environment.strategies;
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
	struct ct_batch batch = { .dsts = dsts, .srcs = srcs, .sizes = sizes, .count = count },
			without_empties;
	struct ct_request request = { .stream = stream };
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
	if (result == CUDA_SUCCESS && without_empties.count)
		result = copy_scanned(&request, &without_empties);
	ct_batch_free(&without_empties);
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
