/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/intercept/host_copies.h"

#include <errno.h>
#include <unistd.h>

#include "copy/batch/route.h"
#include "copy/device_policy.h"
#include "copy/driver/stream.h"
#include "copy/host/parallel_copy.h"
#include "copy/host/pinned_ranges.h"
#include "copy/host/pool.h"
#include "copy/host_memory.h"
#include "copy/start.h"
#include "copy/stats/long_call.h"

static bool may_use(struct ct_threads threads)
{
	return threads.count && !ct_environment.only_observes;
}

/* Under observation, a call counts as tuned if it would have had helpers. */
static void end_call(struct ct_long_call *call, size_t parallel_bytes, bool has_succeeded)
{
	if (ct_environment.only_observes ? call->seen.threads > 1 : parallel_bytes > 0)
		call->seen.strategy = CT_ON_THREADS;
	ct_long_call_end(call, has_succeeded);
}

static void begin_memcpy(struct ct_long_call *call, int route, void *dst, const void *src,
			 size_t bytes, struct ct_threads threads)
{
	ct_host_call_begin(call, route, bytes, threads.count);
	if (call->seen.threads > 1 && !ct_pinned_ranges_hold(dst, bytes))
		call->seen.pages = ct_destination_state(dst, bytes);
	if (call->seen.threads > 1 && !call->seen.pages && !ct_pinned_ranges_hold(src, bytes))
		call->seen.pages = ct_source_state(src, bytes);
}

void *ct_intercept_memmove(ct_memmove *plain, void *dst, const void *src, size_t bytes)
{
	struct ct_threads threads = { .count = ct_host_memcpy_threads(bytes) };
	struct ct_long_call call;
	size_t done;

	if (!ct_pinned_ranges_hold(dst, bytes) && !ct_pinned_ranges_hold(src, bytes))
		return plain(dst, src, bytes);
	begin_memcpy(&call, CT_HOST_MEMCPY, dst, src, bytes, threads);
	done = may_use(threads) ? ct_parallel_memcpy(dst, src, bytes, threads) : 0;
	plain((char *)dst + done, (const char *)src + done, bytes - done);
	end_call(&call, done, true);
	return dst;
}

ssize_t ct_intercept_pread(ct_pread *plain, int descriptor, void *dst, size_t bytes, off_t offset)
{
	struct ct_threads threads = { .count = ct_host_memcpy_threads(bytes) };
	/* Linux reads no more than this in one call. */
	size_t most_bytes = CT_MIN(bytes, (size_t)(INT_MAX & -getpagesize())), done;
	int saved_errno = errno;
	struct ct_long_call call;
	ssize_t rest;

	if (!ct_pinned_ranges_hold(dst, bytes))
		return plain(descriptor, dst, bytes, offset);
	ct_host_call_begin(&call, CT_HOST_PREAD, bytes, threads.count);
	done = may_use(threads) ? ct_parallel_pread(descriptor, dst, most_bytes, offset, threads)
				: 0;
	rest = plain(descriptor, (char *)dst + done, done ? most_bytes - done : bytes,
		     offset + (off_t)done);
	call.seen.bytes = done + (size_t)CT_MAX(rest, 0);
	end_call(&call, done, rest >= 0 || done);
	if (rest < 0 && !done)
		return rest;
	/* After some bytes have been read, an error only makes the read short. */
	errno = saved_errno;
	return (ssize_t)call.seen.bytes;
}

/* A device that can access pageable memory may make an asynchronous copy itself, and not block. */
static bool driver_blocks(const struct ct_driver_call *call, CUdevice device)
{
	return call->contract == CT_SYNCHRONOUS ||
	       (call->contract == CT_ASYNCHRONOUS &&
		!ct_device_has(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS));
}

bool ct_intercept_host_to_host(const struct ct_driver_call *call, const struct ct_batch *batch,
			       const struct ct_context *context, CUresult *result)
{
	size_t bytes = batch->total_bytes, done = 0;
	struct ct_threads threads = { 0 };
	struct ct_long_call counted;
	struct ct_router router;

	if (ct_environment.tunes_memcpy && batch->count == 1 && !batch->rows &&
	    bytes >= CT_LEAST_PARALLEL_BYTES && call->routes & CT_ON(UNKNOWN) &&
	    driver_blocks(call, context->device))
		threads.count = ct_view_host_threads(&ct_device_policy(context->device)->view,
						     COPYTUNE_HOST_MEMCPY, bytes);
	ct_router_init(&router, context->device, CT_EXACT_KINDS | CT_EXACT_ENDS);
	if (!threads.count || !ct_batch_is_on_host(&router, batch))
		return false;
	if (may_use(threads)) {
		ct_pool_start();
		if (ct_stream_await(context, call->stream))
			return false;
	}
	ct_counters_take_policy();
	begin_memcpy(&counted, CT_HOST_TO_HOST, *batch->dsts, *batch->srcs, bytes, threads);
	if (may_use(threads))
		done = ct_parallel_memcpy(*batch->dsts, *batch->srcs, bytes, threads);
	else if (ct_is_counting)
		counted.seen.has_idle_stream = ct_stream_is_idle(context, call->stream);
	*result = done == bytes ? CUDA_SUCCESS : call->run(call);
	end_call(&counted, done == bytes ? bytes : 0, *result == CUDA_SUCCESS);
	return true;
}
