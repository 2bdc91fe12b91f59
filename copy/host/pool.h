/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The process's thread pool. Its helper threads start when a job first needs them, sleep between
 * jobs, and run only on CPUs that nothing else wants. The thread that owns a job works on it too,
 * so the job ends even if no helper ever comes.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "copy/host/cpus.h"

/*
 * Work on a range of offsets. The owner publishes offsets in rising order, and any thread may then
 * claim a piece of them. A job starts as zeros. Unless it is static, it is the start of a block
 * from malloc().
 */
struct ct_job {
	/* Claims one piece and does it, on a helper. False if there is none to claim now. */
	bool (*work)(struct ct_job *job);
	atomic_size_t published, claimed;
	atomic_uint references; /* the owner sets this to 1 */
	struct ct_cpu_budget budget;
	unsigned helpers_wanted;
	bool is_static;           /* so it can be used again once it has no references */
	atomic_uint helper_count; /* that are on the job now; only the pool writes it */

	/* Private to the pool, and under its lock. */
	atomic_bool is_on_offer;
	struct ct_helper *helpers;
	struct ct_job *next;
};

/* The last reference frees the job, so its owner need not wait for helpers to leave. */
void ct_job_unref(struct ct_job *job);

/* The CPUs for a job that the calling thread starts now. `threads` is 1 if no other is idle. */
struct ct_cpu_budget ct_pool_budget(void);

/* Lets helpers join the job until ct_pool_withdraw(), and wakes them. */
void ct_pool_offer(struct ct_job *job);
void ct_pool_withdraw(struct ct_job *job);

/* Creates the first helper, if the calling thread may use several CPUs. That one creates others. */
void ct_pool_start(void);

/* Whether this process has a helper. */
bool ct_pool_is_started(void);

/*
 * ct_pool_offer() for a caller that may be a signal handler, in a pool that is started. It creates
 * no thread, and gives false rather than wait for a lock that the interrupted code may hold. Once
 * it has succeeded, that caller may also publish, wait for and withdraw the job.
 */
bool ct_pool_try_offer(struct ct_job *job);

/* Adds a helper to a job that has some, if its budget allows. ct_pool_publish() wakes it. */
void ct_pool_add_helper(struct ct_job *job);

/* Lets the offsets below `end` be claimed, and wakes helpers. Only the owner may call it. */
void ct_pool_publish(struct ct_job *job, size_t end);

/*
 * One turn of the owner's wait for pieces that helpers have claimed. A helper that has lost its CPU
 * is moved to the owner's. Set `*since_us` to 0 whenever the job has made progress.
 */
void ct_pool_wait(struct ct_job *job, double *since_us);

/* For the probe, while no job is on offer: waits until every helper is asleep. */
void ct_pool_await_sleep(void);
