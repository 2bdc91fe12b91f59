/* SPDX-License-Identifier: Apache-2.0 */
/* What a call may do. The options of a public call give this, or an intercepted call's contract. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ct_constraints {
	unsigned strategies; /* as bits; so this says whether SMs and helper threads may be used */
	int route;           /* that every entry is known to take, or COPYTUNE_ROUTE_UNKNOWN */
	int goal;            /* or COPYTUNE_GOAL_DEFAULT */
	bool may_block;      /* until a copy to or from pageable memory is done */
	bool reads_now;      /* pageable sources are read during the call, not in stream order */
	bool may_load;       /* the copy kernel, which waits for every running kernel */
	bool may_sample;     /* waits, with events and canary copies */

	/* These make staging block, read and return just when the driver's own call would. */
	bool needs_idle_stream;
	bool must_return;    /* after no more than a brief wait for the GPU */
	bool awaits_arrival; /* of an upload on the device */
	size_t early_bytes;  /* the most to read before the stream's earlier work ends; 0 for any */

	/*
	 * If the caller has a driver call of its own to fall back on, the strategy that this call
	 * amounts to; else 0. A plan that would do the same is left to the driver.
	 */
	int driver_strategy;
};
