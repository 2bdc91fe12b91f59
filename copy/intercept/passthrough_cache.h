/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Planning costs a third as much as a short copy, and mostly leaves the copy to the driver. So
 * after a single copy has been passed to the driver, similar copies are passed on for a moment
 * without being inspected. That is always correct, and at worst misses a gain.
 */
#pragma once

#include "copy/intercept/driver_call.h"

/* The route and the strategy under which a call is counted. */
struct ct_counted {
	unsigned char route, strategy;
};

/*
 * The key of a scanned single or strided copy. Similar copies have the same entry point, stream and
 * types of memory, and a width and a height within a factor of two. Both or neither are in a run.
 */
uint64_t ct_passthrough_key(const struct ct_driver_call *call, const struct ct_batch *batch,
			    bool is_in_run, double now_us);

/*
 * Notes that a copy was inspected and passed on. With `may_change_soon` the entry is short-lived.
 */
void ct_passthrough_add(uint64_t key, double now_us, struct ct_counted counted,
			bool may_change_soon);

/* Whether a similar copy has just been passed on. If so, it fills in `counted`. */
bool ct_passthrough_find(uint64_t key, double now_us, struct ct_counted *counted);
