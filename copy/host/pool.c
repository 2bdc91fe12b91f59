/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/pool.h"

#include <assert.h>
#include <stdlib.h>
#include <unistd.h>

#include "copy/host/cpu_copy.h"
#include "copy/host/helper.h"
#include "copy/host/openmp.h"
#include "copy/host/threads.h"

/* If this many threads cannot fill the link, memory is the limit, and more would gain nothing. */
#define MOST_USEFUL_THREADS 16

/* Counting the idle CPUs takes a few microseconds, so a count is used for this long. */
#define COUNT_LIFETIME_US 200

/* Linux still counts a helper as runnable for up to this long after it has decided to sleep. */
#define FALLING_ASLEEP_US 20
#define RECOUNT_LIMIT_US (2 * FALLING_ASLEEP_US)

/* An owner that has nothing to do looks this often for helpers that have stopped running. */
#define STALL_US 100

/* The lock comes free within this time, unless its holder has stopped. */
#define LOCK_WAIT_US 200

struct ct_pool ct_pool;

/* A forked child has none of the threads, and none of their jobs. */
static void reset(void)
{
	ct_pool = (struct ct_pool){ .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
				    .process = getpid() };
	sem_init(&ct_pool.wakeups, 0, 0);
}

static void init(void)
{
	reset();
	pthread_atfork(NULL, NULL, reset);
}

static void init_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, init);
}

static int awake(void)
{
	return (int)(ct_pool.threads - ct_pool.asleep - ct_pool.backing_off);
}

void ct_job_unref(struct ct_job *job)
{
	bool is_static = job->is_static;
	unsigned before = job->references--;

	assert(before > 0);
	if (before == 1 && !is_static)
		free(job);
}

void ct_pool_start(void)
{
	cpu_set_t cpus;

	init_once();
	ct_openmp_find_places();
	if (!ct_pool.threads && ct_cpus_allowed(&cpus) > 1)
		ct_helper_spawn(0, &cpus);
}

/* After vfork() or _Fork() no handler has reset the pool. */
bool ct_pool_is_started(void)
{
	return ct_pool.threads && ct_pool.process == getpid();
}

/*
 * The host's idle CPUs, including those that helpers are on. Helpers that are going to sleep are
 * mistaken for other runnable threads, so a count below `enough` is repeated until they sleep.
 */
static int count_idle_cpus(int enough)
{
	double first_us = ct_real_us(), start_us = first_us;

	for (;;) {
		int idle = ct_cpus_idle();

		idle += awake();
		if (idle >= enough || start_us - ct_pool.slept_us >= FALLING_ASLEEP_US ||
		    start_us - first_us >= RECOUNT_LIMIT_US)
			return idle;
		start_us = ct_real_us();
	}
}

/*
 * The count of idle CPUs is the host's, so it misses a busy affinity mask on a quiet host. Each
 * helper that is backing off has found a CPU of the mask busy.
 */
struct ct_cpu_budget ct_pool_budget(void)
{
	struct ct_cpu_budget budget = { .threads = 1 };
	int allowed = (int)ct_cpus_allowed(&budget.cpus), helpers;

	init_once();
	budget.most_threads = (unsigned)allowed;
	budget.has_busy_cpus = ct_pool.backing_off > 0;
	if (allowed == 1 || (!ct_pool.threads && !ct_thread_may_spawn()))
		return budget;
	if (ct_real_us() - ct_pool.counted_us > COUNT_LIFETIME_US) {
		ct_pool.idle_cpus = count_idle_cpus(allowed - 1);
		ct_pool.counted_us = ct_real_us();
	}
	helpers = ct_cpus_fair_share(ct_pool.idle_cpus, allowed - 1);
	helpers = CT_MIN(helpers, allowed - 1 - (int)ct_pool.backing_off);
	/* The other jobs' owners are running already. */
	if (helpers > 0)
		budget.threads = (unsigned)CT_MIN(helpers + 1 + (int)ct_pool.job_count, allowed);
	return budget;
}

