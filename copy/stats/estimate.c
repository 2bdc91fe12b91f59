/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/stats/estimate.h"

#include <unistd.h>

/* Where nothing was measured: typical of PCIe 5 and of HBM. */
#define TYPICAL_LINK_GB_S 45
#define TYPICAL_MEMORY_GB_S 1500

/* A call's latency, and what each further copy of pageable memory adds in the driver. */
#define CALL_US 10
#define UPLOAD_ENTRY_US 2
#define DOWNLOAD_ENTRY_US 8

/* The time until sleeping helper threads are at work. */
#define WAKE_US 60

/*
 * If a CPU becomes idle during a call, it is assumed to have been busy for this long, since
 * OpenMP's threads spin after a loop.
 */
#define OPENMP_SPIN_US 10000

/* Beyond this many times its usual time, a call waits for a disk or a link, not for its CPU. */
#define MOST_CPU_RATIO 3

/* A call that took this many times its share of the time ran beside other calls. */
#define QUEUED_RATIO 1.1

struct ct_host_rates ct_host_rates_of(const struct ct_entry *entry)
{
	long cache_bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
	/* That is the rule of recent glibc. Earlier versions start sooner. */
	struct ct_host_rates rates = { .long_memcpy_bytes = cache_bytes > 0
								    ? (size_t)cache_bytes / 4
								    : SIZE_MAX };

	rates.are_measured = ct_rates_parse(entry ? entry->plain_gb_s : "", rates.plain_gb_s);
	for (int route = 0; route < CT_ROUTE_END; route++) {
		rates.peak_gb_s[route] =
			route == COPYTUNE_ROUTE_D2D ? TYPICAL_MEMORY_GB_S : TYPICAL_LINK_GB_S;
		if (entry && entry->peak_gb_s[route] > 0)
			rates.peak_gb_s[route] = entry->peak_gb_s[route];
	}
	return rates;
}

static double bytes_us(const struct ct_seen_call *call, double gb_s)
{
	return (double)call->bytes / 1e3 / gb_s;
}

/* By the policy's times, or 0. */
static double policy_us(const struct ct_seen_call *call, int strategy)
{
	return call->times && call->copies ? ct_times_us(&call->times[strategy], call->copies,
							 call->bytes / call->copies)
					   : 0;
}

double ct_estimate_strategy_us(const struct ct_seen_call *call, int strategy)
{
	double asked_us = policy_us(call, call->asked), tuned_us = policy_us(call, strategy);

	return asked_us > 0 && tuned_us > 0 ? asked_us - tuned_us : 0;
}

/*
 * The GPU copies device and pinned memory by itself. The call may return before the copy begins, or
 * wait for earlier kernels, so its own time says little.
 */
static struct ct_estimate estimate_gpu_copy(const struct ct_host_rates *rates,
					    const struct ct_seen_call *call)
{
	int ran = call->is_observed ? call->asked : call->strategy;
	double least_us =
		CT_MAX(policy_us(call, ran), bytes_us(call, rates->peak_gb_s[call->route]));

	return (struct ct_estimate){
		.moving_us = CT_MIN(CT_MAX(call->share_us, least_us), least_us + CALL_US),
		.saved_us = ct_estimate_strategy_us(call, call->strategy),
	};
}

/* The parts of a call's time, where a CPU does the work. */
struct cost {
	double plain_us;    /* without copytune */
	double parallel_us; /* the work that copytune's threads share, if one thread did it all */
	double least_us;    /* for that work, at the bandwidth of the link or the memory */
	double serial_us;   /* what the threads cannot share */
};

/* What the driver adds for each entry or row of a batch. Packing them saves it. */
static double entries_us(const struct ct_seen_call *call, double work_us)
{
	double rows_us = policy_us(call, COPYTUNE_STRATEGY_LOOP);

	if (call->has_rows || call->copies <= 1)
		return CT_MAX(rows_us - work_us, 0);
	return (double)(call->copies - 1) *
	       (call->route == COPYTUNE_ROUTE_PAGEABLE_D2H ? DOWNLOAD_ENTRY_US : UPLOAD_ENTRY_US);
}

static enum ct_rate rate_of(const struct ct_host_rates *rates, const struct ct_seen_call *call)
{
	switch (call->route) {
	case COPYTUNE_ROUTE_PAGEABLE_H2D:
		return CT_RATE_UPLOAD;
	case COPYTUNE_ROUTE_PAGEABLE_D2H:
		return CT_RATE_DOWNLOAD;
	case CT_HOST_ALLOC:
		return CT_RATE_ALLOC;
	case CT_HOST_REGISTER:
		return CT_RATE_REGISTER;
	case CT_HOST_PREAD:
		return CT_RATE_PREAD;
	default:
		return call->bytes < rates->long_memcpy_bytes ? CT_RATE_MEMCPY
							      : CT_RATE_LONG_MEMCPY;
	}
}

