/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The process's helper threads. They start when a job first wants them, sleep between jobs, and
 * keep to CPUs that nothing else wants. A job's owner never waits for one to come.
 */
#pragma once

#include "copy/strategies/staged/job.h"

/* The CPUs for a job that the calling thread starts now. `threads` is 1 if none is idle. */
struct ct_cpu_budget ct_pool_budget(void);

/* Offers a job, until it is withdrawn, and wakes helpers for it. */
void ct_pool_offer(struct ct_job *job);
void ct_pool_withdraw(struct ct_job *job);

/* Gives a job that has helpers one more, if its budget allows. The next opening wakes it. */
void ct_pool_widen(struct ct_job *job);

/* Opens the job's line up to `position`, and tells the helpers. */
void ct_pool_open(struct ct_job *job, size_t position);

/*
 * One turn of the owner's wait for pieces that helpers have claimed. A helper that has lost its CPU
 * is given the owner's. Set `*since_us` to 0 whenever the job has made progress.
 */
void ct_pool_wait(struct ct_job *job, double *since_us);

/* For measuring, while no job is on offer: waits until every helper has gone to sleep. */
void ct_pool_await_rest(void);
