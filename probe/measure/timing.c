/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/timing.h"

#include <math.h>
#include <sys/resource.h>

#include "copy/host/pool.h"
#include "probe/fit/grid.h"
#include "probe/measure/load.h"

#define MAX_ROUNDS 32
#define RETRIES 2

/* Back to back, enough batches to run this long, which hides the first one's start. */
#define TRAIN_US 250.0
#define LONGEST_TRAIN 24

/* Behind a gate, a longer submission could fill the driver's queue and wait for the gate. */
#define LONGEST_GATED_SUBMIT_US 700
#define GATE_LIMIT_US 5000

/* The loss is in proportion to the time, so longer batches would add nothing. */
#define LONGEST_LOSING_US 2500

/* A pageable batch that takes longer keeps the CPU busy throughout, so a train hides nothing. */
#define LONG_PAGEABLE_US 1500

#define LARGEST_CACHED_BYTES (8 * CT_MIB)

/* One run. `time_us` holds the strategy's latency and submission time, and takes the result. */
typedef void timer(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
		   double time_us[CT_METRIC_END]);

static void time_placed(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
			struct ct_batch batch, double time_us[CT_METRIC_END])
{
	double start_us;

	/* Most copies come alone, and so find the helper threads asleep. */
	if (ct_route_is_pageable(trial->route) && !rig->is_in_run)
		ct_pool_await_sleep();
	start_us = ct_now_us();
	ct_trial_submit(rig, trial, strategy, &batch);
	time_us[CT_SUBMIT] = ct_now_us() - start_us;
	ct_rig_call(rig, cuStreamSynchronize, rig->stream);
	time_us[CT_LATENCY] = ct_now_us() - start_us;
}

static void time_latency(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
			 double time_us[CT_METRIC_END])
{
	time_placed(rig, trial, strategy, ct_trial_place(rig, trial, 0), time_us);
}

/* The pageable side has just been written, as a buffer that a program fills or reuses has. */
static void time_cached(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
			double time_us[CT_METRIC_END])
{
	size_t bytes = ct_trial_footprint_bytes(trial);
	double run_us[CT_METRIC_END];
	struct ct_batch batch;
	volatile char *host;

	if (bytes > LARGEST_CACHED_BYTES || time_us[CT_LATENCY] > LONG_PAGEABLE_US)
		return;
	batch = ct_trial_place(rig, trial, 0);
	host = trial->route == COPYTUNE_ROUTE_PAGEABLE_H2D ? (char *)batch.srcs[0] : batch.dsts[0];
	for (size_t i = 0; i < bytes; i += CT_CACHE_LINE_BYTES)
		host[i] = host[i];
	time_placed(rig, trial, strategy, batch, run_us);
	time_us[CT_CACHED] = run_us[CT_LATENCY];
}

static void time_pipelined(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
			   double time_us[CT_METRIC_END])
{
	size_t length = (size_t)fmin(2 + TRAIN_US / time_us[CT_LATENCY], LONGEST_TRAIN);
	struct ct_batch batches[LONGEST_TRAIN];
	double start_us;

	if (ct_route_is_pageable(trial->route) && time_us[CT_LATENCY] > LONG_PAGEABLE_US) {
		time_us[CT_PIPELINED] = time_us[CT_LATENCY];
		return;
	}
	length = CT_MIN(length, CT_RIG_ENTRIES / trial->count);
	for (size_t i = 0; i < length; i++)
		batches[i] = ct_trial_place(rig, trial, i);
	start_us = ct_now_us();
	for (size_t i = 0; i < length; i++)
		ct_trial_submit(rig, trial, strategy, &batches[i]);
	ct_rig_call(rig, cuStreamSynchronize, rig->stream);
	time_us[CT_PIPELINED] = (ct_now_us() - start_us) / (double)length;
}

/* The gate keeps the device from starting until all is submitted, so the host's share drops out. */
static void time_device(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
			double time_us[CT_METRIC_END])
{
	struct ct_batch batch;
	float elapsed_ms = 0;

	/* A copy of pageable memory may wait for the stream, and so for the gate. */
	if (ct_route_is_pageable(trial->route) || time_us[CT_SUBMIT] > LONGEST_GATED_SUBMIT_US)
		return;
	batch = ct_trial_place(rig, trial, 0);
	ct_gate_close(rig, GATE_LIMIT_US);
	ct_rig_call(rig, cuEventRecord, rig->start, rig->stream);
	ct_trial_submit(rig, trial, strategy, &batch);
	ct_rig_call(rig, cuEventRecord, rig->stop, rig->stream);
	rig->mailbox->release = 1;
	ct_rig_call(rig, cuStreamSynchronize, rig->stream);
	if (ct_rig_call(rig, cuEventElapsedTime, &elapsed_ms, rig->start, rig->stop) &&
	    !rig->mailbox->timed_out && elapsed_ms > 0)
		time_us[CT_DEVICE] = 1e3 * elapsed_ms;
}

