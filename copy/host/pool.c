/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/pool.h"

#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "copy/host/cpu_copy.h"
#include "copy/host/openmp.h"
#include "copy/host/threads.h"

/* A helper spins this long for more work before it sleeps. Waking it takes about as long. */
#define SPIN_US 100

/* While there are several jobs, a helper chooses its job again after this many pieces. */
#define TURN_PIECES 8

/* If this many threads cannot fill the link, memory is the limit, and more would gain nothing. */
#define MOST_USEFUL_THREADS 16

/* Counting the idle CPUs takes a few microseconds, so a count is used for this long. */
#define COUNT_LIFETIME_US 200

/* A helper offers its CPU to other threads this often. */
#define YIELD_GAP_US 50

/* A helper that waits this long for a CPU, after waking or yielding, shares it with other work. */
#define CONTENDED_US 500

/* Such a helper stays out of all jobs for a time, which doubles while its CPU stays busy. */
#define LEAST_BACKOFF_US 1000
#define MOST_BACKOFF_US 256000

/* An owner that has nothing to do looks this often for helpers that have stopped running. */
#define STALL_US 100

/* The lock is held so briefly that it comes free within this time, unless its holder has stopped.
 */
#define LOCK_WAIT_US 200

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

static struct pool {
	/* Host functions and signal handlers take it, so no holder calls the driver or malloc(). */
	pthread_mutex_t lock;
	pid_t process;
	struct ct_job *jobs;
	unsigned working;
	atomic_uint job_count, wanted, threads, asleep, backing_off;
	atomic_uint publications; /* spinning helpers poll this for new work */
	atomic_int idle_cpus;     /* including the CPUs that helpers are on */
	_Atomic double counted_us, woken_us;
	sem_t wakeups;
} pool;

