/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/host_threads.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/quantity.h"
#include "base/warning.h"
#include "copy/host/parallel_copy.h"
#include "copy/host/pinned.h"
#include "copy/host/pool.h"
#include "probe/measure/race.h"
#include "probe/measure/trial.h"

/* The time for pinning and memcpy is a share of the time budget, up to a limit. */
#define BUDGET_SHARE 0.25
#define LONGEST_US (400.0 * CT_MS)

/* Uploads from a mapped file get this share of that time on top. */
#define MAPPED_SHARE 0.125

#define MOST_THREADS 16

/* Threads take CPUs from the program, so they must be this much faster. */
#define WINNING_RATIO 1.15

/* Where a mapped source gets threads, every upload from heap memory pays for a check. */
#define MAPPED_WINNING_RATIO 2

/* The last step holds for all larger sizes too, where a small gain is a long time. */
#define LAST_NEAR_ENOUGH 1.02

/* A program may fill one buffer again and again, and there threads must not lose more than this. */
#define CACHED_RATIO 1.03

#define LARGEST_CHECKED_BYTES (8 * CT_MIB)
#define LARGEST_VERIFIED_BYTES (64 * CT_MIB)

struct trial {
	struct ct_session *session;
	int task;
	size_t bytes;
	int file; /* holds the pattern, for COPYTUNE_HOST_MAPPED; else -1 */
	bool is_cached, checks_bytes, is_wrong, is_out_of_memory;
};

/* The GPU writes the pattern into the new memory, and the CPU must find it there. */
static void check_pinned(struct trial *trial, void *memory)
{
	struct ct_rig *rig = trial->session->rig;
	const struct ct_buffer *pattern = &rig->sources[CT_PAGEABLE_MEMORY];
	const struct ct_buffer *source = &rig->sources[CT_DEVICE_MEMORY];
	size_t bytes = CT_MIN(trial->bytes, CT_MIN(pattern->bytes, source->bytes));
	char *tail = (char *)memory + trial->bytes - bytes;

	if (!(trial->session->dropped & 1U << COPYTUNE_STRATEGY_LOOP) &&
	    ct_rig_call(rig, cuMemcpyAsync, tail, source->base, bytes, rig->stream) &&
	    ct_rig_call(rig, cuStreamSynchronize, rig->stream))
		trial->is_wrong |= memcmp(tail, pattern->base, bytes) != 0;
}

static double time_pinning(void *context, struct ct_step step)
{
	const struct ct_threads threads = { (unsigned)step.threads, .ignores_load = true };
	struct trial *trial = context;
	double time_us;
	void *memory;

	ct_pool_await_sleep();
	time_us = -ct_now_us();
	if (ct_pinned_alloc(&memory, trial->bytes, 0, threads, NULL)) {
		trial->is_out_of_memory = true;
		return INFINITY;
	}
	time_us += ct_now_us();
	if (trial->checks_bytes)
		check_pinned(trial, memory);
	ct_rig_note(trial->session->rig, "freeing pinned memory", ct_pinned_free(memory));
	return time_us;
}

static double time_memcpy(void *context, struct ct_step step)
{
	const struct ct_threads threads = { (unsigned)step.threads, .ignores_load = true };
	struct trial *trial = context;
	struct ct_rig *rig = trial->session->rig;
	size_t bytes = trial->bytes, done = 0;
	const char *src =
		ct_buffer_next(&rig->sources[CT_PAGEABLE_MEMORY], ct_footprint_bytes(bytes));
	char *dst = ct_buffer_next(&rig->destinations[CT_PINNED_MEMORY], ct_footprint_bytes(bytes));
	double time_us;

	if (trial->checks_bytes)
		memset(dst, 0, bytes);
	if (threads.count)
		ct_pool_start();
	ct_pool_await_sleep();
	if (trial->is_cached)
		memcpy(dst, src, bytes);
	time_us = -ct_now_us();
	if (threads.count)
		done = ct_parallel_memcpy(dst, src, bytes, threads);
	memcpy(dst + done, src + done, bytes - done);
	time_us += ct_now_us();
	trial->is_wrong |= trial->checks_bytes && memcmp(dst, src, bytes) != 0;
	return time_us;
}

static void check_uploaded(struct trial *trial, const void *uploaded)
{
	struct ct_rig *rig = trial->session->rig;
	char *found = memset(rig->destinations[CT_PAGEABLE_MEMORY].base, 0, trial->bytes);

	if (ct_rig_call(rig, cuMemcpyAsync, found, uploaded, trial->bytes, rig->stream) &&
	    ct_rig_call(rig, cuStreamSynchronize, rig->stream))
		trial->is_wrong |=
			memcmp(found, rig->sources[CT_PAGEABLE_MEMORY].base, trial->bytes) != 0;
}

