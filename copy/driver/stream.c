#include "copy/driver/stream.h"

#include "copy/driver/driver.h"
#include "copy/driver/per_context.h"

struct spare {
	struct ct_per_context record;
	_Atomic(CUevent) event;
};

static CUresult take_event(struct spare *spare, CUevent *event)
{
	CUresult result;
	int capture_mode;

	*event = atomic_exchange(&spare->event, NULL);
	if (*event)
		return CUDA_SUCCESS;
	capture_mode = ct_owner_enter(&spare->record);
	result = ct_cuda.cuEventCreate(event, CU_EVENT_DISABLE_TIMING);
	ct_owner_leave(capture_mode);
	return result;
}

static CUresult check_by_event(const struct ct_context *context, CUstream stream, bool waits)
{
	static ct_per_context_list list;
	struct spare *spare = ct_per_context(&list, sizeof(*spare), context);
	CUevent event;
	CUresult result;

	/* Before CUDA 12 the legacy stream stands in, since it waits for every blocking stream. */
	if (!spare)
		return (waits ? ct_cuda.cuStreamSynchronize
			      : ct_cuda.cuStreamQuery)(CU_STREAM_LEGACY);
	result = take_event(spare, &event);
	if (result)
		return result;
	result = ct_cuda.cuEventRecord(event, stream);
	if (result == CUDA_SUCCESS)
		result = (waits ? ct_cuda.cuEventSynchronize : ct_cuda.cuEventQuery)(event);
	event = atomic_exchange(&spare->event, event);
	if (event)
		ct_cuda.cuEventDestroy(event);
	return result;
}

/* New work on a blocking stream follows the legacy stream's, which only an event on it shows. */
static CUresult check(const struct ct_context *context, CUstream stream, bool waits)
{
	int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
	unsigned flags = 0;
	CUresult result;

	/* In the default mode, these calls spoil a capture on any other stream. */
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	if (ct_stream_is_legacy(stream) ||
	    (!ct_cuda.cuStreamGetFlags(stream, &flags) && flags & CU_STREAM_NON_BLOCKING))
		result = (waits ? ct_cuda.cuStreamSynchronize : ct_cuda.cuStreamQuery)(stream);
	else
		result = check_by_event(context, stream, waits);
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	return result;
}

bool ct_stream_is_idle(const struct ct_context *context, CUstream stream)
{
	return check(context, stream, false) == CUDA_SUCCESS;
}

CUresult ct_stream_await(const struct ct_context *context, CUstream stream)
{
	return check(context, stream, true);
}
