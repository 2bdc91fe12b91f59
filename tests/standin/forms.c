/* SPDX-License-Identifier: Apache-2.0 */
/* The forms of forms.h, in terms of the calls of memcpy.c. */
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
/* clang-format on */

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

void *find_form(const char *wanted, int cuda, bool is_per_thread)
{
	void *found = NULL;

#define FIND(name, version, ending, since, type)                                                   \
	if (strcmp(#name, wanted) == 0 && cuda >= (since))                                         \
		found = is_per_thread ? (void *)name##version##ending : (void *)name##version;
	FORMS(FIND)
	return found;
}
