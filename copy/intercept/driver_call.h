/* SPDX-License-Identifier: Apache-2.0 */
/* The private interface between libcopytune-preload and libcopytune-cuda of the same release. */
#pragma once

#include "copy/batch/batch.h"

#define CT_PRIVATE_VERSION "COPYTUNE_CUDA_PRIVATE_1.2.0"

/* What the driver promises for a call. */
enum ct_contract {
	CT_NOT_UNDERSTOOD, /* so only the driver can keep its promises */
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
	enum ct_contract contract;
	int strategy;    /* that the call amounts to */
	unsigned routes; /* that this entry point can take, as bits */
	CUstream stream; /* with 0 replaced by the default stream that it stands for */
	struct ct_batch
		batch; /* not scanned; if it has no arrays, its count and total still hold */

	/* Makes the call, exactly as the program made it. Only `run` uses the other three. */
	CUresult (*run)(const struct ct_driver_call *call);
	void *function;
	CUstream given_stream;
	const void *arguments;
};

/* Makes the call, or a faster copy that keeps its contract. */
CUresult copytune_private_intercept(const struct ct_driver_call *call);

/*
 * A single copy of up to this size may skip copytune_private_intercept(), which would pass it on.
 */
size_t copytune_private_bypass_bytes(void);

/* Nothing runs yet in a new context, so the copy kernel can be loaded there with no wait. */
void copytune_private_context_was_made(CUcontext handle);
