/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/driver/stream.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "copy/driver/driver.h"
#include "copy/driver/per_context.h"

#define BRIEF_WAIT_US 1000

/* Each sleep lasts the wait so far divided by this, which bounds how late the caller wakes. */
#define SLEEP_DIVISOR 64
#define LONGEST_SLEEP_US 1000

CUresult ct_event_await_briefly(CUevent event)
{
	double until_us = ct_now_us() + BRIEF_WAIT_US;
	CUresult result;

	do
		result = ct_cuda.cuEventQuery(event);
	while (result == CUDA_ERROR_NOT_READY && ct_now_us() < until_us);
	return result;
}

/* cuEventSynchronize() sleeps only with CU_EVENT_BLOCKING_SYNC, whose interrupts are expensive. */
CUresult ct_event_await(CUevent event)
{
	unsigned flags = 0;
	double start_us;
	CUresult result;

	if (ct_cuda.cuCtxGetFlags(&flags) || !(flags & CU_CTX_SCHED_BLOCKING_SYNC))
		return ct_cuda.cuEventSynchronize(event);
	start_us = ct_now_us();
	for (result = ct_event_await_briefly(event); result == CUDA_ERROR_NOT_READY;
	     result = ct_cuda.cuEventQuery(event)) {
		double sleep_us = (ct_now_us() - start_us) / SLEEP_DIVISOR;

		usleep((useconds_t)CT_MIN(sleep_us, LONGEST_SLEEP_US));
	}
	return result;
}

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
		result = (waits ? ct_event_await : ct_cuda.cuEventQuery)(event);
	event = atomic_exchange(&spare->event, event);
	if (event)
		ct_cuda.cuEventDestroy(event);
	return result;
}

/* A blocking stream also waits for the legacy stream. An event shows that, but a query does not. */
static CUresult check(const struct ct_context *context, CUstream stream, bool waits)
{
	int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
	unsigned flags = 0;
	CUresult result;

	/* In the default mode, these calls invalidate a capture on any other stream. */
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
