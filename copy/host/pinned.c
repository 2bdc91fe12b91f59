/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/pinned.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "copy/driver/driver.h"
#include "copy/driver/per_context.h"

/* These have the same values and meanings for a registration. Write-combining has no equal. */
#define HONOURED_FLAGS (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)

struct allocation {
	struct allocation *next;
	char *start;
	size_t bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation *allocations;

/* A forked child keeps the memory but cannot use CUDA, so the driver refuses each of its calls. */
static void forget_all(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	allocations = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_all);
}

static void add(struct allocation *allocation)
{
	pthread_mutex_lock(&lock);
	allocation->next = allocations;
	allocations = allocation;
	pthread_mutex_unlock(&lock);
}

static void release(struct allocation *allocation)
{
	munmap(allocation->start, allocation->bytes);
	free(allocation);
}

/* Takes the allocation that starts there out of the list, so only one thread can free it. */
static struct allocation *take(const void *start)
{
	struct allocation **link = &allocations, *found;

	pthread_mutex_lock(&lock);
	while (*link && (*link)->start != start)
		link = &(*link)->next;
	found = *link;
	if (found)
		*link = found->next;
	pthread_mutex_unlock(&lock);
	return found;
}

bool ct_pinned_overlaps(const void *start, size_t bytes)
{
	bool overlaps = false;

	pthread_mutex_lock(&lock);
	for (const struct allocation *each = allocations; each && !overlaps; each = each->next)
		overlaps = (uintptr_t)start - (uintptr_t)each->start < each->bytes ||
			   (uintptr_t)each->start - (uintptr_t)start < bytes;
	pthread_mutex_unlock(&lock);
	return overlaps;
}

void ct_pinned_release_orphans(void)
{
	pthread_mutex_lock(&lock);
	for (struct allocation **link = &allocations, *each; (each = *link);) {
		if (ct_address_is_surely_pageable(each->start)) {
			*link = each->next;
			release(each);
		} else {
			link = &each->next;
		}
	}
	pthread_mutex_unlock(&lock);
}

/*
 * Whether registered memory is as good as the driver's own. It is not where a device uses the
 * host's page tables, as on Grace, since registering then pins nothing. Nor is it where only the
 * driver's own can be exported as a dma-buf.
 */
static bool registering_serves(CUdevice device)
{
	return ct_device_has(device, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED) &&
	       !ct_device_has_aliases(device) &&
	       !ct_device_has(device,
			      CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) &&
	       !ct_device_has(device, CU_DEVICE_ATTRIBUTE_HOST_ALLOC_DMA_BUF_SUPPORTED);
}

/* False if the driver has to allocate in the current context. */
static bool prepare_context(void)
{
	static ct_per_context_list list;
	struct {
		struct ct_per_context record;
		atomic_bool has_allocated;
	} * state;
	struct ct_context context;
	CUcontext current = NULL;

	if (ct_cuda.cuCtxGetCurrent(&current) || !current ||
	    ct_context_enter(&context, CU_STREAM_LEGACY, NULL, NULL))
		return false;
	state = ct_per_context(&list, sizeof(*state), &context);
	ct_context_leave(&context);
	if (state && !atomic_exchange(&state->has_allocated, true))
		ct_pinned_release_orphans();
	return state && registering_serves(context.device);
}

static CUresult allocate(void **memory, size_t bytes, unsigned flags, struct ct_threads threads)
{
	struct allocation *allocation = malloc(sizeof(*allocation));
	char *start = allocation ? ct_pages_map(bytes, threads) : NULL;
	CUresult result;

	if (!start) {
		free(allocation);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	*allocation = (struct allocation){ .start = start, .bytes = bytes };
	result = ct_cuda.cuMemHostRegister(start, bytes, flags);
	if (result) {
		release(allocation);
		return result;
	}
	add(allocation);
	*memory = start;
	return CUDA_SUCCESS;
}

bool ct_pinned_takes(size_t bytes, unsigned flags, struct ct_threads threads)
{
	return threads.count && bytes >= CT_HUGE_PAGE_BYTES && !(flags & ~HONOURED_FLAGS) &&
	       prepare_context();
}

CUresult ct_pinned_alloc(void **memory, size_t bytes, unsigned flags, struct ct_threads threads,
			 bool *is_own)
{
	CUresult result = CUDA_ERROR_NOT_SUPPORTED;

	if (memory && ct_pinned_takes(bytes, flags, threads))
		result = allocate(memory, bytes, flags, threads);
	if (is_own)
		*is_own = result == CUDA_SUCCESS;
	/* The driver would have refused in the same way, and the capture is invalid now. */
	if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
		return result;
	return ct_cuda.cuMemHostAlloc(memory, bytes, flags);
}

/* Unregistering waits for the same work as freeing does, and a capture forbids both. */
CUresult ct_pinned_free(void *memory)
{
	struct allocation *allocation = take(memory);
	CUresult result;

	if (!allocation)
		return ct_cuda.cuMemFreeHost(memory);
	result = ct_cuda.cuMemHostUnregister(memory);
	if (result == CUDA_SUCCESS || ct_address_is_surely_pageable(memory))
		release(allocation);
	else
		add(allocation);
	/* Its context has ended, which would have freed the driver's allocation. */
	return result == CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED ? CUDA_ERROR_INVALID_VALUE : result;
}
