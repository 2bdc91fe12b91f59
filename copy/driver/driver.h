/* SPDX-License-Identifier: Apache-2.0 */
/* The CUDA driver, loaded at run time. */
#pragma once

#include "copy/driver/cuda_abi.h"

/* X(name, the CUDA version whose signature this is, parameters) */
#define CT_REQUIRED_CALLS(X)                                                                       \
	X(cuInit, 2000, (unsigned flags))                                                          \
	X(cuDriverGetVersion, 2020, (int *version))                                                \
	X(cuGetErrorString, 6000, (CUresult result, const char **text))                            \
	X(cuDeviceGetCount, 2000, (int *count))                                                    \
	X(cuDeviceGet, 2000, (CUdevice * device, int ordinal))                                     \
	X(cuDeviceGetName, 2000, (char *name, int capacity, CUdevice device))                      \
	X(cuDeviceGetUuid, 11040, (unsigned char *bytes, CUdevice device))                         \
	X(cuDeviceGetPCIBusId, 4010, (char *id, int capacity, CUdevice device))                    \
	X(cuDeviceGetAttribute, 2000, (int *value, int attribute, CUdevice device))                \
	X(cuDevicePrimaryCtxGetState, 7000, (CUdevice device, unsigned *flags, int *active))       \
	X(cuDevicePrimaryCtxRetain, 7000, (CUcontext * context, CUdevice device))                  \
	X(cuDevicePrimaryCtxRelease, 11000, (CUdevice device))                                     \
	X(cuCtxGetCurrent, 4000, (CUcontext * context))                                            \
	X(cuCtxPushCurrent, 4000, (CUcontext context))                                             \
	X(cuCtxPopCurrent, 4000, (CUcontext * context))                                            \
	X(cuCtxGetDevice, 2000, (CUdevice * device))                                               \
	X(cuCtxGetFlags, 7000, (unsigned *flags))                                                  \
	X(cuCtxGetStreamPriorityRange, 5050, (int *least, int *greatest))                          \
	X(cuStreamCreate, 2000, (CUstream * stream, unsigned flags))                               \
	X(cuStreamGetCtx, 9020, (CUstream stream, CUcontext * context))                            \
	X(cuStreamGetFlags, 5050, (CUstream stream, unsigned *flags))                              \
	X(cuStreamIsCapturing, 10000, (CUstream stream, int *status))                              \
	X(cuStreamQuery, 2000, (CUstream stream))                                                  \
	X(cuStreamSynchronize, 2000, (CUstream stream))                                            \
	X(cuThreadExchangeStreamCaptureMode, 10010, (int *mode))                                   \
	X(cuEventCreate, 2000, (CUevent * event, unsigned flags))                                  \
	X(cuEventDestroy, 4000, (CUevent event))                                                   \
	X(cuEventQuery, 2000, (CUevent event))                                                     \
	X(cuEventSynchronize, 2000, (CUevent event))                                               \
	X(cuLaunchHostFunc, 10000, (CUstream stream, void (*function)(void *), void *argument))    \
	X(cuEventRecord, 2000, (CUevent event, CUstream stream))                                   \
	X(cuEventElapsedTime, 2000, (float *elapsed_ms, CUevent start, CUevent end))               \
	X(cuMemGetInfo, 3020, (size_t * free_bytes, size_t * total_bytes))                         \
	X(cuMemAlloc, 3020, (void **memory, size_t bytes))                                         \
	X(cuMemFree, 3020, (void *memory))                                                         \
	X(cuMemHostAlloc, 2020, (void **memory, size_t bytes, unsigned flags))                     \
	X(cuMemFreeHost, 2000, (void *memory))                                                     \
	X(cuMemHostRegister, 6050, (void *memory, size_t bytes, unsigned flags))                   \
	X(cuMemHostUnregister, 4000, (void *memory))                                               \
	X(cuMemcpyAsync, 4000, (void *dst, const void *src, size_t bytes, CUstream stream))        \
	X(cuMemcpy2DAsync, 3020, (const CUDA_MEMCPY2D *copy, CUstream stream))                     \
	X(cuMemcpy3DAsync, 3020, (const CUDA_MEMCPY3D *copy, CUstream stream))                     \
	X(cuArray3DGetDescriptor, 3020, (CUDA_ARRAY3D_DESCRIPTOR * shape, void *array))            \
	X(cuPointerGetAttributes, 7000,                                                            \
	  (unsigned count, const int *attributes, void **values, CUdeviceptr address))             \
	X(cuModuleLoadData, 2000, (CUmodule * module, const void *image))                          \
	X(cuModuleUnload, 2000, (CUmodule module))                                                 \
	X(cuModuleGetFunction, 2000, (CUfunction * function, CUmodule module, const char *name))

/* These are NULL where the driver is too old. */
#define CT_OPTIONAL_CALLS(X)                                                                       \
	X(cuLaunchKernelEx, 11060,                                                                 \
	  (const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra))    \
	X(cuCtxGetId, 12000, (CUcontext context, unsigned long long *id))                          \
	X(cuFuncLoad, 12040, (CUfunction function))

struct ct_driver {
	int version;

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define CT_DECLARE(name, since, parameters) CUresult(*name) parameters;
	CT_REQUIRED_CALLS(CT_DECLARE)
	CT_OPTIONAL_CALLS(CT_DECLARE)
#undef CT_DECLARE

	/* The later form of cuStreamGetCtx, which tells a green context from its primary one. */
	CUresult (*stream_contexts)(CUstream stream, CUcontext *context, void **green);

	/* cuMemcpyBatchAsync lost an argument in CUDA 13. At most one of these is set. */
	CUresult (*batch_12)(void *const *dsts, const void *const *srcs, const size_t *sizes,
			     size_t count, CUmemcpyAttributes *attributes, size_t *firsts,
			     size_t attribute_count, size_t *failed, CUstream stream);
	CUresult (*batch_13)(void *const *dsts, const void *const *srcs, const size_t *sizes,
			     size_t count, CUmemcpyAttributes *attributes, size_t *firsts,
			     size_t attribute_count, CUstream stream);
};

/* Valid once ct_driver_load() has succeeded. */
extern struct ct_driver ct_cuda __attribute__((visibility("hidden")));

/* Loads libcuda.so.1, once, without initialising CUDA. Returns NULL, or why it cannot. */
const char *ct_driver_load(void);

/* The driver's words for a result. */
const char *ct_result_text(CUresult result);