/* The mapping is private and writable, as PyTorch and safetensors make it. */
static double time_mapped(void *context, struct ct_step step)
{
	struct trial *trial = context;
	struct ct_rig *rig = trial->session->rig;
	const struct ct_trial upload = { COPYTUNE_ROUTE_PAGEABLE_H2D, 1, &trial->bytes,
					 COPYTUNE_FORM_BATCH };
	const struct ct_steps heap_staging = rig->staging[upload.route];
	struct ct_batch batch = ct_trial_place(rig, &upload, 0);
	void *src = mmap(NULL, trial->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, trial->file, 0);
	double time_us;

	if (src == MAP_FAILED) {
		trial->is_out_of_memory = true;
		return INFINITY;
	}
	batch.srcs = (const void *const *)&src;
	if (trial->checks_bytes)
		ct_rig_fill(rig, CT_DEVICE_MEMORY, *batch.dsts, ct_footprint_bytes(trial->bytes),
			    false);
	rig->staging[upload.route] = (struct ct_steps){ 1, { step } };
	ct_pool_await_sleep();
	time_us = -ct_now_us();
	ct_trial_submit(rig, &upload,
			step.threads ? COPYTUNE_STRATEGY_STAGED : COPYTUNE_STRATEGY_LOOP, &batch);
	ct_rig_call(rig, cuStreamSynchronize, rig->stream);
	time_us += ct_now_us();
	rig->staging[upload.route] = heap_staging;
	munmap(src, trial->bytes);
	if (trial->checks_bytes)
		check_uploaded(trial, *batch.dsts);
	return time_us;
}

/* The plain way, which has 0 threads, is the driver's or the C library's. */
static const struct method {
	double (*time_once)(void *context, struct ct_step step);
	size_t first_bytes, last_bytes, size_step;
	size_t last_plain_bytes; /* beyond it, the plain time is taken to grow with the size */
	size_t least_threads, least_thread_bytes;
} methods[CT_HOST_TASK_END] = {
	[COPYTUNE_HOST_PIN] = { .time_once = time_pinning,
				.first_bytes = CT_HUGE_PAGE_BYTES,
				.last_bytes = 128 * CT_MIB,
				.size_step = 4,
				.last_plain_bytes = 8 * CT_MIB,
				.least_threads = 1,
				.least_thread_bytes = CT_HUGE_PAGE_BYTES },
	[COPYTUNE_HOST_MEMCPY] = { .time_once = time_memcpy,
				   .first_bytes = CT_LEAST_PARALLEL_BYTES,
				   .last_bytes = 64 * CT_MIB,
				   .size_step = 2,
				   .last_plain_bytes = SIZE_MAX,
				   .least_threads = 2,
				   .least_thread_bytes = 128 * CT_KIB },
	[COPYTUNE_HOST_MAPPED] = { .time_once = time_mapped,
				   .first_bytes = 512 * CT_KIB,
				   .last_bytes = 8 * CT_MIB,
				   .size_step = 4,
				   .last_plain_bytes = 2 * CT_MIB,
				   .least_threads = 1,
				   .least_thread_bytes = 128 * CT_KIB },
};

/* The size of the file. It is 0 unless both staging and the driver's own upload can be timed. */
static size_t mapped_room_bytes(const struct ct_session *session)
{
	const int route = COPYTUNE_ROUTE_PAGEABLE_H2D;
	struct ct_rig *rig = session->rig;

	if (!(rig->config->routes & 1U << route) || !rig->staging[route].step_count ||
	    session->dropped & (1U << COPYTUNE_STRATEGY_LOOP | 1U << COPYTUNE_STRATEGY_STAGED))
		return 0;
	return CT_MIN(methods[COPYTUNE_HOST_MAPPED].last_bytes,
		      ct_route_room_bytes(rig, route) / 2);
}

static size_t room_bytes(const struct ct_session *session, int task)
{
	const struct ct_rig *rig = session->rig;
	size_t bytes = ct_host_task_bytes(rig->config);

	if (task == COPYTUNE_HOST_PIN)
		return bytes;
	if (task == COPYTUNE_HOST_MAPPED)
		return mapped_room_bytes(session);
	return CT_MIN(bytes / 2, CT_MIN(rig->sources[CT_PAGEABLE_MEMORY].bytes,
					rig->destinations[CT_PINNED_MEMORY].bytes));
}