/* A helper that is just falling asleep is missed until the next time. */
static void wake(const struct ct_job *job)
{
	int wanted = ct_helpers_wanted(job);
	unsigned asleep;

	while ((asleep = ct_pool.asleep) && awake() < wanted) {
		ct_pool.woken_us = ct_real_us();
		if (atomic_compare_exchange_strong(&ct_pool.asleep, &asleep, asleep - 1))
			sem_post(&ct_pool.wakeups);
	}
}

static void offer_and_unlock(struct ct_job *job)
{
	assert(job->references > 0 && job->helpers_wanted < job->budget.threads);
	job->next = ct_pool.jobs;
	ct_pool.jobs = job;
	job->is_on_offer = true;
	ct_pool.job_count++;
	ct_pool.wanted += job->helpers_wanted;
	pthread_mutex_unlock(&ct_pool.lock);
	ct_pool.publications++;
	wake(job);
}

void ct_pool_offer(struct ct_job *job)
{
	if (!job->helpers_wanted)
		return;
	init_once();
	pthread_mutex_lock(&ct_pool.lock);
	offer_and_unlock(job);
	ct_helpers_grow(job);
}

bool ct_pool_try_offer(struct ct_job *job)
{
	for (double until_us = ct_real_us() + LOCK_WAIT_US; pthread_mutex_trylock(&ct_pool.lock);)
		if (ct_real_us() > until_us)
			return false;
	offer_and_unlock(job);
	return true;
}

void ct_pool_add_helper(struct ct_job *job)
{
	if (!job->helpers_wanted ||
	    job->helpers_wanted + 1 >= CT_MIN(job->budget.threads, MOST_USEFUL_THREADS))
		return;
	pthread_mutex_lock(&ct_pool.lock);
	job->helpers_wanted++;
	ct_pool.wanted++;
	pthread_mutex_unlock(&ct_pool.lock);
	ct_helpers_grow(job);
}

void ct_pool_withdraw(struct ct_job *job)
{
	struct ct_job **link = &ct_pool.jobs;

	if (!job->helpers_wanted)
		return;
	pthread_mutex_lock(&ct_pool.lock);
	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	job->is_on_offer = false;
	ct_pool.job_count--;
	ct_pool.wanted -= job->helpers_wanted;
	pthread_mutex_unlock(&ct_pool.lock);
}

void ct_pool_publish(struct ct_job *job, size_t end)
{
	assert(end >= job->published);
	job->published = end;
	if (!job->helpers_wanted)
		return;
	ct_pool.publications++;
	wake(job);
}

/* Whether the helper has had no CPU time since the last call. */
static bool is_stalled(struct ct_helper *helper)
{
	double before_us = helper->seen_cpu_us;
	clockid_t clock;

	if (pthread_getcpuclockid(helper->thread, &clock))
		return false;
	helper->seen_cpu_us = ct_clock_us(clock);
	return helper->seen_cpu_us == before_us;
}

/* Moves the job's stalled helpers onto the calling thread's CPU. False if there are none. */
static bool migrate_stalled(const struct ct_job *job)
{
	bool found = false;
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	pthread_mutex_lock(&ct_pool.lock);
	for (struct ct_helper *helper = job->helpers; helper; helper = helper->next) {
		if (is_stalled(helper) &&
		    pthread_setaffinity_np(helper->thread, sizeof(here), &here) == 0)
			helper->was_moved = found = true;
	}
	pthread_mutex_unlock(&ct_pool.lock);
	return found;
}

void ct_pool_wait(struct ct_job *job, double *since_us)
{
	ct_cpu_pause();
	if (!job->helpers_wanted)
		return;
	if (*since_us == 0)
		*since_us = ct_real_us();
	if (ct_real_us() - *since_us < STALL_US)
		return;
	/* Sleep, since sched_yield() would not let a helper of lower priority run. */
	if (migrate_stalled(job))
		usleep(1);
	*since_us = 0;
}

void ct_pool_await_sleep(void)
{
	while (awake() > 0)
		sched_yield();
}
