/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/contention/canary.h"

#include "copy/driver/driver.h"
#include "copy/driver/per_context.h"

/* The driver sends shorter uploads by the compute queue, so a canary may need to be this long. */
#define MOST_BYTES CT_INLINE_UPLOAD_BYTES

struct resources {
	struct ct_per_context record;
	atomic_bool is_locked;
	CUstream stream, clock_stream;
	void *memory[CT_MEMORY_END]; /* by kind; a source, and then a destination */
};

static bool ensure_memory(struct resources *own, enum ct_memory kind)
{
	if (own->memory[kind])
		return true;
	if (kind == CT_DEVICE_MEMORY)
		return ct_cuda.cuMemAlloc(&own->memory[kind], 2 * MOST_BYTES) == CUDA_SUCCESS;
	return kind == CT_PINNED_MEMORY &&
	       ct_cuda.cuMemHostAlloc(&own->memory[kind], 2 * MOST_BYTES,
				      CU_MEMHOSTALLOC_DEVICEMAP) == CUDA_SUCCESS;
}

static bool ensure_stream(CUstream *stream)
{
	return *stream || ct_cuda.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS;
}

/* NULL while another thread has the lock. */
static struct resources *lock_resources(const struct ct_context *context)
{
	static ct_per_context_list list;
	struct resources *own = ct_per_context(&list, sizeof(*own), context);

	return own && !atomic_exchange(&own->is_locked, true) ? own : NULL;
}

bool ct_canary_record_now(const struct ct_context *context, CUevent event)
{
	struct resources *own = lock_resources(context);
	int capture_mode;
	bool is_recorded;

	if (!own)
		return false;
	capture_mode = ct_owner_enter(&own->record);
	is_recorded = ensure_stream(&own->clock_stream) &&
		      ct_cuda.cuEventRecord(event, own->clock_stream) == CUDA_SUCCESS;
	ct_owner_leave(capture_mode);
	own->is_locked = false;
	return is_recorded;
}

bool ct_canary_prepare(struct ct_canary *canary, const struct ct_target *target, size_t bytes)
{
	const struct ct_route *route = &ct_route_table[target->route];
	struct resources *own = lock_resources(target->context);
	int capture_mode;
	bool is_ready;

	if (!own)
		return false;
	capture_mode = ct_owner_enter(&own->record);
	is_ready = ensure_memory(own, route->source) && ensure_memory(own, route->destination) &&
		   ensure_stream(&own->stream) &&
		   ct_cuda.cuStreamQuery(own->stream) == CUDA_SUCCESS;
	ct_owner_leave(capture_mode);
	if (is_ready) {
		*canary = (struct ct_canary){
			.target = *target,
			.batch = { .dsts = &canary->dst,
				   .srcs = &canary->src,
				   .sizes = &canary->bytes,
				   .count = 1 },
			.dst = (char *)own->memory[route->destination] + MOST_BYTES,
			.src = own->memory[route->source],
			.bytes = CT_MIN(bytes, MOST_BYTES),
		};
		canary->target.stream = own->stream;
	}
	own->is_locked = false;
	return is_ready && ct_batch_scan(&canary->batch);
}
