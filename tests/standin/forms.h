/* SPDX-License-Identifier: Apache-2.0 */
/* The driver's other forms of copies and host functions, by the symbols that programs link. */
#pragma once

#include "copy/driver/cuda_abi.h"

#define PER_THREAD_DEFAULT_STREAM 2 /* a flag of cuGetProcAddress */

typedef CUresult copy_call(void *dst, const void *src, size_t bytes);
typedef CUresult copy_async_call(void *dst, const void *src, size_t bytes, CUstream stream);
typedef CUresult rows_call(const CUDA_MEMCPY2D *copy);
typedef CUresult rows_async_call(const CUDA_MEMCPY2D *copy, CUstream stream);
typedef CUresult volume_call(const CUDA_MEMCPY3D *copy);
typedef CUresult volume_async_call(const CUDA_MEMCPY3D *copy, CUstream stream);
typedef CUresult peer_call(void *dst, CUcontext dst_context, const void *src, CUcontext src_context,
			   size_t bytes);
typedef CUresult peer_async_call(void *dst, CUcontext dst_context, const void *src,
				 CUcontext src_context, size_t bytes, CUstream stream);
typedef CUresult attributed_call(void *dst, const void *src, size_t bytes,
				 CUmemcpyAttributes *attributes, CUstream stream);
typedef CUresult attributed_3d_call(CUDA_MEMCPY3D_BATCH_OP *operation, unsigned long long flags,
				    CUstream stream);
typedef CUresult batch_3d_12_call(size_t count, CUDA_MEMCPY3D_BATCH_OP *operations, size_t *failed,
				  unsigned long long flags, CUstream stream);
typedef CUresult batch_3d_13_call(size_t count, CUDA_MEMCPY3D_BATCH_OP *operations,
				  unsigned long long flags, CUstream stream);
typedef CUresult batch_12_call(void *const *dsts, const void *const *srcs, const size_t *sizes,
			       size_t count, CUmemcpyAttributes *attributes, size_t *firsts,
			       size_t attribute_count, size_t *failed, CUstream stream);
typedef CUresult batch_13_call(void *const *dsts, const void *const *srcs, const size_t *sizes,
			       size_t count, CUmemcpyAttributes *attributes, size_t *firsts,
			       size_t attribute_count, CUstream stream);
typedef void stream_callback(CUstream stream, CUresult status, void *argument);
typedef CUresult launch_call(CUstream stream, void (*function)(void *), void *argument);
typedef CUresult launch_13_call(CUstream stream, void (*function)(void *), void *argument,
				unsigned sync_mode);
typedef CUresult callback_call(CUstream stream, stream_callback *function, void *argument,
			       unsigned flags);

/* X(name, the symbol's version, the per-thread symbol's ending, since which CUDA, type) */
#define FORMS(X)                                                                                   \
	X(cuMemcpy, , _ptds, 7000, copy)                                                           \
	X(cuMemcpyHtoD, _v2, _ptds, 7000, copy)                                                    \
	X(cuMemcpyDtoH, _v2, _ptds, 7000, copy)                                                    \
	X(cuMemcpyDtoD, _v2, _ptds, 7000, copy)                                                    \
	X(cuMemcpyAsync, , _ptsz, 7000, copy_async)                                                \
	X(cuMemcpyHtoDAsync, _v2, _ptsz, 7000, copy_async)                                         \
	X(cuMemcpyDtoHAsync, _v2, _ptsz, 7000, copy_async)                                         \
	X(cuMemcpyDtoDAsync, _v2, _ptsz, 7000, copy_async)                                         \
	X(cuMemcpy2D, _v2, _ptds, 7000, rows)                                                      \
	X(cuMemcpy2DUnaligned, _v2, _ptds, 7000, rows)                                             \
	X(cuMemcpy2DAsync, _v2, _ptsz, 3020, rows_async)                                           \
	X(cuMemcpy3D, _v2, _ptds, 7000, volume)                                                    \
	X(cuMemcpy3DAsync, _v2, _ptsz, 3020, volume_async)                                         \
	X(cuMemcpyPeer, , _ptds, 7000, peer)                                                       \
	X(cuMemcpyPeerAsync, , _ptsz, 7000, peer_async)                                            \
	X(cuMemcpy3DPeer, , _ptds, 7000, volume)                                                   \
	X(cuMemcpy3DPeerAsync, , _ptsz, 7000, volume_async)                                        \
	X(cuMemcpy3DBatchAsync, , _ptsz, 12080, batch_3d_12)                                       \
	X(cuMemcpy3DBatchAsync, _v2, _ptsz, 13000, batch_3d_13)                                    \
	X(cuMemcpyWithAttributesAsync, , _ptsz, 13020, attributed)                                 \
	X(cuMemcpy3DWithAttributesAsync, , _ptsz, 13020, attributed_3d)                            \
	X(cuMemcpyBatchAsync, , _ptsz, 12080, batch_12)                                            \
	X(cuMemcpyBatchAsync, _v2, _ptsz, 13000, batch_13)

#define HOST_FUNCTION_FORMS(X)                                                                     \
	X(cuLaunchHostFunc, , _ptsz, 10000, launch)                                                \
	X(cuLaunchHostFunc, _v2, _ptsz, 13020, launch_13)                                          \
	X(cuStreamAddCallback, , _ptsz, 7000, callback)

/* Weak, since an older driver lacks some. */
#define DECLARE_FORM(name, version, ending, since, type)                                           \
	__attribute__((weak)) type##_call name##version, name##version##ending;
FORMS(DECLARE_FORM)
HOST_FUNCTION_FORMS(DECLARE_FORM)
