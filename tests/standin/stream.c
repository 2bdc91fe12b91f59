/* SPDX-License-Identifier: Apache-2.0 */
/* Streams, events and graphs. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/clock.h"
#include "tests/standin/standin.h"

#define MOST_MOVES ((size_t)1 << 20)
#define PIECE_BYTES (256 * CT_KIB)

struct move {
	unsigned char *dst;
	const unsigned char *src;
	size_t bytes;
};

struct CUgraph_st {
	CUgraph previous;
	pthread_t thread;
	int mode;
	bool has_ended, is_invalid;
	size_t count;
	struct move moves[MOST_MOVES];
};

bool only_into_zeros;

static CUstream streams[1024];
static size_t stream_count;
static CUgraph last_capture;
static _Thread_local int capture_mode;

CUresult find_stream(CUstream *stream)
{
	CUcontext context = current_context();

	if ((uintptr_t)*stream <= (uintptr_t)CU_STREAM_PER_THREAD) {
		REQUIRE(context, CUDA_ERROR_INVALID_CONTEXT);
		*stream = *stream == CU_STREAM_PER_THREAD ? &context->per_thread : &context->legacy;
		return CUDA_SUCCESS;
	}
	for (size_t i = 0; i < stream_count; i++)
		if (streams[i] == *stream)
			return CUDA_SUCCESS;
	return CUDA_ERROR_INVALID_HANDLE;
}

/* NULL in a program without ASan. */
__attribute__((weak)) void *find_poison(const void *, size_t) __asm__("__asan_region_is_poisoned");

/* ASan's memmove() copies a byte at a time, so it gets only what overlaps or must be reported. */
static void move_piece(char *dst, const char *src, size_t bytes)
{
	static __typeof__(mempcpy) *volatile unchecked_copy = mempcpy;
	bool is_apart = (uintptr_t)dst - (uintptr_t)src >= bytes &&
			(uintptr_t)src - (uintptr_t)dst >= bytes;

	if (find_poison && is_apart && !find_poison(dst, bytes) && !find_poison(src, bytes))
		unchecked_copy(dst, src, bytes);
	else
		memmove(dst, src, bytes);
}

void move_plainly(void *dst, const void *src, size_t bytes)
{
	for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
		size_t length = CT_MIN(PIECE_BYTES, bytes - done);
		size_t at = (uintptr_t)dst < (uintptr_t)src ? done : bytes - done - length;

		move_piece((char *)dst + at, (const char *)src + at, length);
	}
}

void standin_move(void *move)
{
	const struct move *it = move;

	move_plainly(it->dst, it->src, it->bytes);
}

static void move_late(void *move)
{
	standin_move(move);
	free(move);
}

void move_bytes(CUstream stream, const char *strategy, void *dst, const void *src, size_t bytes)
{
	const char *wrong = stream->context->gpu->wrong;
	struct move move = { dst, src, bytes };

	if (stream->capture) {
		if (stream->capture->count == MOST_MOVES)
			abort();
		stream->capture->moves[stream->capture->count++] = move;
	} else if (stream->context->gpu->moves_late &&
		   (strcmp(strategy, "loop") != 0 || kind_of(src) != PAGEABLE)) {
		enqueue(stream, (struct work){ .kind = HOST_FUNCTION,
					       .function = move_late,
					       .argument = memcpy(malloc(sizeof(move)), &move,
								  sizeof(move)) });
	} else if (!only_into_zeros || !move.dst[0] || !move.dst[bytes - 1] ||
		   is_staging_slot(dst)) {
		move_plainly(dst, src, bytes);
		if (wrong && strstr(wrong, strategy))
			move.dst[bytes / 2] ^= 0x10;
	}
}

