/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/contention/canary.h"

#include "copy/driver/driver.h"
#include "copy/driver/per_context.h"

/* The driver sends small uploads past the copy engine, so a canary must be able to be larger. */
#define MOST_BYTES CT_INLINE_UPLOAD_BYTES

struct camp {
	struct ct_per_context record;
	atomic_bool is_locked;
	CUstream stream, clock_stream;
	void *memory[CT_MEMORY_END]; /* by kind; a source, and then a destination */
};

static bool provide(struct camp *camp, enum ct_memory kind)
{
	if (camp->memory[kind])
		return true;
	if (kind == CT_DEVICE_MEMORY)
		return ct_cuda.cuMemAlloc(&camp->memory[kind], 2 * MOST_BYTES) == CUDA_SUCCESS;
	return kind == CT_PINNED_MEMORY &&
	       ct_cuda.cuMemHostAlloc(&camp->memory[kind], 2 * MOST_BYTES,
				      CU_MEMHOSTALLOC_DEVICEMAP) == CUDA_SUCCESS;
}

static bool provide_stream(CUstream *stream)
{
	return *stream || ct_cuda.cuStreamCreate(stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS;
}

/* NULL while another thread has it. */
static struct camp *lock_camp(const struct ct_context *context)
{
	static ct_per_context_list camps;
	struct camp *camp = ct_per_context(&camps, sizeof(*camp), context);

	return camp && !atomic_exchange(&camp->is_locked, true) ? camp : NULL;
}

bool ct_canary_record_now(const struct ct_context *context, CUevent event)
{
	struct camp *camp = lock_camp(context);
	int capture_mode;
	bool is_recorded;

	if (!camp)
		return false;
	capture_mode = ct_owner_enter(&camp->record);
	is_recorded = provide_stream(&camp->clock_stream) &&
		      ct_cuda.cuEventRecord(event, camp->clock_stream) == CUDA_SUCCESS;
	ct_owner_leave(capture_mode);
	camp->is_locked = false;
	return is_recorded;
}

bool ct_canary_prepare(struct ct_canary *canary, const struct ct_target *target, size_t bytes)
{
	const struct ct_route *route = &ct_route_table[target->route];
	struct camp *camp = lock_camp(target->context);
	int capture_mode;
	bool is_ready;

	if (!camp)
		return false;
	capture_mode = ct_owner_enter(&camp->record);
	is_ready = provide(camp, route->source) && provide(camp, route->destination) &&
		   provide_stream(&camp->stream) &&
		   ct_cuda.cuStreamQuery(camp->stream) == CUDA_SUCCESS;
	ct_owner_leave(capture_mode);
	if (is_ready) {
		*canary = (struct ct_canary){
			.target = *target,
			.batch = { .dsts = &canary->dst,
				   .srcs = &canary->src,
				   .sizes = &canary->bytes,
				   .count = 1 },
			.dst = (char *)camp->memory[route->destination] + MOST_BYTES,
			.src = camp->memory[route->source],
			.bytes = CT_MIN(bytes, MOST_BYTES),
		};
		canary->target.stream = camp->stream;
	}
	camp->is_locked = false;
	return is_ready && ct_batch_scan(&canary->batch);
}
