/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host_memory.h"

#include "base/error.h"
#include "copy/device_policy.h"
#include "copy/driver/driver.h"
#include "copy/host/parallel_copy.h"
#include "copy/host/pinned.h"
#include "copy/host/pinned_ranges.h"
#include "copy/host/pool.h"
#include "copy/plan/choose.h"
#include "copy/start.h"
#include "copy/stats/long_call.h"

/* With any other flag the driver may not write to the pages, or they are not memory at all. */
#define ORDINARY_FLAGS (CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)

#define SIZE_BITS 64

static atomic_bool notes_ranges;

/* By a size's highest bit. A lookup may call the driver, so memcpy() gets its answers from here. */
static _Atomic unsigned short memcpy_threads[SIZE_BITS];

void ct_host_note_ranges(void)
{
	notes_ranges = true;
}

unsigned ct_host_memcpy_threads(size_t bytes)
{
	return memcpy_threads[SIZE_BITS - 1 - __builtin_clzll(bytes | 1)];
}

static void note_range(const void *start, size_t bytes)
{
	CUdevice device;

	if (!notes_ranges || bytes < CT_LEAST_PARALLEL_BYTES || ct_cuda.cuCtxGetDevice(&device))
		return;
	for (size_t bit = 0; bit < SIZE_BITS && bytes >> bit; bit++)
		memcpy_threads[bit] = (unsigned short)ct_view_host_threads(
			&ct_device_policy(device)->view, COPYTUNE_HOST_MEMCPY, (size_t)1 << bit);
	if (ct_host_memcpy_threads(bytes) && !ct_environment.only_observes)
		ct_pool_start();
	ct_pinned_ranges_add(start, bytes);
}

static struct ct_threads pinning_threads(size_t bytes, bool is_intercepted)
{
	const struct ct_view *view;
	CUdevice device;

	if (!ct_environment.tunes_pinning || bytes < CT_HUGE_PAGE_BYTES ||
	    ct_cuda.cuCtxGetDevice(&device))
		return (struct ct_threads){ 0 };
	view = is_intercepted ? &ct_device_policy(device)->view : NULL;
	return (struct ct_threads){ .count = ct_ask_threads(view, device, COPYTUNE_HOST_PIN,
							    bytes) };
}

static void begin_call(struct ct_long_call *call, int route, size_t bytes, unsigned threads)
{
	ct_counters_take_policy();
	ct_host_call_begin(call, route, bytes, threads);
}

static void end_call(struct ct_long_call *call, bool is_tuned, bool has_succeeded)
{
	call->seen.strategy = is_tuned ? CT_ON_THREADS : CT_UNTUNED;
	ct_long_call_end(call, has_succeeded);
	if (ct_environment.logs && has_succeeded)
		ct_notice("%s %zu bytes -> %s",
			  call->seen.route == CT_HOST_ALLOC ? "pinning" : "registering",
			  call->seen.bytes, is_tuned ? "threads" : "the driver");
}

CUresult ct_host_alloc(void **memory, size_t bytes, unsigned flags, bool is_intercepted)
{
	bool only_observes = is_intercepted && ct_environment.only_observes;
	struct ct_threads threads = pinning_threads(bytes, is_intercepted);
	bool is_tuned = ct_pinned_takes(bytes, flags, threads);
	struct ct_long_call call;
	CUresult result;

	begin_call(&call, CT_HOST_ALLOC, bytes, is_tuned ? threads.count : 0);
	call.seen.is_observed = only_observes;
	result = only_observes ? ct_cuda.cuMemHostAlloc(memory, bytes, flags)
			       : ct_pinned_alloc(memory, bytes, flags, threads, &is_tuned);
	ct_long_call_recount_cpus(&call);
	end_call(&call, is_tuned, !result && bytes);
	if (!result && bytes)
		note_range(*memory, bytes);
	return result;
}

CUresult ct_host_free(void *memory)
{
	CUresult result = ct_pinned_free(memory);

	if (result == CUDA_SUCCESS)
		ct_pinned_ranges_remove(memory);
	return result;
}

CUresult ct_host_register(void *memory, size_t bytes, unsigned flags)
{
	struct ct_threads threads = pinning_threads(bytes, true);
	bool is_tuned = threads.count > 1 && !(flags & ~ORDINARY_FLAGS);
	struct ct_long_call call;
	CUresult result;

	begin_call(&call, CT_HOST_REGISTER, bytes, is_tuned ? threads.count : 0);
	if (is_tuned)
		is_tuned = ct_environment.only_observes
				   ? ct_pages_would_prefault(memory, bytes) && call.seen.threads > 1
				   : ct_pages_prefault(memory, bytes, threads);
	/* More CPUs would not help where the pages are present. */
	if (!is_tuned)
		call.seen.wanted_threads = 0;
	result = ct_cuda.cuMemHostRegister(memory, bytes, flags);
	end_call(&call, is_tuned, !result);
	/* To the program, our allocations are the driver's, which are not "registered". */
	if (result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED &&
	    ct_pinned_overlaps(memory, bytes))
		return CUDA_ERROR_INVALID_VALUE;
	if (result)
		return result;
	if (!(flags & CU_MEMHOSTREGISTER_IOMEMORY))
		note_range(memory, bytes);
	return CUDA_SUCCESS;
}

CUresult ct_host_unregister(void *memory)
{
	CUresult result = ct_pinned_overlaps(memory, 1) ? CUDA_ERROR_INVALID_VALUE
							: ct_cuda.cuMemHostUnregister(memory);

	if (result == CUDA_SUCCESS)
		ct_pinned_ranges_remove(memory);
	return result;
}