static bool is_in_library(const void *code)
{
	Dl_info found;

	return dladdr(code, &found) && strstr(found.dli_fname, "libcopytune-cuda");
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
	ENTER_CONTEXT();
	REQUIRE(stream_count < CT_LENGTH(streams), CUDA_ERROR_OUT_OF_MEMORY);
	*stream = streams[stream_count++] = keep(sizeof(**stream));
	(*stream)->context = current_context();
	(*stream)->name = is_in_library(__builtin_return_address(0)) ? "library" : "created";
	(*stream)->flags = flags;
	return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
	ENTER_STREAM(stream);
	*flags = stream->flags;
	return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
	ENTER_STREAM(stream);
	*context = stream->context;
	return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, void **green)
{
	ENTER_STREAM(stream);
	*context = owner_of(stream->context);
	*green = stream->context->primary ? stream->context : NULL;
	return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream)
{
	ENTER_STREAM(stream);
	REQUIRE(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	spend_ns(1000);
	return stream->count ? CUDA_ERROR_NOT_READY : stream->context->fault;
}

CUresult cuStreamSynchronize(CUstream stream)
{
	ENTER_STREAM(stream);
	REQUIRE(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	log_call("synchronize");
	wait_for_stream(stream);
	spend_ns(2000);
	return stream->context->fault;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
	ENTER_CONTEXT();
	*event = keep(sizeof(**event));
	(*event)->is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
	return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
	return event ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
	ENTER_STREAM(stream);
	log_call("record stream=%s", stream->name);
	event->records += !stream->capture;
	spend_ns(500);
	enqueue(stream, (struct work){ .kind = EVENT, .event = event });
	return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
	(void)flags;
	ENTER_STREAM(stream);
	spend_ns(500);
	enqueue(stream, (struct work){ .kind = WAIT, .event = event, .records = event->records });
	return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
	ENTER();
	spend_ns(300);
	return event->completed < event->records ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
	ENTER();
	log_call("spin");
	wait_for_event(event);
	spend_ns(2000);
	return CUDA_SUCCESS;
}

CUresult standin_host_node(CUstream stream, void (*function)(void *), void *argument)
{
	ENTER_STREAM(stream);
	log_call("host_function");
	spend_ns(2000);
	enqueue(stream, (struct work){ .kind = HOST_FUNCTION,
				       .channel = HOST_CHANNEL,
				       .duration_ns = 20000,
				       .function = function,
				       .argument = argument });
	return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, void (*function)(void *), void *argument)
{
	return standin_host_node(stream, function, argument);
}

CUresult cuEventElapsedTime(float *elapsed_ms, CUevent start, CUevent end)
{
	ENTER();
	spend_ns(300);
	REQUIRE(start->completed == start->records && end->completed == end->records,
		CUDA_ERROR_NOT_READY);
	REQUIRE(start->time_ns && end->time_ns, CUDA_ERROR_INVALID_HANDLE);
	*elapsed_ms = (float)(int64_t)(end->time_ns - start->time_ns) / 1e6F;
	return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, int *status)
{
	ENTER_STREAM(stream);
	spend_ns(60);
	*status = stream->capture != NULL;
	return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(int *mode)
{
	int previous = capture_mode;

	capture_mode = *mode;
	*mode = previous;
	return CUDA_SUCCESS;
}

static bool forbids(CUgraph capture)
{
	if (capture->has_ended || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
		return false;
	if (pthread_equal(capture->thread, pthread_self()))
		return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
	return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
	       capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

bool breaks_capture(void)
{
	bool breaks = false;

	for (CUgraph capture = last_capture; capture; capture = capture->previous)
		if (forbids(capture))
			breaks = capture->is_invalid = true;
	return breaks;
}

CUresult cuStreamBeginCapture(CUstream stream, int mode)
{
	ENTER_STREAM(stream);
	REQUIRE(stream != &stream->context->legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	stream->capture = keep(sizeof(*stream->capture));
	stream->capture->previous = last_capture;
	stream->capture->thread = pthread_self();
	stream->capture->mode = mode;
	last_capture = stream->capture;
	return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
	ENTER_STREAM(stream);
	*graph = stream->capture;
	stream->capture = NULL;
	REQUIRE(*graph, CUDA_ERROR_INVALID_VALUE);
	(*graph)->has_ended = true;
	return (*graph)->is_invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraph *instance, CUgraph graph, unsigned long long flags)
{
	(void)flags;
	*instance = graph;
	return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraph graph, CUstream stream)
{
	ENTER_STREAM(stream);
	for (const struct move *move = graph->moves; move < graph->moves + graph->count; move++)
		move_bytes(stream, "graph", move->dst, move->src, move->bytes);
	return CUDA_SUCCESS;
}

CUresult standin_compute(CUstream stream, unsigned kernels, unsigned kernel_us, unsigned block_us)
{
	ENTER_STREAM(stream);
	while (kernels--)
		enqueue(stream, (struct work){ .kind = LOAD,
					       .duration_ns = 1000ULL * kernel_us,
					       .block_ns = 1000ULL * block_us });
	return CUDA_SUCCESS;
}

CUresult standin_upload(CUstream stream, unsigned duration_us)
{
	ENTER_STREAM(stream);
	enqueue(stream, (struct work){ .kind = CE_WORK,
				       .is_upload = true,
				       .duration_ns = 1000ULL * duration_us });
	return CUDA_SUCCESS;
}

uint64_t standin_pass_us(unsigned duration_us)
{
	LOCK();
	spend_ns(1e3 * duration_us);
	return standin_now_ns / 1000;
}
