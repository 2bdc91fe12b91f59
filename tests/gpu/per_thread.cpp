/* SPDX-License-Identifier: Apache-2.0 */
// A caller as nvcc --default-stream per-thread builds it.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM 1

#include <copytune_cuda.h>

int copy_on_per_thread_stream_0(void *dst, const void *src, size_t bytes)
{
	return copytune_memcpy_async(dst, src, bytes, 0);
}
