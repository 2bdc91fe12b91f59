/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/parallel.h"

#include <pthread.h>

#include "base/macros.h"
#include "copy/host/pool.h"
#include "copy/host/threads.h"

/* A loop that got few of its threads looks for idle CPUs again after this much for each. */
#define ROUND_BYTES (8 * CT_MIB)

/* With more loops than this at once, the callers have the CPUs and need no help. */
#define MOST_JOBS 32

struct loop_job {
	struct ct_job base;
	struct ct_loop *loop; /* valid only while a piece is claimed and not finished */
	size_t piece_bytes;
	atomic_size_t finished_bytes;
	atomic_size_t stop; /* the offset of the first piece that failed, or the end */
};

/* A signal handler cannot call malloc(), so the jobs are static. */
static struct loop_job *take_job(void)
{
	static struct loop_job jobs[MOST_JOBS];

	for (struct loop_job *job = jobs; job < jobs + MOST_JOBS; job++) {
		unsigned unused = 0;

		if (atomic_compare_exchange_strong(&job->base.references, &unused, 1))
			return job;
	}
	return NULL;
}

static bool work(struct ct_job *base)
{
	struct loop_job *job = (struct loop_job *)base;
	size_t offset = atomic_fetch_add(&base->claimed, job->piece_bytes), stop = job->stop;
	size_t bytes = CT_MIN(job->piece_bytes, base->published - offset);

	if (offset >= base->published)
		return false;
	if (offset < stop && !job->loop->body(job->loop, offset, bytes))
		while (offset < stop && !atomic_compare_exchange_weak(&job->stop, &stop, offset))
			continue;
	job->finished_bytes += bytes;
	return true;
}

/* Like the two below, it runs from `start` to `end` and returns the offset at which it stopped. */
static size_t run_alone(struct ct_loop *loop, size_t start, size_t end)
{
	while (!loop->needs_helpers && start < end &&
	       loop->body(loop, start, CT_MIN(loop->piece_bytes, end - start)))
		start += loop->piece_bytes;
	return CT_MIN(start, end);
}

static size_t run_job(struct loop_job *job, size_t start, size_t end)
{
	double waiting_since_us = 0;

	job->base.claimed = start;
	job->base.published = end;
	job->finished_bytes = 0;
	job->stop = end;
	if (!ct_pool_try_offer(&job->base))
		return run_alone(job->loop, start, end);
	while (work(&job->base))
		continue;
	while (job->finished_bytes < end - start)
		ct_pool_wait(&job->base, &waiting_since_us);
	ct_pool_withdraw(&job->base);
	return job->stop;
}

static size_t run_on_threads(struct ct_loop *loop, size_t start, size_t end, unsigned threads,
			     const struct ct_cpu_budget *budget)
{
	struct loop_job *job = take_job();
	sigset_t before;
	size_t stop;

	if (!job)
		return run_alone(loop, start, end);
	job->base.work = work;
	job->base.is_static = true;
	job->base.budget = *budget;
	job->base.helpers_wanted = threads - 1;
	job->loop = loop;
	job->piece_bytes = loop->piece_bytes;
	ct_block_signals(&before);
	stop = run_job(job, start, end);
	ct_job_unref(&job->base);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return stop;
}

static unsigned find_threads(struct ct_threads threads, struct ct_cpu_budget *budget)
{
	if (threads.count <= 1 || !ct_pool_is_started())
		return 1;
	*budget = ct_pool_budget();
	if (threads.ignores_load)
		budget->threads = budget->most_threads;
	return CT_MIN(threads.count, budget->threads);
}

unsigned ct_threads_available(struct ct_threads threads)
{
	struct ct_cpu_budget budget;

	return find_threads(threads, &budget);
}

size_t ct_loop_run(struct ct_loop *loop, struct ct_threads threads)
{
	size_t pieces = (loop->bytes + loop->piece_bytes - 1) / loop->piece_bytes;
	size_t done = 0, end = 0;
	int cancel_state;

	threads.count = (unsigned)CT_MIN(threads.count, pieces);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (done == end && done < loop->bytes) {
		struct ct_cpu_budget budget;
		unsigned count = find_threads(threads, &budget);

		end = 2 * count > threads.count ? loop->bytes
						: CT_MIN(done + count * ROUND_BYTES, loop->bytes);
		done = count > 1 ? run_on_threads(loop, done, end, count, &budget)
				 : run_alone(loop, done, end);
	}
	pthread_setcancelstate(cancel_state, NULL);
	return done;
}