/* False if the task cannot be timed. End the trial in either case. */
static bool begin_trial(struct trial *trial, struct ct_session *session, int task, size_t bytes)
{
	size_t file_bytes = room_bytes(session, task);

	*trial = (struct trial){ session, task, bytes, .file = -1 };
	if (task != COPYTUNE_HOST_MAPPED)
		return true;
	trial->file = memfd_create("copytune", MFD_CLOEXEC);
	return bytes <= file_bytes &&
	       write(trial->file, session->rig->sources[CT_PAGEABLE_MEMORY].base, file_bytes) ==
		       (ssize_t)file_bytes;
}

static void end_trial(const struct trial *trial)
{
	if (trial->file >= 0)
		close(trial->file);
}

/* Makes one more run, which is not timed. */
static bool has_right_bytes(struct trial trial, size_t threads)
{
	trial.checks_bytes = true;
	methods[trial.task].time_once(&trial, (struct ct_step){ .threads = threads });
	return !trial.is_wrong;
}

/*
 * From `threads`, which the size before took: a larger size needs no fewer. Pinning prefers more
 * threads, since the probe gets back pages that are still in the cache, and so sees too little
 * gain.
 */
static void add_thread_counts(struct ct_race *race, const struct trial *trial, size_t threads)
{
	const struct method *method = &methods[trial->task];
	cpu_set_t cpus;
	size_t most = CT_MIN(CT_MIN(ct_cpus_allowed(&cpus), MOST_THREADS),
			     trial->bytes / method->least_thread_bytes);

	if (most < method->least_threads)
		return;
	threads = CT_MIN(CT_MAX(threads, method->least_threads), most);
	if (trial->task == COPYTUNE_HOST_PIN) {
		for (; most >= threads; most /= 2)
			ct_race_add(race, (struct ct_step){ .threads = most });
		return;
	}
	for (; threads < most; threads *= 2)
		ct_race_add(race, (struct ct_step){ .threads = threads });
	ct_race_add(race, (struct ct_step){ .threads = most });
}

/* Threads take long to wake, and the C library is quick on bytes in the caller's own cache. */
static bool loses_when_cached(struct trial trial, size_t threads, double deadline_us)
{
	struct ct_race race = { time_memcpy, &trial, .deadline_us = deadline_us };

	trial.is_cached = true;
	ct_race_add(&race, (struct ct_step){ 0 });
	ct_race_add(&race, (struct ct_step){ .threads = threads });
	ct_race_run(&race, CT_NEAR_ENOUGH);
	return race.settings[1].typical_us > CACHED_RATIO * race.settings[0].typical_us;
}

/* What was found at a size. */
struct outcome {
	size_t threads; /* or 0 if the plain way stands */
	double plain_us;
};

static struct outcome measure_size(struct trial *trial, struct outcome before, double near_ratio,
				   double deadline_us)
{
	const struct method *method = &methods[trial->task];
	struct ct_race race = { method->time_once, trial, .deadline_us = deadline_us };
	bool times_plain = trial->bytes <= method->last_plain_bytes;
	const struct ct_setting *best;
	double plain_us;
	bool wins;

	if (times_plain)
		ct_race_add(&race, (struct ct_step){ 0 });
	add_thread_counts(&race, trial, before.threads);
	best = ct_race_run(&race, near_ratio);
	plain_us = times_plain ? race.settings[0].typical_us
			       : before.plain_us * (double)method->size_step;
	wins = WINNING_RATIO * best->typical_us < plain_us;
	if (wins && trial->task == COPYTUNE_HOST_MEMCPY && !before.threads)
		wins = !loses_when_cached(*trial, best->step.threads, deadline_us);
	/* A busy host stages such an upload on one thread, which therefore must not lose. */
	if (wins && trial->task == COPYTUNE_HOST_MAPPED && !before.threads)
		wins = MAPPED_WINNING_RATIO * best->typical_us < plain_us &&
		       race.settings[times_plain].typical_us < plain_us;
	return (struct outcome){ wins ? best->step.threads : 0, plain_us };
}

/* Continues `found` with the stored steps for `from_bytes` and more. */
static void keep_larger_sizes(struct ct_steps *found, const struct ct_steps *stored,
			      size_t from_bytes)
{
	for (unsigned i = 0; i < stored->step_count && found->step_count < CT_MAX_STEPS; i++) {
		size_t bytes = CT_MAX(stored->steps[i].from_bytes, from_bytes);
		size_t threads = ct_step_for(stored, bytes).threads;

		if (threads != found->steps[found->step_count - 1].threads)
			found->steps[found->step_count++] =
				(struct ct_step){ .from_bytes = bytes, .threads = threads };
	}
}

