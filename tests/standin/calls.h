/* SPDX-License-Identifier: Apache-2.0 */
/* The driver calls that the stand-in has, beyond those of copy/driver/driver.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "copy/driver/driver.h"
#include "tests/standin/forms.h"

typedef struct CUgraph_st *CUgraph;

enum {
	CUDA_ERROR_INVALID_DEVICE = 101,
	CUDA_ERROR_INVALID_HANDLE = 400,
	CUDA_ERROR_ILLEGAL_ADDRESS = 700,
	CU_COMPUTEMODE_EXCLUSIVE_PROCESS = 3,
};

/* Macros, so that cuda_abi.h may declare those that the product needs. */
#define CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED 712
#define CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED 713
#define CUDA_ERROR_STREAM_CAPTURE_INVALIDATED 901
#define CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED 99
#define CU_MEMHOSTALLOC_WRITECOMBINED 4
#define CU_MEMHOSTREGISTER_READ_ONLY 8
#define CU_STREAM_CAPTURE_MODE_GLOBAL 0

/* Weak, so that a call which the stand-in lacks is one that the driver does not find. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DECLARE_CALL(name, since, parameters) __attribute__((weak)) CUresult name parameters;
CT_REQUIRED_CALLS(DECLARE_CALL)
CT_OPTIONAL_CALLS(DECLARE_CALL)

CUresult cuGetProcAddress(const char *name, void **address, int version, unsigned long long flags);
CUresult cuGetProcAddress_v2(const char *name, void **address, int version,
			     unsigned long long flags, int *status);
CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, void **green);
CUresult cuDeviceGetUuid_v2(unsigned char *bytes, CUdevice device);

/* For the tests' own clients. A graph can also be launched as it was captured. */
CUresult cuArray3DCreate_v2(void **handle, const CUDA_ARRAY3D_DESCRIPTOR *shape);
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);
CUresult cuCtxDestroy(CUcontext context);
CUresult cuCtxDestroy_v2(CUcontext context);
CUresult cuCtxSynchronize(void);
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device);
CUresult cuDevicePrimaryCtxReset(CUdevice device);
CUresult cuDevicePrimaryCtxReset_v2(CUdevice device);
CUresult cuMemAllocHost_v2(void **memory, size_t bytes);
CUresult cuMemAllocManaged(void **memory, size_t bytes, unsigned flags);
CUresult cuMemFreeHost(void *memory);
CUresult cuMemHostGetFlags(unsigned *flags, void *memory);
CUresult cuMemHostRegister(void *memory, size_t bytes, unsigned flags);
CUresult cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags);
CUresult cuMemHostUnregister(void *memory);
CUresult cuPointerGetAttribute(void *value, int attribute, CUdeviceptr address);
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags);
CUresult cuStreamBeginCapture(CUstream stream, int mode);
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph);
CUresult cuGraphInstantiateWithFlags(CUgraph *instance, CUgraph graph, unsigned long long flags);
CUresult cuGraphLaunch(CUgraph graph, CUstream stream);

/* Ours alone; see README.md. */
CUresult standin_compute(CUstream stream, unsigned kernels, unsigned kernel_us, unsigned block_us);
CUresult standin_upload(CUstream stream, unsigned duration_us);
uint64_t standin_pass_us(unsigned duration_us);
CUresult standin_green_context(CUcontext *green);
CUresult standin_host_node(CUstream stream, void (*function)(void *), void *argument);
void standin_move(void *move);
int standin_fork(void);

/* For the stand-in NVML. */
bool standin_has_context(int gpu);
