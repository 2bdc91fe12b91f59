/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/stats/long_call.h"

#include <errno.h>
#include <pthread.h>

#include "base/clock.h"
#include "copy/host/parallel_copy.h"
#include "copy/host/pool.h"
#include "copy/start.h"

#define OFFSET_BITS 52
#define OFFSET_MASK (((uint64_t)1 << OFFSET_BITS) - 1)

/*
 * A clock that reads `now / running + offset`, and so advances by one call's share. One word holds
 * both `running` and `offset`, so that they change together without a lock.
 */
static _Atomic uint64_t share_clock;

/* Changes the number of running calls. Returns the clock's reading, which stays the same. */
static uint64_t change_running(int change, double now_us, uint64_t *running)
{
	uint64_t now_ns = (uint64_t)(1e3 * now_us), before = share_clock, after, reading_ns;

	do {
		reading_ns = now_ns / CT_MAX(before >> OFFSET_BITS, 1) + before;
		*running = (before >> OFFSET_BITS) + change;
		after = *running << OFFSET_BITS |
			((reading_ns - now_ns / CT_MAX(*running, 1)) & OFFSET_MASK);
	} while (!atomic_compare_exchange_weak(&share_clock, &before, after));
	return reading_ns;
}

void ct_long_call_begin(struct ct_long_call *call, struct ct_seen_call seen)
{
	uint64_t running;

	*call = (struct ct_long_call){ .seen = seen };
	if (!ct_is_counting)
		return;
	call->start_us = ct_now_us();
	call->start_share_ns = change_running(1, call->start_us, &running);
	call->is_alone = running == 1;
}

void ct_long_call_end(struct ct_long_call *call, bool has_succeeded)
{
	uint64_t running, share_ns;
	double now_us;

	if (!ct_is_counting)
		return;
	now_us = ct_now_us();
	share_ns = (change_running(-1, now_us, &running) - call->start_share_ns) & OFFSET_MASK;
	call->seen.host_us = now_us - call->start_us;
	call->seen.share_us = CT_MIN((double)share_ns / 1e3, call->seen.host_us);
	if (has_succeeded)
		ct_count_seen_call(&call->seen);
}

/* It reads a file, but memcpy() must not be a cancellation point. */
static unsigned idle_threads(void)
{
	int saved_errno = errno, cancel_state;
	unsigned threads;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	threads = ct_pool_budget().threads;
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
	return threads;
}

void ct_long_call_recount_cpus(struct ct_long_call *call)
{
	struct ct_seen_call *seen = &call->seen;

	if (ct_is_counting && seen->is_observed && seen->threads < seen->wanted_threads) {
		unsigned threads = idle_threads();

		seen->later_threads = CT_MIN(threads, seen->wanted_threads);
	}
}

void ct_host_call_begin(struct ct_long_call *call, int route, size_t bytes, unsigned threads)
{
	struct ct_seen_call seen = { route,
				     CT_UNTUNED,
				     CT_UNTUNED,
				     .copies = !ct_is_pinning(route),
				     .bytes = bytes,
				     .is_observed = ct_environment.only_observes,
				     .has_idle_stream = true,
				     .wanted_threads = threads };

	if (ct_is_counting && ct_is_on_signal_stack())
		seen.wanted_threads = 0;
	else if (ct_is_counting && threads)
		seen.threads = idle_threads();
	seen.threads = CT_MIN(seen.threads, threads);
	ct_long_call_begin(call, seen);
}
