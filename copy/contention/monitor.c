/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/contention/monitor.h"

#include <assert.h>
#include <pthread.h>

#include "base/clock.h"
#include "copy/contention/canary.h"
#include "copy/contention/wait_estimate.h"
#include "copy/driver/driver.h"
#include "copy/driver/per_context.h"
#include "copy/driver/stream.h"

/* If a context has more streams than this, they share monitors. */
#define MONITORS 16

/*
 * A sample costs its call about 3 us. So while the estimate does not change, sampling slows down to
 * one call in this many, and to this many times CT_LEAST_GAP_US. It takes one sample to see a wait
 * begin, and three to see it end. The intervals are prime, so that a program with a short cycle of
 * calls has each of them sampled.
 */
#define IDLE_INTERVAL 13
#define WAITING_INTERVAL 7

/* Where samples lie further apart than this, the interval shrinks, down to every call. */
#define LONGEST_GAP_US 1000000

/*
 * A caller that waits for each copy makes just one call during a burst of other work, and samples
 * that are spaced in time always miss it. All that shows is a pause, by which the next sample is
 * late. So after some of the pauses, every call is sampled for a while.
 */
#define LEAST_PAUSE_US 1000
#define PAUSES_PER_SEARCH 16
#define SEARCH_US 10000

/* Looking for a time slice takes the GPU from the other process for a moment. */
#define TIME_SLICE_GAP_US 20000

/* A transfer counts as under way for this many times its length, to cover a pause. */
#define TRAFFIC_RATIO 4

/* A shorter transfer is mostly latency, and leaves the link free. */
#define LEAST_TRAFFIC_US 50

/* Counts need not be exact, so threads that share a stream pay for no atomic addition. */
#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

struct rate {
	atomic_uchar calls, interval;
	atomic_bool was_early; /* by the clock, when the count of calls was last reached */
	_Atomic double last_us;
};

/* Two events, and the sample that they will complete. */
struct timing {
	CUevent start, end;
	atomic_bool is_pending;
	struct ct_wait_sample sample;
};

struct ct_monitor {
	_Atomic uintptr_t stream_key; /* or 0 */
	_Atomic(struct monitors *) all;
	struct ct_wait_estimate estimate;
	struct rate rates[2][CT_STRATEGY_END]; /* [on_any_route][strategy] */
	atomic_bool wants_sample;
	atomic_uint calls_pending, pauses;
	_Atomic double search_until_us;

	atomic_bool is_locked; /* by the thread that uses what follows */
	struct timing copy, canary;
	double begun_us, time_slicing_tested_us;
	bool was_idle; /* the stream, when the sample began */
};

struct monitors {
	struct ct_per_context record;
	struct ct_monitor monitors[MONITORS];
	struct {
		_Atomic double until_us;
		_Atomic(struct ct_monitor *) by;
	} traffic[CT_ROUTE_END];
};

static void collect(struct ct_monitor *monitor, struct timing *timing)
{
	enum ct_wait_change change;
	float elapsed_ms;
	CUresult result =
		timing->is_pending
			? ct_cuda.cuEventElapsedTime(&elapsed_ms, timing->start, timing->end)
			: CUDA_ERROR_NOT_READY;

	if (result == CUDA_ERROR_NOT_READY)
		return;
	timing->is_pending = false;
	if (result)
		return;
	timing->sample.elapsed_us = 1e3F * elapsed_ms;
	change = ct_wait_estimate_add(&monitor->estimate, &timing->sample);
	if (change == CT_WAIT_MAY_HAVE_ENDED)
		monitor->wants_sample = true;
	for (int any = 0; any < 2 && change == CT_WAIT_CHANGED; any++)
		ct_for_each_strategy(strategy)
			STORE(monitor->rates[any][strategy].interval, 0);
}

/* A caller that runs far ahead of the GPU would query in vain, so only some of its calls do. */
static void collect_ended(struct ct_monitor *monitor)
{
	int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
	unsigned calls = LOAD(monitor->calls_pending);

	STORE(monitor->calls_pending, calls + 1);
	if ((calls > 2 && calls % 8) || atomic_exchange(&monitor->is_locked, true))
		return;
	/* In the default mode, querying an event invalidates a capture on any other stream. */
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	collect(monitor, &monitor->copy);
	collect(monitor, &monitor->canary);
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	monitor->is_locked = false;
}

