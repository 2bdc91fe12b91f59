/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/staging.h"

#include <math.h>

#include "copy/host/cpus.h"
#include "probe/fit/grid.h"
#include "probe/measure/timing.h"

#define FIRST_BYTES (256 * CT_KIB)
#define LAST_BYTES (64 * CT_MIB)
#define SIZE_STEP 4

#define ROUNDS 5
#define NEAR_ENOUGH 1.05

/* A setting this far behind the best sits out the other rounds. */
#define HOPELESS_RATIO 1.4

/* With less than this for each, more threads cannot repay their waking. */
#define LEAST_THREAD_BYTES (64 * CT_KIB)
#define MOST_CHUNKS 64

/* A call pins only so much, so it takes a few to have every slot. */
#define WARM_UP_RUNS 6

static const unsigned thread_counts[] = { 1, 2, 3, 4, 6, 8, 12, 16 };

struct setting {
	struct ct_step step;
	double time_us[ROUNDS];
	size_t runs;
};

static double time_once(struct ct_rig *rig, const struct ct_trial *trial, struct ct_step step)
{
	const struct ct_visit visit = { { [CT_LATENCY] = 1U << COPYTUNE_STRATEGY_STAGED }, 1, 1 };
	double time_us[CT_STRATEGY_END][CT_METRIC_END];

	rig->staging[trial->route] = (struct ct_steps){ 1, { step } };
	ct_visit_run(rig, trial, &visit, time_us);
	return time_us[COPYTUNE_STRATEGY_STAGED][CT_LATENCY];
}

static double typical_us(struct setting *setting)
{
	return ct_median(setting->time_us, setting->runs);
}

/* The first of the settings that comes near enough to the fastest. */
static struct ct_step race(struct ct_rig *rig, const struct ct_trial *trial,
			   struct setting *settings, size_t count)
{
	double least_us = INFINITY;
	size_t first = 0;

	for (size_t round = 0; round < ROUNDS; round++) {
		for (struct setting *each = settings; each < settings + count; each++) {
			if (round < 2 ||
			    fmin(each->time_us[0], each->time_us[1]) <= HOPELESS_RATIO * least_us)
				each->time_us[each->runs++] = time_once(rig, trial, each->step);
			least_us = fmin(least_us, each->time_us[each->runs - 1]);
		}
	}
	least_us = INFINITY;
	for (size_t i = 0; i < count; i++)
		least_us = fmin(least_us, typical_us(&settings[i]));
	while (typical_us(&settings[first]) > NEAR_ENOUGH * least_us)
		first++;
	return settings[first].step;
}

/* A larger copy is never better off with far fewer threads or a far smaller chunk. */
static struct ct_step measure_step(struct ct_rig *rig, const struct ct_trial *trial,
				   struct ct_step before)
{
	struct setting settings[CT_LENGTH(thread_counts)];
	size_t bytes = trial->sizes[0], count = 0;
	struct ct_step step = { .from_bytes = bytes / 2 };
	size_t least_chunk_bytes = CT_MAX(bytes / MOST_CHUNKS, CT_LEAST_CHUNK_BYTES);
	cpu_set_t cpus;
	size_t most_threads = CT_MIN(ct_cpus_allowed(&cpus), bytes / LEAST_THREAD_BYTES);

	step.threads = CT_MIN(2 * before.threads, most_threads);
	for (step.chunk_bytes = CT_MIN(bytes, CT_MOST_CHUNK_BYTES);
	     step.chunk_bytes >= CT_MAX(before.chunk_bytes / 2, least_chunk_bytes);
	     step.chunk_bytes /= 2)
		settings[count++] = (struct setting){ .step = step };
	step = race(rig, trial, settings, count);

	count = 0;
	for (size_t i = 0; i < CT_LENGTH(thread_counts); i++) {
		step.threads = thread_counts[i];
		if (step.threads <= most_threads && 2 * step.threads >= before.threads)
			settings[count++] = (struct setting){ .step = step };
	}
	return race(rig, trial, settings, count);
}

static size_t last_size(struct ct_rig *rig, int route)
{
	size_t bytes = LAST_BYTES;

	while (ct_footprint_bytes(bytes) > ct_route_room_bytes(rig, route))
		bytes /= SIZE_STEP;
	return bytes;
}

void ct_warm_up_staging(struct ct_rig *rig, int route)
{
	const struct ct_step widest = { 0, thread_counts[CT_LENGTH(thread_counts) - 1],
					CT_MOST_CHUNK_BYTES };
	const struct ct_steps staging = rig->staging[route];
	size_t bytes = last_size(rig, route);

	for (int run = 0; run < WARM_UP_RUNS; run++)
		time_once(rig, &(struct ct_trial){ route, 1, &bytes, COPYTUNE_FORM_BATCH }, widest);
	rig->staging[route] = staging;
}

void ct_measure_staging(struct ct_rig *rig, int route)
{
	struct ct_step step = { .threads = 2 };
	struct ct_steps found = { 0 };
	size_t last_bytes = last_size(rig, route);

	rig->compares_threads = true;
	ct_warm_up_staging(rig, route);
	for (size_t bytes = FIRST_BYTES; bytes <= last_bytes && !rig->failure; bytes *= SIZE_STEP) {
		step = measure_step(
			rig, &(struct ct_trial){ route, 1, &bytes, COPYTUNE_FORM_BATCH }, step);
		found.steps[found.step_count++] = step;
	}
	rig->compares_threads = false;
	rig->staging[route] = found;
}
