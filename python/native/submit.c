/* SPDX-License-Identifier: Apache-2.0 */
#include "python/native/submit.h"

#include "copy/driver/driver.h"
#include "copy/driver/stream.h"

struct ct_library ct_library;

/* The frameworks work in their devices' primary contexts. */
static CUresult enter(const struct ct_submission *it, struct ct_context *context)
{
	const struct ct_batch *flat = &it->schedule.flat.batch;
	const struct copytune_blocks *rows = it->schedule.rows;
	CUstream stream = it->location.stream;
	CUdevice current;

	if (ct_driver_load())
		return CUDA_ERROR_NOT_INITIALIZED;
	if (it->location.device != CT_NO_DEVICE &&
	    (uintptr_t)stream <= (uintptr_t)CU_STREAM_PER_THREAD &&
	    (ct_cuda.cuCtxGetDevice(&current) || current != it->location.device))
		return ct_context_enter_primary(context, it->location.device);
	if (flat->count)
		return ct_context_enter(context, stream, *flat->dsts, *flat->srcs);
	return ct_context_enter(context, stream, rows ? *rows->dst_layers : NULL,
				rows ? *rows->src_layers : NULL);
}

static CUresult enqueue(const struct ct_submission *it)
{
	const struct ct_batch *flat = &it->schedule.flat.batch;
	CUresult result = ct_library.copy_batch(flat->dsts, flat->srcs, flat->sizes, flat->count,
						it->location.stream, &it->options);

	for (size_t i = 0; i < it->schedule.row_count && result == CUDA_SUCCESS; i++)
		result = ct_library.copy_blocks(&it->schedule.rows[i], it->location.stream,
						&it->options);
	return result;
}

static CUresult enqueue_and_check(struct ct_submission *it, const struct ct_context *context)
{
	unsigned *flag = it->ticket ? ct_ticket_flag(it->ticket) : NULL;
	CUresult result, waited;

	if (!flag)
		return CUDA_ERROR_OUT_OF_MEMORY;
	it->schedule.rows->out_of_range = flag;
	result = enqueue(it);
	waited = ct_stream_await(context, it->location.stream);
	it->has_skipped = *flag;
	return result ? result : waited;
}

/*
 * The arrays are kept after a failure too, since some of the copies may be enqueued. If no event
 * can mark the end of the copies, the call waits for the stream.
 */
static CUresult enqueue_and_keep(struct ct_submission *it, const struct ct_context *context)
{
	CUresult result = enqueue(it);

	it->is_in_flight = it->ticket && ct_ticket_record(it->ticket, it->location.stream,
							  it->exports) == CUDA_SUCCESS;
	if (!it->is_in_flight)
		ct_stream_await(context, it->location.stream);
	it->ended = ct_tickets_collect(false);
	return result;
}

CUresult ct_submit(struct ct_submission *it)
{
	struct ct_context context;
	CUresult result;

	if (!it->loads_kernel && !it->schedule.flat.batch.count && !it->schedule.row_count)
		return CUDA_SUCCESS;
	result = enter(it, &context);
	if (result)
		return result;
	if (it->loads_kernel) {
		result = ct_library.load_kernel(it->location.stream);
	} else if (!it->keeps || ct_stream_is_captured(it->location.stream)) {
		result = enqueue(it);
	} else {
		it->ticket = ct_ticket_take(&context);
		result = (it->checks ? enqueue_and_check : enqueue_and_keep)(it, &context);
	}
	ct_context_leave(&context);
	return result;
}
