/* SPDX-License-Identifier: Apache-2.0 */
/* Contexts. As in the real driver, a primary context keeps its handle over a reset, not its id. */
#include <stdlib.h>

#include "tests/standin/standin.h"

static struct CUctx_st primaries[MOST_GPUS];
static _Thread_local CUcontext stack[16];
static _Thread_local size_t depth;

CUcontext current_context(void)
{
	return depth && stack[depth - 1]->id ? stack[depth - 1] : NULL;
}

static CUresult activate(CUcontext context, struct gpu *gpu)
{
	static unsigned long long last_id;

	log_call("context gpu=%d", gpu->index);
	misbehave("context", gpu->index);
	REQUIRE(!setting_number("exclusive", gpu->index, 0) ||
			!setting_number("processes", gpu->index, 0),
		CUDA_ERROR_DEVICE_UNAVAILABLE);
	REQUIRE(gpu->free_bytes, CUDA_ERROR_OUT_OF_MEMORY);
	context->gpu = gpu;
	context->id = ++last_id;
	context->fault = CUDA_SUCCESS;
	context->legacy.context = context->per_thread.context = context;
	context->legacy.name = "legacy";
	context->per_thread.name = "per-thread";
	return CUDA_SUCCESS;
}

static void deactivate(CUcontext context)
{
	wait_for_context(context);
	free_memory_of(context);
	context->id = 0;
}

bool standin_has_context(int gpu)
{
	LOCK();
	for (size_t i = 0; i < CT_LENGTH(primaries); i++)
		if (primaries[i].id && primaries[i].gpu->index == gpu)
			return true;
	return false;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
	ENTER_DEVICE(device);
	*flags = 0;
	*active = primaries[device].id != 0;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
	CUresult result;

	ENTER_DEVICE(device);
	result = primaries[device].id ? CUDA_SUCCESS : activate(&primaries[device], gpu_at(device));
	if (result)
		return result;
	primaries[device].references++;
	*context = &primaries[device];
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
	ENTER_DEVICE(device);
	REQUIRE(primaries[device].references, CUDA_ERROR_INVALID_CONTEXT);
	if (--primaries[device].references == 0)
		deactivate(&primaries[device]);
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
	return cuDevicePrimaryCtxRelease_v2(device);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
	ENTER_DEVICE(device);
	deactivate(&primaries[device]);
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
	return cuDevicePrimaryCtxReset_v2(device);
}

static CUresult push(CUcontext context)
{
	REQUIRE(context && depth < CT_LENGTH(stack), CUDA_ERROR_INVALID_VALUE);
	stack[depth++] = context;
	return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
	CUresult result;

	(void)flags;
	ENTER_DEVICE(device);
	*context = keep(sizeof(**context));
	result = activate(*context, gpu_at(device));
	return result ? result : push(*context);
}

CUresult cuCtxDestroy_v2(CUcontext context)
{
	ENTER();
	REQUIRE(context, CUDA_ERROR_INVALID_VALUE);
	REQUIRE(context->id && context != &primaries[context->gpu->ordinal],
		CUDA_ERROR_INVALID_CONTEXT);
	depth -= context == current_context();
	deactivate(context);
	return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext context)
{
	return cuCtxDestroy_v2(context);
}

CUresult standin_green_context(CUcontext *green)
{
	ENTER_CONTEXT();
	*green = keep(sizeof(**green));
	(*green)->primary = owner_of(current_context());
	return activate(*green, current_context()->gpu);
}

CUresult cuCtxSynchronize(void)
{
	ENTER_CONTEXT();
	wait_for_context(current_context());
	return current_context()->fault;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
	ENTER();
	*context = depth ? stack[depth - 1] : NULL;
	return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
	ENTER();
	return push(context);
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
	ENTER();
	REQUIRE(depth, CUDA_ERROR_INVALID_CONTEXT);
	depth--;
	if (context)
		*context = stack[depth];
	return CUDA_SUCCESS;
}

CUresult cuCtxGetFlags(unsigned *flags)
{
	ENTER_CONTEXT();
	*flags = setting_number("blocking_sync", WHOLE_HOST, 0) ? CU_CTX_SCHED_BLOCKING_SYNC : 0;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
	ENTER_CONTEXT();
	*device = current_context()->gpu->ordinal;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
	ENTER();
	if (!context)
		context = current_context();
	REQUIRE(context && context->id, CUDA_ERROR_INVALID_CONTEXT);
	*id = context->id;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
	ENTER_CONTEXT();
	if (least)
		*least = 0;
	if (greatest)
		*greatest = HIGHEST_PRIORITY;
	return CUDA_SUCCESS;
}
