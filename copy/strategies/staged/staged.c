/* `staged`: pageable memory goes through pinned buffers, packed and on several threads. */
#include "copy/driver/driver.h"
#include "copy/driver/stream.h"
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

static unsigned threads_for(const struct ct_batch *batch, const struct ct_target *target)
{
	return target->threads ? target->threads
			       : (unsigned)CT_MIN(1 + batch->total_bytes / USUAL_THREAD_BYTES,
						  USUAL_THREADS);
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

static void stage(struct ct_pipeline *pipeline, const struct ct_batch *batch, bool is_upload)
{
	const struct ct_target *target = pipeline->target;
	bool is_queued = must_queue(batch, target, is_upload);

	/* In the queue no slot comes free, so all of the batch needs room at once. */
	pipeline->chunk_bytes = is_queued ? CT_MOST_CHUNK_BYTES : chunk_bytes_for(batch, target);
	pipeline->growth_bytes =
		is_queued ? SIZE_MAX
			  : CT_MAX(2 * pipeline->chunk_bytes, batch->total_bytes / GROWTH_RATIO);
	if (is_upload && ct_target_must_await(target))
		pipeline->result = ct_stream_await(target->context, target->stream);
	if (is_upload || !is_queued)
		ct_pipeline_run(pipeline);
	else if (gains_in_queue(batch, target))
		ct_pipeline_enqueue(pipeline);
}

static CUresult leave_to_driver(const struct ct_batch *batch, const struct ct_target *target)
{
	return target->delegate->run(target->delegate, batch, target->route,
				     ~(1U << COPYTUNE_STRATEGY_STAGED));
}

static CUresult run(const struct ct_batch *batch, const struct ct_target *target)
{
	bool is_upload = target->route == COPYTUNE_ROUTE_PAGEABLE_H2D;
	struct ct_pipeline pipeline = { .target = target, .slots = ct_slots_find(target->context) };
	int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
	struct ct_layout *layout;

	if (pipeline.slots)
		pipeline.job = ct_job_new(batch, is_upload, threads_for(batch, target));
	if (!pipeline.job)
		return leave_to_driver(batch, target);

	/* In the default mode, to query an event spoils a capture on any other stream. */
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	stage(&pipeline, batch, is_upload);
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);

	layout = &pipeline.job->layout;
	while (!pipeline.result && pipeline.cut < layout->line_bytes) {
		size_t end = ct_layout_reach(layout, pipeline.cut, SIZE_MAX);
		struct ct_batch rest =
			ct_layout_batch(layout, (struct ct_stretch){ pipeline.cut, end, NULL });

		pipeline.result = leave_to_driver(&rest, target);
		pipeline.cut = end;
	}
	ct_job_drop(pipeline.job);
	return pipeline.result;
}

const struct ct_strategy_calls ct_staged_calls = { .run = run };
