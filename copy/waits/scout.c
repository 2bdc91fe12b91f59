#include "copy/waits/scout.h"

#include "copy/driver/driver.h"
#include "copy/driver/per_context.h"

/* The driver sends small uploads past the copy engine, so a scout must be able to be larger. */
#define MOST_BYTES (64 * CT_KIB)

struct camp {
	struct ct_per_context record;
	atomic_bool is_locked;
	CUstream stream;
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

bool ct_scout_prepare(struct ct_scout *scout, const struct ct_target *target, size_t bytes)
{
	static ct_per_context_list camps;
	struct camp *camp = ct_per_context(&camps, sizeof(*camp), target->context);
	const struct ct_route *route = &ct_route_table[target->route];
	int capture_mode;
	bool is_ready;

	if (!camp || atomic_exchange(&camp->is_locked, true))
		return false;
	capture_mode = ct_owner_enter(&camp->record);
	is_ready = provide(camp, route->source) && provide(camp, route->destination) &&
		   (camp->stream ||
		    ct_cuda.cuStreamCreate(&camp->stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS);
	ct_owner_leave(capture_mode);
	if (is_ready) {
		*scout = (struct ct_scout){
			.target = *target,
			.batch = { .dsts = &scout->dst,
				   .srcs = &scout->src,
				   .sizes = &scout->bytes,
				   .count = 1 },
			.dst = (char *)camp->memory[route->destination] + MOST_BYTES,
			.src = camp->memory[route->source],
			.bytes = CT_MIN(bytes, MOST_BYTES),
		};
		scout->target.stream = camp->stream;
	}
	camp->is_locked = false;
	return is_ready && ct_batch_scan(&scout->batch);
}