static struct cost cost_of(const struct ct_host_rates *rates, const struct ct_seen_call *call)
{
	static const enum ct_rate rate_of_faults[] = {
		[CT_FILE_FAULTS] = CT_RATE_FILE_PAGES,
		[CT_NEW_FAULTS] = CT_RATE_NEW_PAGES,
		[CT_HUGE_FAULTS] = CT_RATE_HUGE_PAGES,
	};
	/* Threads that pin or fill load the memory much as those that stage an upload do. */
	int limit = ct_route_is_pageable(call->route) ? call->route : COPYTUNE_ROUTE_PAGEABLE_H2D;
	double work_us = bytes_us(call, rates->plain_gb_s[rate_of(rates, call)]);
	struct cost cost = { .plain_us = CALL_US + entries_us(call, work_us),
			     .least_us = bytes_us(call, rates->peak_gb_s[limit]),
			     .serial_us = CALL_US };

	if (call->pages != CT_NO_FAULTS)
		work_us += bytes_us(call, rates->plain_gb_s[rate_of_faults[call->pages]]);
	cost.plain_us += work_us;
	/* The threads make huge pages for an allocation, and the driver then registers them. */
	cost.parallel_us = call->route == CT_HOST_ALLOC
				   ? bytes_us(call, rates->plain_gb_s[CT_RATE_HUGE_PAGES])
				   : work_us;
	if (ct_is_pinning(call->route))
		cost.serial_us += cost.least_us;
	return cost;
}

static double threaded_us(struct cost cost, unsigned threads)
{
	double shared_us = WAKE_US + CT_MAX(cost.parallel_us / CT_MAX(threads, 1), cost.least_us);

	return cost.serial_us + CT_MIN(shared_us, cost.parallel_us);
}

/* The driver makes one call at a time, but the C library's calls run side by side. */
static bool can_overlap(const struct ct_seen_call *call)
{
	return call->route == CT_HOST_MEMCPY || call->route == CT_HOST_PREAD;
}

/* The call ran on copytune's threads, so the time without them is the estimate. */
static struct ct_estimate estimate_tuned(struct cost cost, const struct ct_seen_call *call)
{
	struct ct_estimate estimate = { .moving_us = call->share_us };
	double share = call->host_us > call->share_us ? call->share_us / call->host_us : 1;

	if (!call->has_idle_stream)
		estimate.moving_us = CT_MIN(call->share_us, threaded_us(cost, call->threads));
	estimate.saved_us = cost.plain_us * (can_overlap(call) ? share : 1) - estimate.moving_us;
	/* A long call may have got more threads after its start, so its own time is a limit too. */
	if (call->threads < call->wanted_threads)
		estimate.cpu_gain_us = CT_MAX(
			CT_MIN(share * threaded_us(cost, call->threads), estimate.moving_us) -
				share * threaded_us(cost, call->wanted_threads),
			0);
	return estimate;
}

/* What so many threads would save on a call that the driver or the C library made. */
static double gain_us(struct cost cost, const struct ct_seen_call *call, double moving_us,
		      unsigned threads)
{
	double speed = CT_MIN(moving_us / cost.plain_us, MOST_CPU_RATIO);

	/* Calls that queue in the driver get uneven shares, which only add up to the right time. */
	if (call->host_us > QUEUED_RATIO * call->share_us && !can_overlap(call))
		return moving_us - threaded_us(cost, threads);
	cost.parallel_us *= speed;
	return CT_MAX(speed * cost.plain_us - threaded_us(cost, threads), 0);
}

/* What the threads would save, including those that would join when their CPUs became idle. */
static double observed_gain_us(struct cost cost, const struct ct_seen_call *call, double moving_us)
{
	double first_us = gain_us(cost, call, moving_us, call->threads);
	double later_share;

	if (call->later_threads <= call->threads || call->host_us <= OPENMP_SPIN_US)
		return first_us;
	later_share = 1 - OPENMP_SPIN_US / call->host_us;
	return (1 - later_share) * first_us +
	       later_share * gain_us(cost, call, moving_us, call->later_threads);
}

/* The driver or the C library made the call, so the time on threads is the estimate. */
static struct ct_estimate estimate_untuned(struct cost cost, const struct ct_seen_call *call,
					   bool would_be_tuned)
{
	struct ct_estimate estimate = { .moving_us = call->share_us };

	/* The batch call may return before it has copied pageable memory. */
	if (ct_route_is_pageable(call->route) && ct_is_batch_call(call->asked))
		estimate.moving_us = cost.plain_us;
	else if (!call->has_idle_stream)
		estimate.moving_us = CT_MIN(call->share_us, cost.plain_us);
	if (would_be_tuned)
		estimate.saved_us = observed_gain_us(cost, call, estimate.moving_us);
	if (call->threads < call->wanted_threads)
		estimate.cpu_gain_us =
			gain_us(cost, call, estimate.moving_us, call->wanted_threads) -
			estimate.saved_us;
	return estimate;
}

struct ct_estimate ct_estimate_call(const struct ct_host_rates *rates,
				    const struct ct_seen_call *call)
{
	int tuned = ct_is_host_route(call->route) ? CT_ON_THREADS : COPYTUNE_STRATEGY_STAGED;

	if (ct_is_gpu_route(call->route))
		return estimate_gpu_copy(rates, call);
	if (call->strategy == tuned && !call->is_observed)
		return estimate_tuned(cost_of(rates, call), call);
	return estimate_untuned(cost_of(rates, call), call, call->strategy == tuned);
}