static double time_beside_load(struct ct_rig *rig, const struct ct_trial *trial, int strategy)
{
	double time_us[CT_METRIC_END];

	rig->target.link_blocks = rig->link_blocks;
	time_latency(rig, trial, strategy, time_us);
	rig->target.link_blocks = 0;
	return time_us[CT_LATENCY];
}

static void time_busy(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
		      double time_us[CT_METRIC_END])
{
	const struct ct_config *config = rig->config;

	ct_load_start(rig, config->busy_block_us,
		      CT_MAX(config->busy_kernel_us / config->busy_block_us, 1), 1);
	time_us[CT_BUSY] = time_beside_load(rig, trial, strategy);
	ct_load_stop(rig);
}

/* A row of kernels that outlasts the copy, with it and without. Each waits for its last block. */
static void time_lost(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
		      double time_us[CT_METRIC_END])
{
	uint64_t block_us = CT_MIN(rig->config->busy_block_us, LONGEST_LOSING_US);
	unsigned kernels = 3 + (unsigned)(time_us[CT_LATENCY] / (double)block_us);
	double alone_us;

	if (time_us[CT_LATENCY] > LONGEST_LOSING_US)
		return;
	ct_load_start(rig, block_us, 1, kernels);
	alone_us = ct_load_finish_us(rig);
	ct_load_start(rig, block_us, 1, kernels);
	time_beside_load(rig, trial, strategy);
	time_us[CT_LOST] = ct_load_finish_us(rig) - alone_us;
}

static timer *const timers[CT_METRIC_END] = {
	[CT_LATENCY] = time_latency, [CT_PIPELINED] = time_pipelined, [CT_DEVICE] = time_device,
	[CT_BUSY] = time_busy,       [CT_LOST] = time_lost,           [CT_CACHED] = time_cached,
};

/* One strategy's runs under one timer. */
struct series {
	double time_us[CT_METRIC_END][MAX_ROUNDS];
	size_t count;
	int retries;
	double spent_us;
};

static long preemptions(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

/* A run during which the thread lost its CPU is made again, as long as retries last. */
static void run_once(struct ct_rig *rig, const struct ct_trial *trial, int metric, int strategy,
		     const double known_us[CT_METRIC_END], struct series *series)
{
	double time_us[CT_METRIC_END], start_us;
	long before;

	do {
		for (int i = 0; i < CT_METRIC_END; i++)
			time_us[i] = known_us[i];
		before = preemptions();
		start_us = ct_now_us();
		timers[metric](rig, trial, strategy, time_us);
	} while (preemptions() != before && series->retries++ < RETRIES);

	series->spent_us += ct_now_us() - start_us;
	if (isnan(time_us[metric]))
		return;
	for (int i = 0; i < CT_METRIC_END; i++)
		series->time_us[i][series->count] = time_us[i];
	series->count++;
}

static void shuffle(int *order, size_t count, uint64_t *random)
{
	for (size_t i = count; i > 1; i--) {
		size_t other = ct_random(random) % i;
		int moved = order[i - 1];

		order[i - 1] = order[other];
		order[other] = moved;
	}
}

/* With an even count, the lower of the two in the middle: a disturbance only ever adds time. */
static double typical(double *values, size_t count)
{
	ct_median(values, count);
	return values[(count - 1) / 2];
}

static void run_rounds(struct ct_rig *rig, const struct ct_trial *trial,
		       const struct ct_visit *visit, int metric,
		       double time_us[CT_STRATEGY_END][CT_METRIC_END])
{
	struct series series[CT_STRATEGY_END] = { 0 };
	int order[CT_STRATEGY_END];
	size_t count = 0;

	ct_for_each_strategy(strategy)
		if (visit->strategies[metric] & visit->strategies[CT_LATENCY] & 1U << strategy)
			order[count++] = strategy;
	for (int round = 0; round < CT_MIN(visit->rounds, MAX_ROUNDS) && !rig->failure; round++) {
		shuffle(order, count, &rig->random);
		for (size_t i = 0; i < count; i++)
			if (series[order[i]].spent_us < visit->slice_us)
				run_once(rig, trial, metric, order[i], time_us[order[i]],
					 &series[order[i]]);
	}
	ct_for_each_strategy(strategy) {
		struct series *runs = &series[strategy];

		if (runs->count)
			time_us[strategy][metric] = typical(runs->time_us[metric], runs->count);
		if (runs->count && metric == CT_LATENCY)
			time_us[strategy][CT_SUBMIT] =
				typical(runs->time_us[CT_SUBMIT], runs->count);
	}
}

void ct_visit_run(struct ct_rig *rig, const struct ct_trial *trial, const struct ct_visit *visit,
		  double time_us[CT_STRATEGY_END][CT_METRIC_END])
{
	for (int strategy = 0; strategy < CT_STRATEGY_END; strategy++)
		for (int metric = 0; metric < CT_METRIC_END; metric++)
			time_us[strategy][metric] = NAN;
	for (int metric = 0; metric < CT_METRIC_END; metric++)
		if (timers[metric])
			run_rounds(rig, trial, visit, metric, time_us);
}
