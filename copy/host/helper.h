/* SPDX-License-Identifier: Apache-2.0 */
/* The pool's helper threads, and the state that they share with the owners of jobs in pool.c. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/clock.h"
#include "base/macros.h"
#include "copy/host/pool.h"

/* A helper thread's state, on its own stack. */
struct ct_helper {
	struct ct_helper *next; /* on its job */
	pthread_t thread;
	cpu_set_t cpus;        /* its affinity, which is that of its last job's owner */
	double seen_cpu_us;    /* its CPU time when the owner last looked */
	atomic_bool was_moved; /* onto the owner's CPU */
	unsigned backoff_us;
	double yielded_us;
	double spins_until_us; /* then it sleeps, unless it has found work */
};

struct ct_pool {
	/* Host functions and signal handlers take it, so no holder calls the driver or malloc(). */
	pthread_mutex_t lock;
	pid_t process;
	struct ct_job *jobs;
	unsigned working;
	atomic_uint job_count, wanted, threads, asleep, backing_off;
	atomic_uint publications; /* spinning helpers poll this for new work */
	atomic_int idle_cpus;     /* including the CPUs that helpers are on */
	_Atomic double counted_us, woken_us, slept_us;
	sem_t wakeups;
};

extern struct ct_pool ct_pool __attribute__((visibility("hidden")));

/* How many helpers all jobs can use, within this job's budget. */
static inline int ct_helpers_wanted(const struct ct_job *job)
{
	return CT_MIN((int)ct_pool.wanted, (int)job->budget.threads - (int)ct_pool.job_count);
}

/* Adds a helper, unless another thread has just added one to the `threads` that there were. */
bool ct_helper_spawn(unsigned threads, const cpu_set_t *cpus);

/* Adds helpers until there are as many as are wanted. Call it with no lock held. */
void ct_helpers_grow(const struct ct_job *job);
