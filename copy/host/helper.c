/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/helper.h"

#include <unistd.h>

#include "copy/host/cpu_copy.h"
#include "copy/host/threads.h"

/* A helper spins this long for more work before it sleeps. Waking it takes about as long. */
#define SPIN_US 100

/* While there are several jobs, a helper chooses its job again after this many pieces. */
#define TURN_PIECES 8

/* A helper offers its CPU to other threads this often. */
#define YIELD_GAP_US 50

/* A helper that waits this long for a CPU, after waking or yielding, shares it with other work. */
#define CONTENDED_US 500

/* Such a helper stays out of all jobs for a time, which doubles while its CPU stays busy. */
#define LEAST_BACKOFF_US 1000
#define MOST_BACKOFF_US 256000

/* Joins the job with the fewest helpers, among the jobs that have work and want a helper. */
static struct ct_job *join_job(struct ct_helper *self)
{
	struct ct_job *chosen = NULL;

	pthread_mutex_lock(&ct_pool.lock);
	for (struct ct_job *job = ct_pool.jobs; job; job = job->next)
		if (job->helper_count < job->helpers_wanted &&
		    ct_pool.working + ct_pool.job_count < job->budget.threads &&
		    job->claimed < job->published &&
		    (!chosen || job->helper_count < chosen->helper_count))
			chosen = job;
	if (chosen) {
		self->next = chosen->helpers;
		chosen->helpers = self;
		chosen->helper_count++;
		chosen->references++;
		ct_pool.working++;
	}
	pthread_mutex_unlock(&ct_pool.lock);
	return chosen;
}

static void leave_job(struct ct_helper *self, struct ct_job *job)
{
	struct ct_helper **link = &job->helpers;

	pthread_mutex_lock(&ct_pool.lock);
	while (*link != self)
		link = &(*link)->next;
	*link = self->next;
	job->helper_count--;
	ct_pool.working--;
	pthread_mutex_unlock(&ct_pool.lock);
	ct_job_unref(job);
	if (atomic_exchange(&self->was_moved, false))
		sched_setaffinity(0, sizeof(self->cpus), &self->cpus);
}

/* Lets any other thread have the CPU, at a moment when no piece is held. False if one took it. */
static bool yield_cpu(struct ct_helper *self)
{
	double start_us = ct_real_us();

	if (start_us - self->yielded_us < YIELD_GAP_US) {
		ct_cpu_pause();
		return true;
	}
	sched_yield();
	self->yielded_us = ct_real_us();
	return self->yielded_us - start_us < CONTENDED_US;
}

/* Helpers wait on the job between its chunks. Joining again would make all contend for the lock. */
static bool should_stay(const struct ct_helper *self, const struct ct_job *job)
{
	return job->is_on_offer && ct_pool.job_count == 1 && ct_real_us() < self->spins_until_us;
}

/* False if the CPU is wanted for other work. */
static bool help(struct ct_helper *self, struct ct_job *job)
{
	const cpu_set_t *cpus = &job->budget.cpus;

	if (!CPU_EQUAL(&self->cpus, cpus) && sched_setaffinity(0, sizeof(*cpus), cpus) == 0)
		self->cpus = *cpus;
	ct_helpers_grow(job);
	for (int pieces = 0;
	     (pieces < TURN_PIECES || ct_pool.job_count == 1) && !self->was_moved;) {
		if (job->claimed < job->published && job->work(job)) {
			pieces += pieces < TURN_PIECES;
			self->spins_until_us = ct_real_us() + SPIN_US;
		} else if (!should_stay(self, job)) {
			break;
		}
		if (!self->was_moved && !yield_cpu(self))
			return false;
	}
	return true;
}

/* Helps until there has been nothing to do for a while. False if the CPU is wanted before that. */
static bool help_while_needed(struct ct_helper *self)
{
	bool has_cpu = yield_cpu(self);

	for (self->spins_until_us = ct_real_us() + SPIN_US;
	     has_cpu && ct_real_us() < self->spins_until_us;) {
		unsigned publications = ct_pool.publications;
		struct ct_job *job = join_job(self);

		if (job) {
			has_cpu = help(self, job);
			leave_job(self, job);
		}
		while (!job && has_cpu && ct_pool.publications == publications &&
		       ct_real_us() < self->spins_until_us)
			has_cpu = yield_cpu(self);
	}
	return has_cpu;
}

/* False if no CPU was free when it was woken. */
static bool sleep_until_woken(void)
{
	ct_pool.slept_us = ct_real_us();
	ct_pool.asleep++;
	while (sem_wait(&ct_pool.wakeups) != 0)
		continue;
	return ct_real_us() - ct_pool.woken_us < CONTENDED_US;
}

/* Sleeps until it wakes on time, which shows that a CPU is free again. */
static void back_off(struct ct_helper *self)
{
	double due_us;

	ct_pool.backing_off++;
	do {
		self->backoff_us = CT_MAX(2 * self->backoff_us, LEAST_BACKOFF_US);
		self->backoff_us = CT_MIN(self->backoff_us, MOST_BACKOFF_US);
		due_us = ct_real_us() + self->backoff_us;
		usleep(self->backoff_us);
	} while (ct_real_us() - due_us >= CONTENDED_US);
	ct_pool.backing_off--;
}

static void *run_helper(void *unused)
{
	struct ct_helper self = { .thread = pthread_self() };

	sched_getaffinity(0, sizeof(self.cpus), &self.cpus);
	pthread_setname_np(self.thread, "copytune");
	/* A SCHED_BATCH thread does not preempt another thread when it wakes. */
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	for (;;) {
		if (help_while_needed(&self) && sleep_until_woken())
			self.backoff_us /= 2;
		else
			back_off(&self);
	}
	return unused;
}

bool ct_helper_spawn(unsigned threads, const cpu_set_t *cpus)
{
	if (!ct_thread_may_spawn())
		return false;
	if (!atomic_compare_exchange_strong(&ct_pool.threads, &threads, threads + 1) ||
	    ct_thread_spawn(run_helper, cpus))
		return true;
	ct_pool.threads--;
	return false;
}

void ct_helpers_grow(const struct ct_job *job)
{
	unsigned threads;

	do
		threads = ct_pool.threads;
	while ((int)(threads - ct_pool.backing_off) < ct_helpers_wanted(job) &&
	       (int)threads < CPU_COUNT(&job->budget.cpus) - 1 &&
	       ct_helper_spawn(threads, &job->budget.cpus));
}
