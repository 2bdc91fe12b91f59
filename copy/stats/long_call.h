/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Counting a call that is long enough to be timed and estimated on its own. Long calls may run on
 * several threads at once. While N are running, each is charged 1/N of the time that passes, so
 * their shares add up to wall time.
 */
#pragma once

#include <stdint.h>

#include "copy/stats/counters.h"

struct ct_long_call {
	struct ct_seen_call seen; /* the caller adds what it finds out */
	bool is_alone;            /* no other long call of this process was running at its start */
	bool may_go_in_parts;     /* a copy that is split if it lacks CPUs; see plan/parts.h */

	/* Private. */
	double start_us;
	uint64_t start_share_ns;
};

/*
 * Every call that has begun must be ended, and is counted if it has succeeded. These do nothing in
 * a process that does not count. They are async-signal-safe, and keep errno.
 */
void ct_long_call_begin(struct ct_long_call *call, struct ct_seen_call seen);
void ct_long_call_end(struct ct_long_call *call, bool has_succeeded);

/*
 * Sets `later_threads` if the call is observed and began with too few idle CPUs. Use it just before
 * ct_long_call_end(), and only for work that takes more threads when CPUs become idle.
 */
void ct_long_call_recount_cpus(struct ct_long_call *call);

/* Begins a call on a host route, for which the policy gives this many threads. */
void ct_host_call_begin(struct ct_long_call *call, int route, size_t bytes, unsigned threads);
