/* SPDX-License-Identifier: Apache-2.0 */
/* `staged`: pageable memory goes through pinned buffers, packed and on several threads. */
#include "copy/driver/driver.h"
#include "copy/driver/stream.h"
#include "copy/host/pool.h"
#include "copy/strategies/staged/faults.h"
#include "copy/strategies/staged/pipeline.h"

/* From here the driver's batch call makes a download wait for the stream, so this may too. */
#define WAITING_DOWNLOAD_BYTES (64 * CT_MIB)

/* In the queue the CPU starts after the link, and a shorter copy ends before helpers wake. */
#define LEAST_QUEUED_COPY_BYTES (2 * CT_MIB)

/* Pinning a byte costs about what staging gains on this many: no call pins more than it gains. */
#define GROWTH_RATIO 8

/* For a policy that names the strategy and no more. */
#define USUAL_CHUNKS 8
#define USUAL_THREADS 8
#define USUAL_THREAD_BYTES (512 * CT_KIB)

/* The driver is so slow on entries shorter than this that packing them gains on one thread. */
#define PACKED_ENTRY_BYTES (16 * CT_KIB)

/* Up to here a download loses on a crowded host, with few helpers and a shared link. */
#define SHORT_DOWNLOAD_BYTES (8 * CT_MIB)

/*
 * CPUs are often busy only for a moment, as while OpenMP's threads spin after a loop. So a copy
 * that is short of them goes in parts, of these sizes, while several such parts are left.
 */
#define LEAST_PART_BYTES (16 * CT_MIB)
#define MOST_PART_BYTES (128 * CT_MIB)
#define LEAST_PARTS 4

static unsigned threads_for(const struct ct_batch *batch, const struct ct_target *target)
{
	size_t usual = CT_MIN(1 + batch->total_bytes / USUAL_THREAD_BYTES, USUAL_THREADS);

	return (unsigned)CT_MIN(target->threads ? target->threads : usual, ct_thread_limit());
}

/* The policy knows only an idle host. Without its helpers, staging is slower than the driver. */
static bool gains_now(const struct ct_batch *batch, const struct ct_target *target,
		      const struct ct_cpu_budget *budget)
{
	if (!batch->rows && batch->count > 1 &&
	    batch->total_bytes / batch->count < PACKED_ENTRY_BYTES)
		return true;
	if (target->route == COPYTUNE_ROUTE_PAGEABLE_D2H &&
	    batch->total_bytes <= SHORT_DOWNLOAD_BYTES &&
	    3 * budget->threads < 2 * budget->most_threads)
		return false;
	return budget->threads > 1 || threads_for(batch, target) == 1;
}

static size_t chunk_bytes_for(const struct ct_batch *batch, const struct ct_target *target)
{
	size_t wanted =
		target->chunk_bytes ? target->chunk_bytes : batch->total_bytes / USUAL_CHUNKS;
	size_t bytes = CT_LEAST_CHUNK_BYTES;

	while (bytes < CT_MIN(wanted, CT_MOST_CHUNK_BYTES))
		bytes *= 2;
	return bytes;
}

/* Whether the copy goes into the queue behind the stream's earlier work, with no wait for that. */
static bool must_queue(const struct ct_batch *batch, const struct ct_target *target, bool is_upload)
{
	if (is_upload ? !target->reads_now
		      : target->may_block || batch->total_bytes >= WAITING_DOWNLOAD_BYTES)
		return false;
	return !ct_stream_is_idle(target->context, target->stream);
}

/* The legacy stream has no batch call, so there the driver would make the caller wait. */
static bool gains_in_queue(const struct ct_batch *batch, const struct ct_target *target)
{
	return batch->count > 1 || batch->total_bytes >= LEAST_QUEUED_COPY_BYTES ||
	       ct_stream_is_legacy(target->stream);
}

static void stage(struct ct_pipeline *pipeline, const struct ct_batch *batch, bool is_queued)
{
	const struct ct_target *target = pipeline->target;
	bool is_upload = pipeline->job->layout.is_upload;
	int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;

	/* In the queue no slot comes free, so all of the batch needs room at once. */
	pipeline->chunk_bytes = is_queued ? CT_MOST_CHUNK_BYTES : chunk_bytes_for(batch, target);
	pipeline->growth_bytes =
		is_queued ? SIZE_MAX
			  : CT_MAX(2 * pipeline->chunk_bytes, batch->total_bytes / GROWTH_RATIO);
	if (target->constraints.early_bytes && !ct_stream_is_idle(target->context, target->stream))
		pipeline->early_bytes = target->constraints.early_bytes;

	/* In the default mode, to query an event spoils a capture on any other stream. */
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	if (is_upload && ct_target_must_await(target))
		pipeline->result = ct_stream_await(target->context, target->stream);
	if (is_upload || !is_queued)
		ct_pipeline_run(pipeline);
	else
		ct_pipeline_enqueue(pipeline);
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
}

static CUresult leave_to_driver(const struct ct_batch *batch, const struct ct_target *target)
{
	return target->delegate->run(target->delegate, batch, target->route,
				     ~(1U << COPYTUNE_STRATEGY_STAGED));
}

