/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/plan/staging.h"

#include "copy/driver/stream.h"
#include "copy/host/openmp.h"
#include "policy/staging.h"

/* For a policy that names the strategy, and gives no threads or chunk size. */
#define USUAL_CHUNKS 8
#define USUAL_THREADS 8
#define USUAL_THREAD_BYTES (512 * CT_KIB)

/* Pinning one byte costs about the time that staging saves on this many. A call pins no more than
 * its saving pays for. */
#define GROWTH_RATIO 8

/* The driver is so slow on entries shorter than this that packing them gains on one thread. */
#define PACKED_ENTRY_BYTES (16 * CT_KIB)

/* On a busy host a download up to this size loses, since it has few helpers and shares the link. */
#define SHORT_DOWNLOAD_BYTES (8 * CT_MIB)

/*
 * From this size the driver's batch call makes a download wait for the stream, so staging may too.
 */
#define WAITING_DOWNLOAD_BYTES (64 * CT_MIB)

/*
 * A queued download's CPU work starts only after the link's. A shorter one ends before helpers
 * wake.
 */
#define LEAST_QUEUED_COPY_BYTES (2 * CT_MIB)

void ct_staging_plan_init(struct ct_staging_plan *plan, const struct ct_batch *batch,
			  unsigned threads, size_t chunk_bytes)
{
	size_t usual_threads = CT_MIN(1 + batch->total_bytes / USUAL_THREAD_BYTES, USUAL_THREADS);
	size_t wanted_bytes = chunk_bytes ? chunk_bytes : batch->total_bytes / USUAL_CHUNKS;

	ct_openmp_find_places(); /* for the budget, which the planner takes next */
	*plan = (struct ct_staging_plan){
		.threads = (unsigned)CT_MIN(threads ? threads : usual_threads, ct_thread_limit()),
		.adds_threads = true,
		.adds_spare_slots = true,
		.chunk_bytes = CT_LEAST_CHUNK_BYTES,
	};
	while (plan->chunk_bytes < CT_MIN(wanted_bytes, CT_MOST_CHUNK_BYTES))
		plan->chunk_bytes *= 2;
}

bool ct_staging_has_cpus(const struct ct_staging_plan *plan, const struct ct_batch *batch,
			 int route)
{
	const struct ct_cpu_budget *budget = &plan->budget;

	if (!batch->rows && batch->count > 1 &&
	    batch->total_bytes / batch->count < PACKED_ENTRY_BYTES)
		return true;
	if (route == COPYTUNE_ROUTE_PAGEABLE_D2H && batch->total_bytes <= SHORT_DOWNLOAD_BYTES &&
	    3 * budget->threads < 2 * budget->most_threads)
		return false;
	return budget->threads > 1 || plan->threads == 1;
}

static bool may_wait_for_stream(const struct ct_batch *batch, const struct ct_target *target)
{
	if (target->route == COPYTUNE_ROUTE_PAGEABLE_H2D)
		return !target->constraints.reads_now;
	return target->constraints.may_block || batch->total_bytes >= WAITING_DOWNLOAD_BYTES;
}

bool ct_staging_fit_stream(struct ct_staging_plan *plan, const struct ct_batch *batch,
			   const struct ct_target *target)
{
	bool chunks_differ;

	plan->is_queued = !may_wait_for_stream(batch, target) &&
			  !ct_stream_is_idle(target->context, target->stream);
	/*
	 * No slot comes free until the earlier work ends, so all of the batch needs room at once.
	 */
	if (plan->is_queued)
		plan->chunk_bytes = CT_MOST_CHUNK_BYTES;
	plan->growth_bytes =
		plan->is_queued ? SIZE_MAX
				: CT_MAX(2 * plan->chunk_bytes, batch->total_bytes / GROWTH_RATIO);
	chunks_differ = !batch->rows && batch->total_bytes > plan->chunk_bytes;
	plan->chunk_classes =
		chunks_differ ? ct_chunk_class(batch->count, CT_CHUNK_CLASSES) + 1 : 1;

	/* The legacy stream has no batch call, so there the driver would make the caller wait. */
	return !plan->is_queued || target->route == COPYTUNE_ROUTE_PAGEABLE_H2D ||
	       batch->count > 1 || batch->total_bytes >= LEAST_QUEUED_COPY_BYTES ||
	       ct_stream_is_legacy(target->stream);
}

struct copytune_question ct_staging_chunk_shape(const struct ct_staging_plan *plan,
						const struct ct_batch *batch, int route,
						int chunk_class)
{
	const struct ct_rows *rows = batch->rows;
	struct copytune_question shape = {
		.size = sizeof(shape),
		.route = ct_chunk_route(route),
		.count = batch->count,
		.total_bytes = CT_MIN(batch->total_bytes, plan->chunk_bytes),
		.largest_bytes = batch->largest_bytes,
	};

	if (rows) {
		const struct ct_side *device =
			route == COPYTUNE_ROUTE_PAGEABLE_H2D ? &rows->dst : &rows->src;

		/* Rows are packed in the buffer, so only gaps on the device remain. */
		shape.count =
			device->stride_bytes > rows->bytes ? shape.total_bytes / rows->bytes : 1;
		/* The batch call cannot send a part of a volume, so that is strided in any case. */
		if (rows->volume)
			shape.form = COPYTUNE_FORM_STRIDED;
		if (shape.count > 1) {
			shape.form = COPYTUNE_FORM_STRIDED;
			shape.total_bytes = shape.count * rows->bytes;
		} else {
			shape.count = 1;
			shape.largest_bytes = shape.total_bytes;
		}
	} else if (shape.total_bytes < batch->total_bytes) {
		/* The middle of the class: 1, 3, 6, 12 entries, and so on. */
		shape.count = CT_MIN((size_t)3 << chunk_class >> 1, batch->count);
		shape.largest_bytes = CT_MIN(shape.total_bytes / shape.count, batch->largest_bytes);
		shape.total_bytes = shape.count * shape.largest_bytes;
	}
	return shape;
}
