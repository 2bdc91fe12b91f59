/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/staged/pipeline.h"

#include "copy/driver/driver.h"
#include "copy/driver/stream.h"
#include "copy/host/pool.h"

/* One chunk for the link and one for the CPU. */
#define LEAST_CHUNKS 2

/* A shorter job is over before a further helper has made up for its waking. */
#define LEAST_BYTES_TO_ADD_HELPERS (32 * CT_MIB)

/* A shorter download spends too little time on the link to gain from round-robin slots. */
#define LEAST_BYTES_IN_TURN (512 * CT_KIB)

/* With this many helpers the owner need not copy new pages. */
#define ENOUGH_HELPERS 6

static void keep_failure(struct ct_pipeline *pipeline, CUresult result)
{
	if (!pipeline->result)
		pipeline->result = result;
}

static void end_chunk(struct ct_pipeline *pipeline, struct ct_chunk *chunk, bool is_in_flight)
{
	ct_chunk_end(chunk, is_in_flight);
	pipeline->held--;
	pipeline->lacks_slots = false;
}

static void publish_chunk(struct ct_pipeline *pipeline, struct ct_chunk *chunk)
{
	pipeline->on_cpu |= 1U << (chunk - pipeline->job->chunks);
	ct_pool_publish(&pipeline->job->base, chunk->end);
}

static bool has_unassigned(const struct ct_pipeline *pipeline)
{
	return pipeline->assigned_bytes < pipeline->job->layout.packed_bytes && !pipeline->result;
}

/* The link is idle although there are slots, so the CPUs are busier or slower than measured. */
static bool lacks_helpers(const struct ct_pipeline *pipeline)
{
	return pipeline->sent && pipeline->arrived == pipeline->sent &&
	       pipeline->held > CT_JOB_CHUNKS / 2 && has_unassigned(pipeline) &&
	       pipeline->job->layout.packed_bytes >= LEAST_BYTES_TO_ADD_HELPERS &&
	       pipeline->target->staging->adds_threads;
}

static void send_chunk(struct ct_pipeline *pipeline, struct ct_chunk *chunk)
{
	struct ct_layout *layout = &pipeline->job->layout;
	struct ct_target target = *pipeline->target;
	const struct ct_staging_plan *plan = target.staging;
	struct ct_batch batch = ct_layout_batch(
		layout, (struct ct_extent){ chunk->start, chunk->end, chunk->slot->chunk_memory });
	CUresult recorded;

	target.route = ct_chunk_route(target.route);
	if (batch.count) {
		int chunk_class = ct_chunk_class(batch.count, plan->chunk_classes);

		keep_failure(pipeline,
			     ct_strategy_run(plan->chunk_strategies[chunk_class], &batch, &target));
	}
	/* After a failure too, since some of the copies may be enqueued. */
	recorded = ct_cuda.cuEventRecord(chunk->slot->done, target.stream);
	keep_failure(pipeline, recorded);
	if (lacks_helpers(pipeline))
		ct_pool_add_helper(&pipeline->job->base);
	/* Without the event there is no telling when the slot is free, so it stays taken. */
	if (recorded == CUDA_SUCCESS)
		pipeline->on_link[pipeline->sent++ % CT_JOB_CHUNKS] = chunk;
}

static bool takes_slots_in_turn(const struct ct_layout *layout)
{
	return !layout->is_upload && layout->packed_bytes >= LEAST_BYTES_IN_TURN;
}

/* A job that could not go on otherwise takes a smaller slot. */
static struct ct_slot *take_slot(struct ct_pipeline *pipeline, size_t *bytes)
{
	const struct ct_layout *layout = &pipeline->job->layout;
	bool in_turn = takes_slots_in_turn(layout);

	pipeline->growth.needed_bytes = layout->packed_bytes - pipeline->assigned_bytes;
	for (;;) {
		struct ct_slot *slot =
			ct_slot_take(pipeline->slots, *bytes, in_turn, &pipeline->growth);

		if (slot || pipeline->held >= LEAST_CHUNKS || *bytes <= CT_LEAST_CHUNK_BYTES)
			return slot;
		*bytes = (size_t)1 << (63 - __builtin_clzll(*bytes - 1));
	}
}