/* The driver gets what there was no slot for. */
static CUresult finish(struct ct_pipeline *pipeline)
{
	struct ct_layout *layout = &pipeline->job->layout;

	if (!pipeline->result && pipeline->cut < layout->packed_bytes &&
	    pipeline->target->constraints.must_return)
		return CT_DECLINED;
	while (!pipeline->result && pipeline->cut < layout->packed_bytes) {
		size_t end = ct_layout_reach(layout, pipeline->cut, SIZE_MAX);
		struct ct_batch rest =
			ct_layout_batch(layout, (struct ct_extent){ pipeline->cut, end, NULL });

		pipeline->result = leave_to_driver(&rest, pipeline->target);
		pipeline->cut = end;
	}
	return pipeline->result;
}

static CUresult run_job(const struct ct_batch *batch, const struct ct_target *target,
			struct ct_slots *slots, const struct ct_cpu_budget *budget)
{
	bool is_upload = target->route == COPYTUNE_ROUTE_PAGEABLE_H2D;
	bool is_queued = must_queue(batch, target, is_upload);
	bool checks_pages = !target->is_measured && ct_faults_are_handled();
	struct ct_pipeline pipeline = { .target = target, .slots = slots };
	unsigned threads = threads_for(batch, target);
	CUresult result;

	if (is_queued && !is_upload) {
		if (!gains_in_queue(batch, target))
			return CT_DECLINED;
		/* A host function will write them, long after this call. */
		if (checks_pages)
			ct_destinations_touch(batch);
		checks_pages = false;
	}
	/* The checks take about a third of a thread's time. */
	threads += checks_pages ? threads / 2 : 0;
	pipeline.job = ct_staging_job_new(batch, is_upload, threads, budget);
	if (!pipeline.job)
		return leave_to_driver(batch, target);
	pipeline.job->checks_pages = checks_pages;
	stage(&pipeline, batch, is_queued);
	result = finish(&pipeline);
	ct_job_unref(&pipeline.job->base);
	return result;
}

static bool is_short_of_cpus(const struct ct_batch *batch, const struct ct_target *target,
			     const struct ct_cpu_budget *budget)
{
	return budget->threads < CT_MIN(threads_for(batch, target), budget->most_threads);
}

/* Each part of a long single copy is staged or not, by the CPUs that are idle then. */
static CUresult run_in_parts(const struct ct_batch *batch, struct ct_target target,
			     struct ct_slots *slots, struct ct_cpu_budget budget)
{
	size_t done = 0, part_bytes = LEAST_PART_BYTES;
	CUresult result = CUDA_SUCCESS;
	bool was_staged = false;

	target.may_block = true;
	for (; done < batch->total_bytes && !result; budget = ct_pool_budget()) {
		size_t bytes = batch->total_bytes - done;
		struct ct_strided part;

		if (bytes >= LEAST_PARTS * part_bytes && is_short_of_cpus(batch, &target, &budget))
			bytes = part_bytes;
		ct_strided_init(&part, (char *)*batch->dsts + done, bytes,
				(const char *)*batch->srcs + done, bytes, bytes, 1);
		ct_batch_scan(&part.batch);
		if (gains_now(&part.batch, &target, &budget)) {
			result = run_job(&part.batch, &target, slots, &budget);
			was_staged = true;
		} else {
			result = target.delegate->run(target.delegate, &part.batch, target.route,
						      1U << COPYTUNE_STRATEGY_LOOP);
		}
		done += bytes;
		part_bytes = CT_MIN(2 * part_bytes, MOST_PART_BYTES);
	}
	return result || was_staged ? result : CT_DONE_BY_LOOP;
}

/* The probe measures what the CPUs can do, whatever else they are doing. */
static CUresult run_for_probe(const struct ct_batch *batch, const struct ct_target *target,
			      struct ct_slots *slots)
{
	struct ct_cpu_budget budget;
	CUresult result;

	budget.threads = budget.most_threads = ct_cpus_allowed(&budget.cpus);
	result = slots ? run_job(batch, target, slots, &budget) : CT_DECLINED;
	return result == CT_DECLINED ? leave_to_driver(batch, target) : result;
}

static CUresult run(const struct ct_batch *batch, const struct ct_target *target)
{
	struct ct_slots *slots = ct_slots_find(target->context);
	struct ct_cpu_budget budget;

	if (target->is_measured)
		return run_for_probe(batch, target, slots);
	if (!slots || (target->constraints.needs_idle_stream &&
		       !ct_stream_is_idle(target->context, target->stream)))
		return CT_DECLINED;
	budget = ct_pool_budget();
	if (batch->count == 1 && !batch->rows && !target->constraints.must_return &&
	    batch->total_bytes >= LEAST_PARTS * LEAST_PART_BYTES &&
	    is_short_of_cpus(batch, target, &budget))
		return run_in_parts(batch, *target, slots, budget);
	return gains_now(batch, target, &budget) ? run_job(batch, target, slots, &budget)
						 : CT_DECLINED;
}

const struct ct_strategy_ops ct_staged_ops = { .run = run };
