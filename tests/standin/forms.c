/* SPDX-License-Identifier: Apache-2.0 */
/* The forms of forms.h, in terms of the calls of memcpy.c, volumes.c and stream.c. */
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

static CUstream per_thread(CUstream stream)
{
	return stream ? stream : CU_STREAM_PER_THREAD;
}

static CUresult copy_waiting(void *dst, const void *src, size_t bytes, CUstream stream)
{
	CUresult result = cuStreamSynchronize(stream);

	if (!result)
		result = cuMemcpyAsync(dst, src, bytes, stream);
	return result ? result : cuStreamSynchronize(stream);
}

static CUresult copy_rows_waiting(const CUDA_MEMCPY2D *copy, CUstream stream)
{
	CUresult result = cuStreamSynchronize(stream);

	if (!result)
		result = cuMemcpy2DAsync_v2(copy, stream);
	return result ? result : cuStreamSynchronize(stream);
}

static CUresult copy_volume_waiting(const CUDA_MEMCPY3D *copy, CUstream stream)
{
	CUresult result = cuStreamSynchronize(stream);

	if (!result)
		result = cuMemcpy3DAsync_v2(copy, stream);
	return result ? result : cuStreamSynchronize(stream);
}

#define COPY(symbol, stream)                                                                       \
	CUresult symbol(void *dst, const void *src, size_t bytes)                                  \
	{                                                                                          \
		return copy_waiting(dst, src, bytes, stream);                                      \
	}

#define COPY_ASYNC(symbol, meant)                                                                  \
	CUresult symbol(void *dst, const void *src, size_t bytes, CUstream stream)                 \
	{                                                                                          \
		return cuMemcpyAsync(dst, src, bytes, meant);                                      \
	}

#define ROWS(symbol, stream)                                                                       \
	CUresult symbol(const CUDA_MEMCPY2D *copy)                                                 \
	{                                                                                          \
		return copy_rows_waiting(copy, stream);                                            \
	}

#define VOLUME(symbol, stream)                                                                     \
	CUresult symbol(const CUDA_MEMCPY3D *copy)                                                 \
	{                                                                                          \
		return copy_volume_waiting(copy, stream);                                          \
	}

#define VOLUME_ASYNC(symbol, meant)                                                                \
	CUresult symbol(const CUDA_MEMCPY3D *copy, CUstream stream)                                \
	{                                                                                          \
		return cuMemcpy3DAsync_v2(copy, meant);                                            \
	}

#define PEER(symbol, stream)                                                                       \
	CUresult symbol(void *dst, CUcontext dst_context, const void *src, CUcontext src_context,  \
			size_t bytes)                                                              \
	{                                                                                          \
		REQUIRE(dst_context &&src_context, CUDA_ERROR_INVALID_CONTEXT);                    \
		return copy_waiting(dst, src, bytes, stream);                                      \
	}

#define PEER_ASYNC(symbol, meant)                                                                  \
	CUresult symbol(void *dst, CUcontext dst_context, const void *src, CUcontext src_context,  \
			size_t bytes, CUstream stream)                                             \
	{                                                                                          \
		REQUIRE(dst_context &&src_context, CUDA_ERROR_INVALID_CONTEXT);                    \
		return cuMemcpyAsync(dst, src, bytes, meant);                                      \
	}

#define ATTRIBUTED(symbol, meant)                                                                  \
	CUresult symbol(void *dst, const void *src, size_t bytes, CUmemcpyAttributes *attributes,  \
			CUstream stream)                                                           \
	{                                                                                          \
		return cuMemcpyBatchAsync_v2(&dst, &src, &bytes, 1, attributes, &(size_t){ 0 }, 1, \
					     meant);                                               \
	}

#define ATTRIBUTED_3D(symbol, meant)                                                               \
	CUresult symbol(CUDA_MEMCPY3D_BATCH_OP *operation, unsigned long long flags,               \
			CUstream stream)                                                           \
	{                                                                                          \
		return cuMemcpy3DBatchAsync_v2(1, operation, flags, meant);                        \
	}

#define BATCH_3D_12(symbol, meant)                                                                 \
	CUresult symbol(size_t count, CUDA_MEMCPY3D_BATCH_OP *operations, size_t *failed,          \
			unsigned long long flags, CUstream stream)                                 \
	{                                                                                          \
		*failed = SIZE_MAX;                                                                \
		return cuMemcpy3DBatchAsync_v2(count, operations, flags, meant);                   \
	}

