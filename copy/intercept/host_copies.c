/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/intercept/host_copies.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "copy/batch/route.h"
#include "copy/device_policy.h"
#include "copy/driver/stream.h"
#include "copy/host/parallel_copy.h"
#include "copy/host/pinned_ranges.h"
#include "copy/host/pool.h"
#include "copy/host_memory.h"
#include "copy/start.h"
#include "copy/stats/counters.h"

static bool may_use(struct ct_threads threads)
{
	return threads.count && !ct_environment.only_observes;
}

static void count(enum ct_host_call call, size_t bytes, struct ct_threads threads,
		  size_t parallel_bytes, double start_us)
{
	if (ct_is_counting)
		ct_count_host_call(call, bytes,
				   ct_environment.only_observes ? threads.count : parallel_bytes,
				   start_us);
}

void *ct_intercept_memmove(ct_memmove *plain, void *dst, const void *src, size_t bytes)
{
	struct ct_threads threads = { .count = ct_host_memcpy_threads(bytes) };
	double start_us;
	size_t done;

	if (!ct_pinned_ranges_hold(dst, bytes) && !ct_pinned_ranges_hold(src, bytes))
		return plain(dst, src, bytes);
	start_us = ct_now_us();
	done = may_use(threads) ? ct_parallel_memcpy(dst, src, bytes, threads) : 0;
	plain((char *)dst + done, (const char *)src + done, bytes - done);
	count(CT_HOST_MEMCPY, bytes, threads, done, start_us);
	return dst;
}

ssize_t ct_intercept_pread(ct_pread *plain, int descriptor, void *dst, size_t bytes, off_t offset)
{
	struct ct_threads threads = { .count = ct_host_memcpy_threads(bytes) };
	/* Linux reads no more than this in one call. */
	size_t most_bytes = CT_MIN(bytes, (size_t)(INT_MAX & -getpagesize())), done;
	int saved_errno = errno;
	double start_us;
	ssize_t rest;

	if (!ct_pinned_ranges_hold(dst, bytes))
		return plain(descriptor, dst, bytes, offset);
	start_us = ct_now_us();
	done = may_use(threads) ? ct_parallel_pread(descriptor, dst, most_bytes, offset, threads)
				: 0;
	rest = plain(descriptor, (char *)dst + done, done ? most_bytes - done : bytes,
		     offset + (off_t)done);
	if (rest < 0 && !done)
		return rest;
	/* After some bytes have been read, an error only makes the read short. */
	errno = saved_errno;
	rest = CT_MAX(rest, 0);
	count(CT_HOST_PREAD, done + (size_t)rest, threads, done, start_us);
	return (ssize_t)done + rest;
}

/* A device that can access pageable memory may make an asynchronous copy itself, and not block. */
static bool driver_blocks(const struct ct_driver_call *call, CUdevice device)
{
	return call->contract == CT_SYNCHRONOUS ||
	       (call->contract == CT_ASYNCHRONOUS &&
		!ct_device_has(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS));
}

bool ct_intercept_host_to_host(const struct ct_driver_call *call, const struct ct_batch *batch,
			       const struct ct_context *context)
{
	size_t bytes = batch->total_bytes;
	struct ct_threads threads = { 0 };
	double start_us = ct_now_us();
	struct ct_router router;

	if (ct_environment.tunes_memcpy && batch->count == 1 && !batch->rows &&
	    bytes >= CT_LEAST_PARALLEL_BYTES && call->routes & CT_ON(UNKNOWN) &&
	    driver_blocks(call, context->device))
		threads.count = ct_view_host_threads(&ct_device_policy(context->device)->view,
						     COPYTUNE_HOST_MEMCPY, bytes);
	ct_router_init(&router, context->device, CT_EXACT_KINDS | CT_EXACT_ENDS);
	if (!may_use(threads) || !ct_batch_is_on_host(&router, batch))
		return false;
	ct_pool_start();
	if (ct_stream_await(context, call->stream) ||
	    ct_parallel_memcpy(*batch->dsts, *batch->srcs, bytes, threads) < bytes)
		return false;
	count(CT_HOST_MEMCPY, bytes, threads, bytes, start_us);
	return true;
}