/* The size of the next chunk, or 0 while the stream's earlier work may still write its source. */
static size_t next_chunk_bytes(const struct ct_pipeline *pipeline)
{
	size_t left = pipeline->job->layout.packed_bytes - pipeline->assigned_bytes;
	size_t bytes = ct_paging_chunk_bytes(&pipeline->job->paging, pipeline->assigned_bytes,
					     pipeline->target->staging->chunk_bytes);

	if (pipeline->early_bytes && !pipeline->arrived) {
		left = CT_MIN(left, pipeline->early_bytes - pipeline->assigned_bytes);
		if (left < CT_INLINE_UPLOAD_BYTES)
			return 0;
	}
	return CT_MIN(bytes, left);
}

static void begin_chunks(struct ct_pipeline *pipeline, unsigned most)
{
	struct ct_staging_job *job = pipeline->job;

	while (has_unassigned(pipeline) && pipeline->held < most && !pipeline->lacks_slots) {
		size_t bytes = next_chunk_bytes(pipeline);
		/* Even a partial block takes a full slot, so that no smaller slots get pinned. */
		size_t slot_bytes =
			job->paging.pages == CT_PAGES_NEW_BLOCKS ? CT_MOST_CHUNK_BYTES : bytes;
		struct ct_chunk *chunk;
		struct ct_slot *slot;

		if (!bytes)
			return;
		slot = take_slot(pipeline, &slot_bytes);
		pipeline->lacks_slots = !slot;
		if (!slot)
			return;
		bytes = CT_MIN(bytes, slot_bytes);
		chunk = ct_staging_job_add_chunk(
			job, pipeline->assigned_bytes,
			ct_layout_chunk_end(&job->layout, pipeline->assigned_bytes, bytes), slot);
		pipeline->assigned_bytes = chunk->end;
		pipeline->held++;
		(job->layout.is_upload ? publish_chunk : send_chunk)(pipeline, chunk);
	}
}

static void advance_copied(struct ct_pipeline *pipeline)
{
	for (unsigned rest = pipeline->on_cpu; rest; rest &= rest - 1) {
		struct ct_chunk *chunk = &pipeline->job->chunks[__builtin_ctz(rest)];

		if (chunk->uncopied_bytes)
			continue;
		if (pipeline->job->would_fault)
			keep_failure(pipeline, CT_WOULD_FAULT);
		pipeline->on_cpu &= ~(1U << __builtin_ctz(rest));
		if (pipeline->job->layout.is_upload && !pipeline->result)
			send_chunk(pipeline, chunk);
		else
			end_chunk(pipeline, chunk, false);
	}
}

/* An upload need not see its last chunks arrive. */
static bool awaits_link(const struct ct_pipeline *pipeline)
{
	return pipeline->arrived != pipeline->sent && !pipeline->result &&
	       (!pipeline->job->layout.is_upload || has_unassigned(pipeline));
}

static CUresult await_chunk(const struct ct_pipeline *pipeline, const struct ct_chunk *chunk)
{
	CUresult result;

	if (!pipeline->target->constraints.must_return)
		return ct_event_await(chunk->slot->done);
	result = ct_event_await_briefly(chunk->slot->done);
	return result == CUDA_ERROR_NOT_READY ? CT_WOULD_BLOCK : result;
}

/* It waits for the oldest chunk on the link only if the CPU has nothing to copy. */
static void advance_arrived(struct ct_pipeline *pipeline)
{
	for (bool may_wait = !pipeline->on_cpu; awaits_link(pipeline); may_wait = false) {
		struct ct_chunk *chunk = pipeline->on_link[pipeline->arrived % CT_JOB_CHUNKS];
		CUresult result = may_wait ? await_chunk(pipeline, chunk)
					   : ct_cuda.cuEventQuery(chunk->slot->done);

		if (result) {
			keep_failure(pipeline,
				     result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result);
			return;
		}
		pipeline->arrived++;
		if (pipeline->job->layout.is_upload)
			end_chunk(pipeline, chunk, false);
		else
			publish_chunk(pipeline, chunk);
	}
}

