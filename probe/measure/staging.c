/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/staging.h"

#include "copy/host/cpus.h"
#include "probe/measure/race.h"
#include "probe/measure/timing.h"

#define FIRST_BYTES (256 * CT_KIB)
#define LAST_BYTES (64 * CT_MIB)
#define SIZE_STEP 4

/* Sizes in this range are timed in runs. A step applies from half the size that was timed. */
#define FIRST_RUN_BYTES (2 * CT_LEAST_RUN_BYTES)
#define LAST_RUN_BYTES (16 * CT_MIB)

/* How much slower a number of threads may be, and still be preferred to one half as large. */
#define SPARE_THREADS_RATIO 1.08

/*
 * The caches of more cores would hold all of a download's slots, and the GPU writes to cached
 * memory at half the rate. Only a long series of copies shows that, so it is not timed.
 */
#define MOST_DOWNLOAD_THREADS 8

/* With less than this for each, more threads cannot repay their waking. */
#define LEAST_THREAD_BYTES (64 * CT_KIB)
#define MOST_CHUNKS 64

/* The CPU and the link cannot overlap on an upload's first chunk or a download's last, so a chunk
 * must be a small part of the copy. */
#define LEAST_CHUNKS 4

/* Chunk sizes are compared on at least this many threads. */
#define FEW_THREADS 4

/* A call pins only so much, so it takes a few to have every slot. */
#define WARM_UP_RUNS 6

static const unsigned thread_counts[] = { 1, 2, 3, 4, 6, 8, 12, 16 };

struct staged_copy {
	struct ct_rig *rig;
	int route;
	size_t bytes;
};

static double time_once(void *context, struct ct_step step)
{
	const struct staged_copy *copy = context;
	const struct ct_trial trial = { copy->route, 1, &copy->bytes, COPYTUNE_FORM_BATCH };
	const struct ct_visit visit = { { [CT_LATENCY] = 1U << COPYTUNE_STRATEGY_STAGED }, 1, 1 };
	double time_us[CT_STRATEGY_END][CT_METRIC_END];

	copy->rig->staging[copy->route] = (struct ct_steps){ 1, { step } };
	copy->rig->is_in_run = FIRST_RUN_BYTES <= copy->bytes && copy->bytes <= LAST_RUN_BYTES;
	if (copy->rig->is_in_run)
		ct_visit_run(copy->rig, &trial, &visit, time_us);
	ct_visit_run(copy->rig, &trial, &visit, time_us);
	copy->rig->is_in_run = false;
	return time_us[COPYTUNE_STRATEGY_STAGED][CT_LATENCY];
}

/*
 * A large cache holds all the probe's memory, and a thread is about half as fast on a program's. So
 * this takes up to twice `fewest` threads, unless they measured slower. It adds none beyond half
 * the CPUs, since the other half may be hyperthreads.
 */
static struct ct_step with_spare_threads(const struct ct_race *race,
					 const struct ct_setting *fewest, size_t cpus)
{
	size_t most = CT_MAX(CT_MIN(2 * fewest->step.threads, cpus / 2), fewest->step.threads);
	const struct ct_setting *chosen = race->settings + race->count - 1;

	while (chosen->step.threads > most ||
	       chosen->typical_us > SPARE_THREADS_RATIO * fewest->typical_us)
		chosen--;
	return chosen->step;
}

/*
 * A larger copy is never better off with fewer threads or a far smaller chunk, even if it seems so
 * on memory that the cache holds.
 */
static struct ct_step measure_step(struct staged_copy *copy, struct ct_step before)
{
	struct ct_race race = { .time_once = time_once, .context = copy };
	size_t bytes = copy->bytes;
	struct ct_step step = { .from_bytes = bytes / 2 };
	size_t least_chunk_bytes = CT_MAX(bytes / MOST_CHUNKS, CT_LEAST_CHUNK_BYTES);
	const struct ct_setting *fewest;
	cpu_set_t cpus;
	size_t most_threads = CT_MIN(ct_cpus_allowed(&cpus), bytes / LEAST_THREAD_BYTES);

	if (copy->route == COPYTUNE_ROUTE_PAGEABLE_D2H)
		most_threads = CT_MIN(most_threads, MOST_DOWNLOAD_THREADS);
	step.threads = CT_MIN(CT_MAX(2 * before.threads, FEW_THREADS), most_threads);
	for (step.chunk_bytes = CT_MIN(bytes < FIRST_RUN_BYTES ? bytes : bytes / LEAST_CHUNKS,
				       CT_MOST_CHUNK_BYTES);
	     step.chunk_bytes >= CT_MAX(before.chunk_bytes / 2, least_chunk_bytes);
	     step.chunk_bytes /= 2)
		ct_race_add(&race, step);
	step = ct_race_run(&race, CT_NEAR_ENOUGH)->step;

	race.count = 0;
	for (size_t i = 0; i < CT_LENGTH(thread_counts); i++) {
		step.threads = thread_counts[i];
		if (step.threads <= most_threads && step.threads >= before.threads)
			ct_race_add(&race, step);
	}
	fewest = ct_race_run(&race, CT_NEAR_ENOUGH);
	return bytes < FIRST_RUN_BYTES ? fewest->step
				       : with_spare_threads(&race, fewest, ct_cpus_allowed(&cpus));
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
	struct staged_copy copy = { rig, route, last_size(rig, route) };

	for (int run = 0; run < WARM_UP_RUNS; run++)
		time_once(&copy, widest);
	rig->staging[route] = staging;
}

void ct_measure_staging(struct ct_rig *rig, int route)
{
	struct ct_step step = { .threads = 1 };
	struct ct_steps found = { 0 };
	size_t last_bytes = last_size(rig, route);

	rig->compares_threads = true;
	ct_warm_up_staging(rig, route);
	for (size_t bytes = FIRST_BYTES; bytes <= last_bytes && !rig->failure; bytes *= SIZE_STEP) {
		step = measure_step(&(struct staged_copy){ rig, route, bytes }, step);
		found.steps[found.step_count++] = step;
	}
	rig->compares_threads = false;
	rig->staging[route] = found;
}
