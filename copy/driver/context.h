/* SPDX-License-Identifier: Apache-2.0 */
/* Making a stream's context current for the length of a call. */
#pragma once

#include <stdbool.h>

#include "copy/driver/cuda_abi.h"

#define CT_NO_CONTEXT_ID (~0ULL) /* before CUDA 12 */

struct ct_context {
	CUcontext handle;
	unsigned long long id; /* unique in the process, or CT_NO_CONTEXT_ID */
	CUdevice device;
	bool pushed, retained;
};

/*
 * Makes the stream's context current, until ct_context_leave(). A default stream belongs to the
 * current context. If the thread has none, the primary context is used: that of the device which
 * holds `dst` or `src` (either may be NULL), or else that of device 0.
 */
CUresult ct_context_enter(struct ct_context *context, CUstream stream, const void *dst,
			  const void *src);

/* The primary context of a device, which must be in use. */
CUresult ct_context_enter_primary(struct ct_context *context, int ordinal);

void ct_context_leave(const struct ct_context *context);

static inline bool ct_stream_is_legacy(CUstream stream)
{
	return !stream || stream == CU_STREAM_LEGACY;
}

/* Whether the stream is being captured. It is also true if the driver cannot tell. */
bool ct_stream_is_captured(CUstream stream);

/* A CU_DEVICE_ATTRIBUTE_* that is true or false. False if the driver does not know it. */
bool ct_device_has(CUdevice device, int attribute);

/* Fills in the CUDA version, and the UUID and name if the device answers. */
struct ct_gpu;
void ct_device_identify(CUdevice device, struct ct_gpu *gpu);

/* Whether registered memory has another address on the device than on the host, as under WSL 2. */
bool ct_device_has_aliases(CUdevice device);

/* A CU_MEMORYTYPE_*, or 0 if the driver knows nothing of the address. The cheapest query. */
unsigned ct_address_type(const void *address);

static inline bool ct_address_is_pageable(const void *address)
{
	return ct_address_type(address) == 0;
}

/* The same, but false if the query fails, as it may after a fault or during exit. */
bool ct_address_is_surely_pageable(const void *address);
