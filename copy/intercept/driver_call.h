/* SPDX-License-Identifier: Apache-2.0 */
/* What libcopytune-preload hands to libcopytune-cuda of the same release. It is not for others. */
#pragma once

#include "copy/batch/batch.h"

#define CT_PRIVATE_VERSION "COPYTUNE_CUDA_PRIVATE_1.2.0"

/* What the driver promises for a call. */
enum ct_contract {
	CT_NOT_UNDERSTOOD, /* only the driver can keep it */
	/* Waits for the stream, then reads a pageable source or fills a pageable destination. */
	CT_SYNCHRONOUS,
	/* Reads a pageable source at once, and returns when a pageable destination is filled. */
	CT_ASYNCHRONOUS,
	/* The batch call, by its CU_MEMCPY_SRC_ACCESS_ORDER_*. */
	CT_IN_STREAM_ORDER,
	CT_DURING_CALL,
	CT_IN_ANY_ORDER,
};

/* A program's call to the driver. */
struct ct_driver_call {
	CUresult (*run)(const struct ct_driver_call *original); /* makes it, just as it was */
	enum ct_contract contract;
	int strategy;          /* that it amounts to */
	unsigned routes;       /* that its form allows */
	CUstream stream;       /* never 0 */
	struct ct_batch batch; /* Not scanned. With no arrays, its count and total still hold. */
};

/* Makes the call, or something faster that keeps its contract. */
CUresult copytune_private_intercept(const struct ct_driver_call *original);

/* Single copies up to this size need not be handed over: each is made as it was, and uncounted. */
size_t copytune_private_unseen_bytes(void);

/* Nothing runs in a new context, so the kernel can be loaded with no wait. */
void copytune_private_context_was_made(CUcontext handle);