static struct ct_monitor *monitor_of(struct monitors *all, CUstream stream)
{
	uintptr_t key = stream == CU_STREAM_PER_THREAD
				? (uintptr_t)pthread_self()
				: (uintptr_t)(stream ? stream : CU_STREAM_LEGACY);

	for (struct ct_monitor *monitor = all->monitors; monitor < all->monitors + MONITORS;
	     monitor++) {
		uintptr_t found = LOAD(monitor->stream_key);

		if (found == 0 && atomic_compare_exchange_strong(&monitor->stream_key, &found, key))
			return monitor;
		if (found == key)
			return monitor;
	}
	return &all->monitors[(key * 0x9e3779b97f4a7c15U >> 32) % MONITORS];
}

struct ct_monitor *ct_monitor_find(const struct ct_target *target)
{
	static ct_per_context_list list;
	struct monitors *all = ct_per_context(&list, sizeof(*all), target->context);
	struct ct_monitor *monitor = all ? monitor_of(all, target->stream) : NULL;

	if (!monitor)
		return NULL;
	STORE(monitor->all, all);
	if (LOAD(monitor->copy.is_pending) || LOAD(monitor->canary.is_pending))
		collect_ended(monitor);
	return monitor;
}

void ct_monitor_fill_question(struct ct_monitor *monitor, struct copytune_question *question)
{
	const struct ct_route *route = &ct_route_table[question->route];
	struct monitors *all = LOAD(monitor->all);
	struct ct_monitor *by;
	int opposite;

	ct_wait_estimate_fill_question(&monitor->estimate, question);
	if (!(CT_ON_PINNED & 1U << question->route))
		return;
	opposite = ct_route_between(route->destination, route->source);
	by = LOAD(all->traffic[opposite].by);
	if (!by || by == monitor)
		return;
	question->shares_link = ct_now_us() < LOAD(all->traffic[opposite].until_us);
	if (!question->shares_link)
		STORE(all->traffic[opposite].by, NULL);
}

void ct_monitor_note_transfer(struct ct_monitor *monitor, int route, float time_us)
{
	struct monitors *all = LOAD(monitor->all);

	if (!(CT_ON_PINNED & 1U << route) || time_us < LEAST_TRAFFIC_US)
		return;
	STORE(all->traffic[route].until_us, ct_now_us() + TRAFFIC_RATIO * time_us);
	STORE(all->traffic[route].by, monitor);
}

static unsigned next_interval(const struct ct_monitor *monitor, unsigned interval, double gap_us)
{
	unsigned longest = LOAD(monitor->estimate.has_waits) ? WAITING_INTERVAL : IDLE_INTERVAL;

	return gap_us > LONGEST_GAP_US ? interval / 2 : CT_MIN(2 * interval + 1, longest);
}

bool ct_monitor_is_due(struct ct_monitor *monitor, int strategy, bool on_any_route)
{
	struct rate *rate = &monitor->rates[on_any_route][strategy];
	unsigned calls = LOAD(rate->calls) + 1U, interval = LOAD(rate->interval);
	unsigned wanted = LOAD(monitor->wants_sample) ? CT_MIN(interval, 1) : interval;
	bool was_early = LOAD(rate->was_early);
	double now_us, gap_us, late_us;

	STORE(rate->calls, calls < wanted ? calls : 0);
	if (calls < wanted || LOAD(monitor->copy.is_pending))
		return false;
	now_us = ct_now_us();
	gap_us = now_us - LOAD(rate->last_us);
	late_us = gap_us - wanted * CT_LEAST_GAP_US;
	STORE(rate->was_early, late_us < 0);
	if (late_us < 0)
		return false;
	if (was_early && late_us > LEAST_PAUSE_US && ++monitor->pauses % PAUSES_PER_SEARCH == 0)
		STORE(monitor->search_until_us, now_us + SEARCH_US);
	STORE(rate->last_us, now_us);
	STORE(rate->interval, now_us < LOAD(monitor->search_until_us)
				      ? 0
				      : next_interval(monitor, interval, gap_us));
	return true;
}

static bool make_events(struct ct_monitor *monitor, struct timing *timing)
{
	int capture_mode;

	if (timing->end)
		return true;
	capture_mode = ct_owner_enter(&LOAD(monitor->all)->record);
	if (timing->start || ct_cuda.cuEventCreate(&timing->start, 0) == CUDA_SUCCESS)
		ct_cuda.cuEventCreate(&timing->end, 0);
	ct_owner_leave(capture_mode);
	return timing->end;
}

