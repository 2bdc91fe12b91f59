/* SPDX-License-Identifier: Apache-2.0 */
/* How much of a call's time went to moving data, and what copytune saves on it. Pure. */
#pragma once

#include "copy/host/page_state.h"
#include "copy/stats/routes.h"
#include "policy/store/rates.h"

/* What the estimates need to know of a host. */
struct ct_host_rates {
	double plain_gb_s[CT_RATE_END];
	double peak_gb_s[CT_ROUTE_END];
	size_t long_memcpy_bytes; /* from this size the C library bypasses the cache */
	bool are_measured;        /* else some are typical values */
};

/* `entry` may be NULL. */
struct ct_host_rates ct_host_rates_of(const struct ct_entry *entry);

struct ct_seen_call {
	int route, asked, strategy;
	size_t copies, bytes;
	bool has_rows; /* its copies are the rows of one 2D copy, or blocks */
	const struct ct_times
		*times; /* the policy's for this route and form, by strategy; or NULL */
	enum ct_page_state pages;

	bool is_observed;     /* so `asked` ran, and `strategy` only would have */
	bool has_idle_stream; /* it is known not to have waited for earlier work on the GPU */
	double host_us;       /* inside the call */
	double share_us;      /* the same, divided among the long calls that ran at the same time */

	unsigned wanted_threads; /* that the policy gives it on an idle host, or 0 */
	unsigned threads;        /* of those, how many have idle CPUs */
	unsigned later_threads;  /* the same at the call's end; 0 if not counted again */
};

struct ct_estimate {
	double moving_us, saved_us;
	double cpu_gain_us; /* what it would save besides, if all its threads had idle CPUs */
};

struct ct_estimate ct_estimate_call(const struct ct_host_rates *rates,
				    const struct ct_seen_call *call);

/* What `strategy` saves on device or pinned memory, or 0 if the policy's times do not tell. */
double ct_estimate_strategy_us(const struct ct_seen_call *call, int strategy);