/* A forked child has none of the threads, and none of their jobs. */
static void reset(void)
{
	pool = (struct pool){ .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, .process = getpid() };
	sem_init(&pool.wakeups, 0, 0);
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

/* Not ct_now_us(): tests make that clock virtual, and a helper would then never go to sleep. */
static double now_us(void)
{
	return ct_clock_us(CLOCK_MONOTONIC);
}

static int awake(void)
{
	return (int)(pool.threads - pool.asleep - pool.backing_off);
}

void ct_job_unref(struct ct_job *job)
{
	bool is_static = job->is_static;
	unsigned before = job->references--;

	assert(before > 0);
	if (before == 1 && !is_static)
		free(job);
}

/* Joins the job with the fewest helpers, among the jobs that have work and want a helper. */
static struct ct_job *join_job(struct ct_helper *self)
{
	struct ct_job *chosen = NULL;

	pthread_mutex_lock(&pool.lock);
	for (struct ct_job *job = pool.jobs; job; job = job->next)
		if (job->helper_count < job->helpers_wanted &&
		    pool.working + pool.job_count < job->budget.threads &&
		    job->claimed < job->published &&
		    (!chosen || job->helper_count < chosen->helper_count))
			chosen = job;
	if (chosen) {
		self->next = chosen->helpers;
		chosen->helpers = self;
		chosen->helper_count++;
		chosen->references++;
		pool.working++;
	}
	pthread_mutex_unlock(&pool.lock);
	return chosen;
}

static void leave_job(struct ct_helper *self, struct ct_job *job)
{
	struct ct_helper **link = &job->helpers;

	pthread_mutex_lock(&pool.lock);
	while (*link != self)
		link = &(*link)->next;
	*link = self->next;
	job->helper_count--;
	pool.working--;
	pthread_mutex_unlock(&pool.lock);
	ct_job_unref(job);
	if (atomic_exchange(&self->was_moved, false))
		sched_setaffinity(0, sizeof(self->cpus), &self->cpus);
}

/* Lets any other thread have the CPU, at a moment when no piece is held. False if one took it. */
static bool yield_cpu(struct ct_helper *self)
{
	double start_us = now_us();

	if (start_us - self->yielded_us < YIELD_GAP_US) {
		ct_cpu_pause();
		return true;
	}
	sched_yield();
	self->yielded_us = now_us();
	return self->yielded_us - start_us < CONTENDED_US;
}

static void grow(const struct ct_job *job);

/* Between a download's chunks, leaving and joining again would have all helpers queue for the lock.
 */
static bool should_stay(const struct ct_helper *self, const struct ct_job *job)
{
	return job->is_on_offer && pool.job_count == 1 && now_us() < self->spins_until_us;
}

/* False if the CPU is wanted for other work. */
static bool help(struct ct_helper *self, struct ct_job *job)
{
	const cpu_set_t *cpus = &job->budget.cpus;

	if (!CPU_EQUAL(&self->cpus, cpus) && sched_setaffinity(0, sizeof(*cpus), cpus) == 0)
		self->cpus = *cpus;
	grow(job);
	for (int pieces = 0; (pieces < TURN_PIECES || pool.job_count == 1) && !self->was_moved;) {
		if (job->claimed < job->published && job->work(job)) {
			pieces += pieces < TURN_PIECES;
			self->spins_until_us = now_us() + SPIN_US;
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

	for (self->spins_until_us = now_us() + SPIN_US;
	     has_cpu && now_us() < self->spins_until_us;) {
		unsigned publications = pool.publications;
		struct ct_job *job = join_job(self);

		if (job) {
			has_cpu = help(self, job);
			leave_job(self, job);
		}
		while (!job && has_cpu && pool.publications == publications &&
		       now_us() < self->spins_until_us)
			has_cpu = yield_cpu(self);
	}
	return has_cpu;
}

/* False if no CPU was free when it was woken. */
static bool sleep_until_woken(void)
{
	pool.asleep++;
	while (sem_wait(&pool.wakeups) != 0)
		continue;
	return now_us() - pool.woken_us < CONTENDED_US;
}

/* Sleeps until it wakes on time, which shows that a CPU is free again. */
static void back_off(struct ct_helper *self)
{
	double due_us;

	pool.backing_off++;
	do {
		self->backoff_us = CT_MAX(2 * self->backoff_us, LEAST_BACKOFF_US);
		self->backoff_us = CT_MIN(self->backoff_us, MOST_BACKOFF_US);
		due_us = now_us() + self->backoff_us;
		usleep(self->backoff_us);
	} while (now_us() - due_us >= CONTENDED_US);
	pool.backing_off--;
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

/* Adds a helper, unless another thread has just added one to the `threads` that there were. */
static bool spawn(unsigned threads, const cpu_set_t *cpus)
{
	if (!ct_thread_may_spawn())
		return false;
	if (!atomic_compare_exchange_strong(&pool.threads, &threads, threads + 1) ||
	    ct_thread_spawn(run_helper, cpus))
		return true;
	pool.threads--;
	return false;
}

void ct_pool_start(void)
{
	cpu_set_t cpus;

	init_once();
	ct_openmp_find_places();
	if (!pool.threads && ct_cpus_allowed(&cpus) > 1)
		spawn(0, &cpus);
}

/* After vfork() or _Fork() no handler has reset the pool. */
bool ct_pool_is_started(void)
{
	return pool.threads && pool.process == getpid();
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
	if (allowed == 1 || (!pool.threads && !ct_thread_may_spawn()))
		return budget;
	if (now_us() - pool.counted_us > COUNT_LIFETIME_US) {
		pool.idle_cpus = ct_cpus_idle() + awake();
		pool.counted_us = now_us();
	}
	helpers = ct_cpus_fair_share(pool.idle_cpus, allowed - 1);
	helpers = CT_MIN(helpers, allowed - 1 - (int)pool.backing_off);
	/* The other jobs' owners are running already. */
	if (helpers > 0)
		budget.threads = (unsigned)CT_MIN(helpers + 1 + (int)pool.job_count, allowed);
	return budget;
}

static int helpers_wanted(const struct ct_job *job)
{
	return CT_MIN((int)pool.wanted, (int)job->budget.threads - (int)pool.job_count);
}

/* A helper that is just falling asleep is missed until the next time. */
static void wake(const struct ct_job *job)
{
	int wanted = helpers_wanted(job);
	unsigned asleep;

	while ((asleep = pool.asleep) && awake() < wanted) {
		pool.woken_us = now_us();
		if (atomic_compare_exchange_strong(&pool.asleep, &asleep, asleep - 1))
			sem_post(&pool.wakeups);
	}
}

static void grow(const struct ct_job *job)
{
	unsigned threads;

	do
		threads = pool.threads;
	while ((int)(threads - pool.backing_off) < helpers_wanted(job) &&
	       (int)threads < CPU_COUNT(&job->budget.cpus) - 1 &&
	       spawn(threads, &job->budget.cpus));
}

static void offer_and_unlock(struct ct_job *job)
{
	assert(job->references > 0 && job->helpers_wanted < job->budget.threads);
	job->next = pool.jobs;
	pool.jobs = job;
	job->is_on_offer = true;
	pool.job_count++;
	pool.wanted += job->helpers_wanted;
	pthread_mutex_unlock(&pool.lock);
	pool.publications++;
	wake(job);
}

void ct_pool_offer(struct ct_job *job)
{
	if (!job->helpers_wanted)
		return;
	init_once();
	pthread_mutex_lock(&pool.lock);
	offer_and_unlock(job);
	grow(job);
}

bool ct_pool_try_offer(struct ct_job *job)
{
	for (double until_us = now_us() + LOCK_WAIT_US; pthread_mutex_trylock(&pool.lock);)
		if (now_us() > until_us)
			return false;
	offer_and_unlock(job);
	return true;
}

void ct_pool_add_helper(struct ct_job *job)
{
	if (!job->helpers_wanted ||
	    job->helpers_wanted + 1 >= CT_MIN(job->budget.threads, MOST_USEFUL_THREADS))
		return;
	pthread_mutex_lock(&pool.lock);
	job->helpers_wanted++;
	pool.wanted++;
	pthread_mutex_unlock(&pool.lock);
	grow(job);
}

void ct_pool_withdraw(struct ct_job *job)
{
	struct ct_job **link = &pool.jobs;

	if (!job->helpers_wanted)
		return;
	pthread_mutex_lock(&pool.lock);
	while (*link != job)
		link = &(*link)->next;
	*link = job->next;
	job->is_on_offer = false;
	pool.job_count--;
	pool.wanted -= job->helpers_wanted;
	pthread_mutex_unlock(&pool.lock);
}

void ct_pool_publish(struct ct_job *job, size_t end)
{
	assert(end >= job->published);
	job->published = end;
	if (!job->helpers_wanted)
		return;
	pool.publications++;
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
	pthread_mutex_lock(&pool.lock);
	for (struct ct_helper *helper = job->helpers; helper; helper = helper->next) {
		if (is_stalled(helper) &&
		    pthread_setaffinity_np(helper->thread, sizeof(here), &here) == 0)
			helper->was_moved = found = true;
	}
	pthread_mutex_unlock(&pool.lock);
	return found;
}

void ct_pool_wait(struct ct_job *job, double *since_us)
{
	ct_cpu_pause();
	if (!job->helpers_wanted)
		return;
	if (*since_us == 0)
		*since_us = now_us();
	if (now_us() - *since_us < STALL_US)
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