/* The whole upload is enqueued by now, so it has succeeded even if the wait is cut short. */
static void await_last_chunk(struct ct_pipeline *pipeline)
{
	CUresult result =
		await_chunk(pipeline, pipeline->on_link[(pipeline->sent - 1) % CT_JOB_CHUNKS]);

	keep_failure(pipeline, result == CT_WOULD_BLOCK ? CUDA_SUCCESS : result);
}

static void leave_in_flight(struct ct_pipeline *pipeline)
{
	while (pipeline->arrived != pipeline->sent)
		end_chunk(pipeline, pipeline->on_link[pipeline->arrived++ % CT_JOB_CHUNKS], true);
}

/*
 * While the owner takes page faults, it cannot publish the chunks that arrive. So it leaves new
 * pages to its helpers. They join only after the first chunk is published, so while chunks are in
 * flight the number of helpers that were requested counts, and not the number that have joined.
 */
static bool owner_should_copy(const struct ct_pipeline *pipeline)
{
	const struct ct_job *job = &pipeline->job->base;

	return !ct_pages_are_new(&pipeline->job->paging) ||
	       (awaits_link(pipeline) ? job->helpers_wanted : job->helper_count) < ENOUGH_HELPERS;
}

/* After a failure it still finishes what is published: helpers may be in the caller's memory. */
void ct_pipeline_run(struct ct_pipeline *pipeline)
{
	const struct ct_layout *layout = &pipeline->job->layout;
	double waiting_since_us = 0;

	pipeline->slots->callers++;
	ct_pool_offer(&pipeline->job->base);
	for (;;) {
		unsigned share = CT_JOB_CHUNKS / pipeline->slots->callers;

		begin_chunks(pipeline, CT_MAX(share, LEAST_CHUNKS));
		if (!pipeline->on_cpu && !awaits_link(pipeline))
			break;
		if (owner_should_copy(pipeline) && ct_staging_job_work(pipeline->job, true))
			waiting_since_us = 0;
		else
			ct_pool_wait(&pipeline->job->base, &waiting_since_us);
		/* Just before more is sent, so that lacks_helpers() sees the link as it is. */
		advance_arrived(pipeline);
		advance_copied(pipeline);
	}
	ct_pool_withdraw(&pipeline->job->base);
	if (pipeline->target->constraints.awaits_arrival && pipeline->arrived != pipeline->sent &&
	    !pipeline->result)
		await_last_chunk(pipeline);
	leave_in_flight(pipeline);
	pipeline->slots->callers--;
	if (takes_slots_in_turn(layout) && pipeline->target->staging->adds_spare_slots &&
	    !pipeline->result)
		ct_slots_count_download(pipeline->slots, layout->packed_bytes,
					pipeline->growth.threads);
}

/* A host function: every chunk has arrived, and no driver call is allowed. */
static void empty_chunks(void *argument)
{
	struct ct_staging_job *job = argument;
	size_t end = 0;

	for (int i = 0; i < CT_JOB_CHUNKS && job->chunks[i].slot; i++)
		end = job->chunks[i].end;
	ct_pool_offer(&job->base);
	ct_pool_publish(&job->base, end);
	while (ct_staging_job_work(job, false))
		continue;
	for (int i = 0; i < CT_JOB_CHUNKS && job->chunks[i].slot; i++) {
		for (double waiting_since_us = 0; job->chunks[i].uncopied_bytes;)
			ct_pool_wait(&job->base, &waiting_since_us);
		ct_chunk_end(&job->chunks[i], false);
	}
	ct_pool_withdraw(&job->base);
	ct_job_unref(&job->base);
}

void ct_pipeline_enqueue(struct ct_pipeline *pipeline)
{
	struct ct_staging_job *job = pipeline->job;

	begin_chunks(pipeline, CT_JOB_CHUNKS);
	if (pipeline->held && !pipeline->result) {
		job->base.references++;
		keep_failure(pipeline,
			     ct_cuda.cuLaunchHostFunc(pipeline->target->stream, empty_chunks, job));
		if (!pipeline->result)
			return;
		job->base.references--;
	}
	leave_in_flight(pipeline);
}