/* clang-format off */
COPY(cuMemcpy, NULL)
COPY(cuMemcpyHtoD_v2, NULL)
COPY(cuMemcpyDtoH_v2, NULL)
COPY(cuMemcpyDtoD_v2, NULL)
COPY(cuMemcpy_ptds, CU_STREAM_PER_THREAD)
COPY(cuMemcpyHtoD_v2_ptds, CU_STREAM_PER_THREAD)
COPY(cuMemcpyDtoH_v2_ptds, CU_STREAM_PER_THREAD)
COPY(cuMemcpyDtoD_v2_ptds, CU_STREAM_PER_THREAD)
COPY_ASYNC(cuMemcpyHtoDAsync_v2, stream)
COPY_ASYNC(cuMemcpyDtoHAsync_v2, stream)
COPY_ASYNC(cuMemcpyDtoDAsync_v2, stream)
COPY_ASYNC(cuMemcpyAsync_ptsz, per_thread(stream))
COPY_ASYNC(cuMemcpyHtoDAsync_v2_ptsz, per_thread(stream))
COPY_ASYNC(cuMemcpyDtoHAsync_v2_ptsz, per_thread(stream))
COPY_ASYNC(cuMemcpyDtoDAsync_v2_ptsz, per_thread(stream))
ROWS(cuMemcpy2D_v2, NULL)
ROWS(cuMemcpy2DUnaligned_v2, NULL)
ROWS(cuMemcpy2D_v2_ptds, CU_STREAM_PER_THREAD)
ROWS(cuMemcpy2DUnaligned_v2_ptds, CU_STREAM_PER_THREAD)
VOLUME(cuMemcpy3D_v2, NULL)
VOLUME(cuMemcpy3DPeer, NULL)
VOLUME(cuMemcpy3D_v2_ptds, CU_STREAM_PER_THREAD)
VOLUME(cuMemcpy3DPeer_ptds, CU_STREAM_PER_THREAD)
VOLUME_ASYNC(cuMemcpy3DPeerAsync, stream)
VOLUME_ASYNC(cuMemcpy3DAsync_v2_ptsz, per_thread(stream))
VOLUME_ASYNC(cuMemcpy3DPeerAsync_ptsz, per_thread(stream))
PEER(cuMemcpyPeer, NULL)
PEER(cuMemcpyPeer_ptds, CU_STREAM_PER_THREAD)
PEER_ASYNC(cuMemcpyPeerAsync, stream)
PEER_ASYNC(cuMemcpyPeerAsync_ptsz, per_thread(stream))
ATTRIBUTED(cuMemcpyWithAttributesAsync, stream)
ATTRIBUTED(cuMemcpyWithAttributesAsync_ptsz, per_thread(stream))
ATTRIBUTED_3D(cuMemcpy3DWithAttributesAsync, stream)
ATTRIBUTED_3D(cuMemcpy3DWithAttributesAsync_ptsz, per_thread(stream))
BATCH_3D_12(cuMemcpy3DBatchAsync, stream)
BATCH_3D_12(cuMemcpy3DBatchAsync_ptsz, per_thread(stream))
/* clang-format on */

CUresult cuMemcpy3DBatchAsync_v2_ptsz(size_t count, CUDA_MEMCPY3D_BATCH_OP *operations,
				      unsigned long long flags, CUstream stream)
{
	return cuMemcpy3DBatchAsync_v2(count, operations, flags, per_thread(stream));
}

CUresult cuMemcpy2DAsync_v2_ptsz(const CUDA_MEMCPY2D *copy, CUstream stream)
{
	return cuMemcpy2DAsync_v2(copy, per_thread(stream));
}

CUresult cuMemcpyBatchAsync_ptsz(void *const *dsts, const void *const *srcs, const size_t *sizes,
				 size_t count, CUmemcpyAttributes *attributes, size_t *firsts,
				 size_t attribute_count, size_t *failed, CUstream stream)
{
	return cuMemcpyBatchAsync(dsts, srcs, sizes, count, attributes, firsts, attribute_count,
				  failed, per_thread(stream));
}

CUresult cuMemcpyBatchAsync_v2_ptsz(void *const *dsts, const void *const *srcs, const size_t *sizes,
				    size_t count, CUmemcpyAttributes *attributes, size_t *firsts,
				    size_t attribute_count, CUstream stream)
{
	/* Unlike the first version, it refuses stream 0. */
	return cuMemcpyBatchAsync_v2(dsts, srcs, sizes, count, attributes, firsts, attribute_count,
				     stream);
}

CUresult cuLaunchHostFunc_ptsz(CUstream stream, void (*function)(void *), void *argument)
{
	return cuLaunchHostFunc(per_thread(stream), function, argument);
}

CUresult cuLaunchHostFunc_v2(CUstream stream, void (*function)(void *), void *argument,
			     unsigned sync_mode)
{
	REQUIRE(sync_mode <= 1, CUDA_ERROR_INVALID_VALUE);
	return cuLaunchHostFunc(stream, function, argument);
}

CUresult cuLaunchHostFunc_v2_ptsz(CUstream stream, void (*function)(void *), void *argument,
				  unsigned sync_mode)
{
	return cuLaunchHostFunc_v2(per_thread(stream), function, argument, sync_mode);
}

struct callback {
	stream_callback *function;
	CUstream stream;
	void *argument;
};

static void call_back(void *given)
{
	struct callback *callback = given;

	callback->function(callback->stream, CUDA_SUCCESS, callback->argument);
	free(callback);
}

CUresult cuStreamAddCallback(CUstream stream, stream_callback *function, void *argument,
			     unsigned flags)
{
	struct callback callback = { function, stream, argument };

	REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
	return cuLaunchHostFunc(stream, call_back,
				memcpy(malloc(sizeof(callback)), &callback, sizeof(callback)));
}

CUresult cuStreamAddCallback_ptsz(CUstream stream, stream_callback *function, void *argument,
				  unsigned flags)
{
	return cuStreamAddCallback(per_thread(stream), function, argument, flags);
}

void *find_form(const char *wanted, int cuda, bool is_per_thread)
{
	void *found = NULL;

#define FIND(name, version, ending, since, type)                                                   \
	if (strcmp(#name, wanted) == 0 && cuda >= (since))                                         \
		found = is_per_thread ? (void *)name##version##ending : (void *)name##version;
	FORMS(FIND)
	HOST_FUNCTION_FORMS(FIND)
	return found;
}
