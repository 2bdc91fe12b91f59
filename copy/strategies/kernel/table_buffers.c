#include "copy/strategies/kernel/table_buffers.h"

#include <stdbool.h>
#include <stdlib.h>

#include "copy/driver/context.h"
#include "copy/driver/driver.h"

struct ct_stage *ct_stages_create(void)
{
	struct ct_stage *stages = calloc(CT_STAGES, sizeof(*stages));
	void *on_host = NULL, *on_device = NULL;
	bool made = stages &&
		    ct_cuda.cuMemAlloc(&on_device, CT_STAGES * CT_STAGE_BYTES) == CUDA_SUCCESS &&
		    ct_cuda.cuMemHostAlloc(&on_host, CT_STAGES * CT_STAGE_BYTES,
					   CU_MEMHOSTALLOC_DEVICEMAP) == CUDA_SUCCESS;

	for (size_t i = 0; i < CT_STAGES && made; i++) {
		stages[i].on_host = (char *)on_host + i * CT_STAGE_BYTES;
		stages[i].on_device = (char *)on_device + i * CT_STAGE_BYTES;
		made = ct_cuda.cuEventCreate(&stages[i].done, CU_EVENT_DISABLE_TIMING) ==
		       CUDA_SUCCESS;
	}
	if (made)
		return stages;
	free(stages);
	return NULL;
}

static struct ct_stage *take_idle(struct ct_stage *stages)
{
	for (struct ct_stage *stage = stages; stage < stages + CT_STAGES; stage++) {
		if (atomic_exchange(&stage->taken, true))
			continue;
		if (ct_cuda.cuEventQuery(stage->done) == CUDA_SUCCESS)
			return stage;
		stage->taken = false;
	}
	return NULL;
}

struct ct_stage *ct_stage_take(struct ct_stage *stages, CUstream stream)
{
	int capturing = 0, capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
	struct ct_stage *stage;

	/* A graph would read the stage at each replay, long after it has been used again. */
	if (!stages ||
	    (!ct_stream_is_legacy(stream) &&
	     (ct_cuda.cuStreamIsCapturing(stream, &capturing) != CUDA_SUCCESS || capturing)))
		return NULL;
	/* In the default mode, to query an event spoils a capture on any other stream. */
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	stage = take_idle(stages);
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	return stage;
}

void ct_stage_release(struct ct_stage *stage, CUstream stream)
{
	/* Without the event there is no telling when it is free, so it stays taken. */
	if (ct_cuda.cuEventRecord(stage->done, stream) == CUDA_SUCCESS)
		stage->taken = false;
}
