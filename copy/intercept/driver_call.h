/* SPDX-License-Identifier: Apache-2.0 */
/* A program's copy call, as libcopytune-wrappers describes it to libcopytune-cuda. */
#pragma once

#include "copy/batch/batch.h"
#include "policy/routes.h"

#define CT_UPLOADS (CT_ON(H2D) | CT_ON(PAGEABLE_H2D))
#define CT_DOWNLOADS (CT_ON(D2H) | CT_ON(PAGEABLE_D2H))

/* What the driver promises for a call. */
enum ct_contract {
	CT_NOT_UNDERSTOOD, /* so only the driver can keep its promises */
	/* Waits for the stream, then reads a pageable source or fills a pageable destination. */
	CT_SYNCHRONOUS,
	/* Reads a pageable source at once, and returns when a pageable destination is filled. */
	CT_ASYNCHRONOUS,
	/* The calls that take attributes, by their CU_MEMCPY_SRC_ACCESS_ORDER_*. */
	CT_IN_STREAM_ORDER,
	CT_DURING_CALL,
	CT_IN_ANY_ORDER,
};

/* A program's call to the driver. */
struct ct_driver_call {
	enum ct_contract contract;
	int strategy;    /* that the call amounts to */
	unsigned routes; /* that this entry point can take, as bits; UNKNOWN for host to host */
	CUstream stream; /* with 0 replaced by the default stream that it stands for */
	struct ct_batch
		batch; /* not scanned; if it has no arrays, its count and total still hold */

	/* A 2D or 3D call has one of these in place of the batch's arrays. */
	const CUDA_MEMCPY3D *volume;
	const CUDA_MEMCPY3D_BATCH_OP *operations; /* as many as the batch's count */

	CUcontext context; /* that a peer call names for both its ends; else NULL */
	bool has_hints;    /* of an operand's location */
	unsigned highest_hinted_device;

	/* Makes the call, exactly as the program made it. Only `run` uses the other three. */
	CUresult (*run)(const struct ct_driver_call *call);
	void *function;
	CUstream given_stream;
	const void *arguments;
};
