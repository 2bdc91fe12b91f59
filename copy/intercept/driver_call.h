/* SPDX-License-Identifier: Apache-2.0 */
/* A program's copy call, as libcopytune-preload describes it to libcopytune-cuda. */
#pragma once

#include "copy/batch/batch.h"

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
	unsigned routes; /* that this entry point can take, as bits; UNKNOWN for host to host */
	CUstream stream; /* with 0 replaced by the default stream that it stands for */
	struct ct_batch
		batch; /* not scanned; if it has no arrays, its count and total still hold */

	/* Makes the call, exactly as the program made it. Only `run` uses the other three. */
	CUresult (*run)(const struct ct_driver_call *call);
	void *function;
	CUstream given_stream;
	const void *arguments;
};
