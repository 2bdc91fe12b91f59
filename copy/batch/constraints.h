/* SPDX-License-Identifier: Apache-2.0 */
/* What a call may do. The options of a public call give this, or an intercepted call's contract. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ct_constraints {
	const struct ct_view *view; /* the policy to follow, or NULL for libcopytune's */

	unsigned strategies; /* allowed ones, as bits; this decides on SMs and helper threads */
	int route;           /* that every entry is known to take, or COPYTUNE_ROUTE_UNKNOWN */
	int goal;            /* or COPYTUNE_GOAL_DEFAULT */
	bool may_block;      /* the call may wait until a pageable copy is done */
	bool reads_now;      /* pageable sources are read during the call, not in stream order */
	bool may_load;       /* the call may load the copy kernel, which waits for all kernels */
	bool may_pin;        /* new staging buffers need not come from the driver's own allocator */
	bool may_sample;     /* the call may measure waits, with events and canary copies */
	bool is_in_run;      /* a long pageable copy has just returned */

	/* These make staging block, read and return just when the driver's own call would. */
	bool needs_idle_stream;
	bool must_return;    /* the call may wait for the GPU only briefly */
	bool awaits_arrival; /* an upload returns only when its bytes are on the device */
	size_t early_bytes;  /* the most to read before the stream's earlier work ends; 0 for any */

	/*
	 * If the caller has a driver call of its own to fall back on, the strategy that this call
	 * amounts to; else 0. A plan that would do the same is left to the driver.
	 */
	int driver_strategy;
};