static struct ct_steps measure_sizes(struct trial trial, const struct ct_entry *stored,
				     double deadline_us)
{
	struct ct_session *session = trial.session;
	const struct method *method = &methods[trial.task];
	const struct ct_steps never = { 1, { { .from_bytes = method->first_bytes } } };
	size_t last_bytes = CT_MIN(method->last_bytes, room_bytes(session, trial.task));
	/* Two rounds of a size take about as long as all the smaller sizes have taken. */
	double last_start_us = (ct_now_us() + deadline_us) / 2;
	struct ct_steps found = never;
	struct outcome before = { 0 };

	do {
		bool is_last = trial.bytes * method->size_step > last_bytes;
		struct outcome now = measure_size(
			&trial, before, is_last ? LAST_NEAR_ENOUGH : CT_NEAR_ENOUGH, deadline_us);
		/* Where the size before won too, the step starts halfway between the two. */
		struct ct_step step = {
			.from_bytes =
				before.threads ? trial.bytes / method->size_step * 2 : trial.bytes,
			.threads = now.threads,
		};

		if (trial.is_out_of_memory)
			break;
		if (now.threads && (!before.threads || trial.bytes <= LARGEST_CHECKED_BYTES) &&
		    !has_right_bytes(trial, now.threads)) {
			ct_warn("warning: GPU %d (%s): '%s' on threads gave wrong bytes and is not "
				"used; check the host's memory",
				session->ordinal, session->gpu->pci,
				ct_word_name(&ct_host_tasks, trial.task));
			return never;
		}
		if (trial.bytes == method->first_bytes)
			found.steps[0] = step;
		else if (now.threads != before.threads)
			found.steps[found.step_count++] = step;
		before = now;
		trial.bytes *= method->size_step;
	} while (trial.bytes <= last_bytes && ct_now_us() < last_start_us &&
		 !session->rig->failure);
	if (stored && trial.bytes > method->first_bytes && trial.bytes <= method->last_bytes)
		keep_larger_sizes(&found, &stored->host_threads[trial.task],
				  trial.bytes / method->size_step * 2);
	return found;
}

static struct ct_steps measure_task(struct ct_session *session, int task,
				    const struct ct_entry *stored, double deadline_us)
{
	struct ct_steps found = { 0 };
	struct trial trial;

	if (begin_trial(&trial, session, task, methods[task].first_bytes))
		found = measure_sizes(trial, stored, deadline_us);
	end_trial(&trial);
	return found;
}

void ct_measure_host_threads(struct ct_session *session, const struct ct_entry *stored,
			     struct ct_steps by_task[CT_HOST_TASK_END])
{
	double start_us = ct_now_us();
	double span_us = fmin(BUDGET_SHARE * (double)session->config->time_budget_us, LONGEST_US);

	/* Given the whole time, the largest size that was reached decides for all above it. */
	if (span_us >= LONGEST_US)
		stored = NULL;
	/* Pinning needs the longer time, so it gets all that is left. */
	by_task[COPYTUNE_HOST_MEMCPY] =
		measure_task(session, COPYTUNE_HOST_MEMCPY, stored, start_us + span_us / 2);
	by_task[COPYTUNE_HOST_PIN] =
		measure_task(session, COPYTUNE_HOST_PIN, stored, start_us + span_us);
	by_task[COPYTUNE_HOST_MAPPED] = measure_task(session, COPYTUNE_HOST_MAPPED, stored,
						     ct_now_us() + MAPPED_SHARE * span_us);
}

struct ct_host_check ct_check_host_threads(struct ct_session *session, const struct ct_view *view,
					   int task, double longest_us)
{
	struct trial trial;
	bool can_time = begin_trial(&trial, session, task, methods[task].first_bytes * 3 / 2 + 1);
	size_t last_bytes =
		can_time ? CT_MIN(LARGEST_VERIFIED_BYTES, room_bytes(session, task)) : 0;
	double deadline_us = ct_now_us() + longest_us;
	struct ct_host_check check = { 0 };

	for (; trial.bytes <= last_bytes && ct_now_us() < deadline_us; trial.bytes *= 4) {
		struct ct_race race = { methods[task].time_once, &trial,
					.deadline_us = deadline_us };
		size_t threads = ct_view_host_threads(view, task, trial.bytes);

		if (!threads)
			continue;
		check.is_wrong |= !has_right_bytes(trial, threads);
		ct_race_add(&race, (struct ct_step){ 0 });
		ct_race_add(&race, (struct ct_step){ .threads = threads });
		ct_race_run(&race, CT_NEAR_ENOUGH);
		if (!trial.is_out_of_memory)
			ct_host_check_add(&check, race.settings[0].typical_us,
					  race.settings[1].typical_us);
	}
	end_trial(&trial);
	return check;
}
