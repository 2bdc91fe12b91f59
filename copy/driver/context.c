/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/driver/context.h"

#include <stdatomic.h>

#include "base/macros.h"
#include "base/text.h"
#include "copy/driver/driver.h"
#include "policy/policy.h"

/* The device that holds an address, or -1. Needs no current context. */
static int device_of(const void *address)
{
	static const int attributes[] = { CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
					  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL };
	unsigned type = 0;
	int owner = -1;

	ct_cuda.cuPointerGetAttributes(CT_LENGTH(attributes), attributes,
				       (void *[]){ &type, &owner }, (CUdeviceptr)address);
	return type == CU_MEMORYTYPE_DEVICE ? owner : -1;
}

/* Fails unless the context is active: retaining would create it, and releasing would destroy it. */
static CUresult retain_primary(struct ct_context *context, int ordinal)
{
	CUresult result = ct_cuda.cuDeviceGet(&context->device, ordinal);
	unsigned flags;
	int active = 0;

	if (result == CUDA_SUCCESS)
		result = ct_cuda.cuDevicePrimaryCtxGetState(context->device, &flags, &active);
	if (result == CUDA_SUCCESS)
		result =
			active ? ct_cuda.cuDevicePrimaryCtxRetain(&context->handle, context->device)
			       : CUDA_ERROR_INVALID_CONTEXT;
	context->retained = result == CUDA_SUCCESS;
	return result;
}

static CUresult make_current(struct ct_context *context, CUcontext current)
{
	CUresult result = CUDA_SUCCESS;

	if (context->handle != current) {
		result = ct_cuda.cuCtxPushCurrent(context->handle);
		context->pushed = result == CUDA_SUCCESS;
	}
	if (result == CUDA_SUCCESS)
		result = ct_cuda.cuCtxGetDevice(&context->device);
	if (result == CUDA_SUCCESS && ct_cuda.cuCtxGetId)
		ct_cuda.cuCtxGetId(context->handle, &context->id);
	if (result)
		ct_context_leave(context);
	return result;
}

CUresult ct_context_enter_primary(struct ct_context *context, int ordinal)
{
	CUresult result;

	*context = (struct ct_context){ .id = CT_NO_CONTEXT_ID };
	result = retain_primary(context, ordinal);
	return result ? result : make_current(context, NULL);
}

CUresult ct_context_enter(struct ct_context *context, CUstream stream, const void *dst,
			  const void *src)
{
	CUcontext current = NULL;
	CUresult result = ct_cuda.cuCtxGetCurrent(&current);

	*context = (struct ct_context){ .handle = current, .id = CT_NO_CONTEXT_ID };
	if (result)
		return result;
	if (!ct_stream_is_legacy(stream) && stream != CU_STREAM_PER_THREAD) {
		result = ct_cuda.cuStreamGetCtx(stream, &context->handle);
	} else if (!current) {
		int ordinal = device_of(dst);

		if (ordinal < 0)
			ordinal = device_of(src);
		return ct_context_enter_primary(context, CT_MAX(ordinal, 0));
	}
	return result ? result : make_current(context, current);
}

void ct_context_leave(const struct ct_context *context)
{
	CUcontext popped;

	if (context->pushed)
		ct_cuda.cuCtxPopCurrent(&popped);
	if (context->retained)
		ct_cuda.cuDevicePrimaryCtxRelease(context->device);
}

bool ct_stream_is_captured(CUstream stream)
{
	int status = 0;

	return !ct_stream_is_legacy(stream) &&
	       (ct_cuda.cuStreamIsCapturing(stream, &status) || status);
}

bool ct_device_has(CUdevice device, int attribute)
{
	int value = 0;

	ct_cuda.cuDeviceGetAttribute(&value, attribute, device);
	return value;
}

void ct_device_identify(CUdevice device, struct ct_gpu *gpu)
{
	unsigned char uuid[16];

	gpu->cuda = ct_cuda.version;
	if (ct_cuda.cuDeviceGetName(gpu->name, sizeof(gpu->name) - 1, device) ||
	    ct_cuda.cuDeviceGetUuid(uuid, device))
		return;
	ct_text_clean(gpu->name);
	ct_uuid_from_bytes(gpu->uuid, uuid);
}

bool ct_device_has_aliases(CUdevice device)
{
	static _Atomic unsigned long long known_to_have_none;
	unsigned long long bit = device < 64 ? 1ULL << device : 0;

	if (known_to_have_none & bit)
		return false;
	if (!ct_device_has(device, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM))
		return true;
	known_to_have_none |= bit;
	return false;
}

static CUresult query_type(const void *address, unsigned *type)
{
	*type = 0;
	return ct_cuda.cuPointerGetAttributes(1, (int[]){ CU_POINTER_ATTRIBUTE_MEMORY_TYPE },
					      (void *[]){ type }, (CUdeviceptr)address);
}

unsigned ct_address_type(const void *address)
{
	unsigned type;

	query_type(address, &type);
	return type;
}

bool ct_address_is_surely_pageable(const void *address)
{
	unsigned type;

	return query_type(address, &type) == CUDA_SUCCESS && type == 0;
}