bool ct_monitor_is_time_sliced(const struct ct_monitor *monitor)
{
	return monitor->estimate.time_slice.mean_us > 0;
}

bool ct_monitor_begin(struct ct_monitor *monitor, const struct ct_target *target,
		      bool records_start)
{
	if (atomic_exchange(&monitor->is_locked, true))
		return false;
	if (!monitor->copy.is_pending && make_events(monitor, &monitor->copy)) {
		monitor->wants_sample = false;
		monitor->was_idle = ct_stream_is_idle(target->context, target->stream);
		monitor->begun_us = ct_now_us();
		/* This caller does not wait for each copy, so no copy caused its pauses. */
		if (!monitor->was_idle)
			STORE(monitor->search_until_us, 0);
		if (!records_start ||
		    ct_cuda.cuEventRecord(monitor->copy.start, target->stream) == CUDA_SUCCESS)
			return true;
	}
	monitor->is_locked = false;
	return false;
}

static void finish(struct timing *timing, const struct ct_target *target,
		   struct ct_wait_sample sample, double begun_us)
{
	if (ct_cuda.cuEventRecord(timing->end, target->stream))
		return;
	sample.route = target->route;
	sample.begun_us = begun_us;
	sample.host_us = (float)(ct_now_us() - begun_us);
	timing->sample = sample;
	timing->is_pending = true;
}

/* A copy on a copy engine is timed from now. That is its start only if its stream was idle. */
void ct_monitor_time_copy(struct ct_monitor *monitor, const struct ct_target *target,
			  enum copytune_queue queue, float expected_us)
{
	assert(monitor->is_locked && !monitor->copy.is_pending);
	if (queue == COPYTUNE_QUEUE_CE &&
	    (!monitor->was_idle || ct_monitor_is_time_sliced(monitor) ||
	     !ct_canary_record_now(target->context, monitor->copy.start)))
		return;
	finish(&monitor->copy, target,
	       (struct ct_wait_sample){ .queue = queue, .expected_us = expected_us },
	       queue == COPYTUNE_QUEUE_CE ? ct_now_us() : monitor->begun_us);
}

static bool send_canary(struct ct_monitor *monitor, const struct ct_target *target, int strategy,
			size_t bytes, struct ct_wait_sample sample)
{
	struct ct_canary canary;
	double begun_us;

	assert(monitor->is_locked);
	if (monitor->canary.is_pending || !make_events(monitor, &monitor->canary) ||
	    !ct_canary_prepare(&canary, target, bytes) ||
	    !ct_canary_record_now(target->context, monitor->canary.start))
		return false;
	begun_us = ct_now_us();
	if (ct_strategy_run(strategy, &canary.batch, &canary.target) == CUDA_SUCCESS)
		finish(&monitor->canary, &canary.target, sample, begun_us);
	return true;
}

void ct_monitor_send_canary(struct ct_monitor *monitor, const struct ct_target *target,
			    const struct copytune_answer *answer, size_t bytes, float behind_us)
{
	send_canary(monitor, target, answer->strategy, bytes,
		    (struct ct_wait_sample){ .queue = answer->queue,
					     .expected_us = CT_CANARY_US + behind_us,
					     .follows_own_work = !monitor->was_idle });
}

/* The canary takes a copy engine that the stream itself is not using. */
bool ct_monitor_test_time_slicing(struct ct_monitor *monitor, const struct ct_target *target)
{
	struct ct_target other_engine = *target;
	double now_us = ct_now_us();

	other_engine.route =
		target->route == COPYTUNE_ROUTE_H2D ? COPYTUNE_ROUTE_D2H : COPYTUNE_ROUTE_H2D;
	if (now_us - monitor->time_slicing_tested_us < TIME_SLICE_GAP_US ||
	    !send_canary(monitor, &other_engine, COPYTUNE_STRATEGY_LOOP, SIZE_MAX,
			 (struct ct_wait_sample){ .queue = COPYTUNE_QUEUE_CE,
						  .tests_time_slicing = true }))
		return false;
	monitor->time_slicing_tested_us = now_us;
	return true;
}

void ct_monitor_end(struct ct_monitor *monitor)
{
	assert(monitor->is_locked);
	STORE(monitor->calls_pending, 0);
	monitor->is_locked = false;
}
