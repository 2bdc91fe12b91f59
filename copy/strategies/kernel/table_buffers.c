/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/kernel/table_buffers.h"

#include <stdbool.h>

#include "copy/driver/driver.h"

CUresult ct_table_buffers_create(struct ct_table_buffer buffers[CT_TABLE_BUFFERS])
{
	const size_t bytes = CT_TABLE_BUFFERS * CT_TABLE_BUFFER_BYTES;
	void *on_host = NULL, *on_device = NULL;
	CUresult result = ct_cuda.cuMemAlloc(&on_device, bytes);

	if (result == CUDA_SUCCESS)
		result = ct_cuda.cuMemHostAlloc(&on_host, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
	for (size_t i = 0; i < CT_TABLE_BUFFERS && result == CUDA_SUCCESS; i++) {
		buffers[i].on_host = (char *)on_host + i * CT_TABLE_BUFFER_BYTES;
		buffers[i].on_device = (char *)on_device + i * CT_TABLE_BUFFER_BYTES;
		result = ct_cuda.cuEventCreate(&buffers[i].done, CU_EVENT_DISABLE_TIMING);
	}
	if (result && on_device)
		ct_cuda.cuMemFree(on_device);
	return result;
}

static struct ct_table_buffer *take_idle(struct ct_table_buffer *buffers)
{
	for (struct ct_table_buffer *buffer = buffers; buffer < buffers + CT_TABLE_BUFFERS;
	     buffer++) {
		if (atomic_exchange(&buffer->taken, true))
			continue;
		if (ct_cuda.cuEventQuery(buffer->done) == CUDA_SUCCESS)
			return buffer;
		buffer->taken = false;
	}
	return NULL;
}

struct ct_table_buffer *ct_table_buffer_take(struct ct_table_buffer *buffers)
{
	int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
	struct ct_table_buffer *buffer;

	/* In the default mode, querying an event invalidates a capture on any other stream. */
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	buffer = take_idle(buffers);
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	return buffer;
}

void ct_table_buffer_release(struct ct_table_buffer *buffer, CUstream stream)
{
	/* Without the event there is no telling when it is free, so it stays taken. */
	if (ct_cuda.cuEventRecord(buffer->done, stream) == CUDA_SUCCESS)
		buffer->taken = false;
}
