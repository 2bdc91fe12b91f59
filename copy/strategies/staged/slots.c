/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/staged/slots.h"

#include <assert.h>
#include <pthread.h>

#include "base/error.h"
#include "copy/driver/driver.h"
#include "copy/host/pinned.h"

#define MOST_BYTES_A_GPU (62 * CT_MIB)

/* On this many bytes, round-robin saves about the time that pinning one more slot takes. */
#define BYTES_FOR_A_SPARE (16 * CT_MIB)

#define LARGEST_SIZE (CT_SLOT_SIZES - 1)
#define SLOT_BYTES(size) (CT_LEAST_CHUNK_BYTES << (size))
_Static_assert(SLOT_BYTES(LARGEST_SIZE) == CT_MOST_CHUNK_BYTES, "a slot for every chunk");

#define for_each_slot(slot, all, size)                                                             \
	for (struct ct_slot * (slot) = (all)->slots[size];                                         \
	     (slot) < (all)->slots[size] + CT_SLOTS_OF_A_SIZE; (slot)++)

static ct_per_context_list list;

struct ct_slots *ct_slots_find(const struct ct_context *context)
{
	struct ct_slots *slots = ct_per_context(&list, sizeof(*slots), context);

	if (slots)
		slots->device = context->device;
	return slots;
}

void ct_slots_prefer_cpus(const struct ct_slots *slots, struct ct_job *job)
{
	if (slots->are_on_node)
		ct_numa_prefer_cpus(&slots->node, job->helpers_wanted + 1, &job->budget);
}

/*
 * The driver does not say when a context ends, but it then forgets the context's memory. If another
 * allocation gets that address, the sum is too high, which is safe.
 */
static size_t pinned_bytes(CUdevice device)
{
	size_t bytes = 0;

	for (struct ct_slots *each = (void *)list; each; each = (void *)each->record.next)
		for (int size = 0; size < CT_SLOT_SIZES && each->device == device; size++)
			for_each_slot(slot, each, size)
				if (slot->memory && !ct_address_is_pageable(slot->memory))
					bytes += SLOT_BYTES(size);
	return CT_MIN(bytes, MOST_BYTES_A_GPU);
}

/* The driver pins one slot at a time: more would be no faster, and would delay the first. */
static size_t slots_to_make(const struct ct_growth *growth, int size, size_t most)
{
	size_t bytes = CT_MIN(growth->allowed_bytes, growth->needed_bytes);
	size_t huge_pages = CT_MAX(bytes / CT_HUGE_PAGE_BYTES, 1);

	return CT_MIN(growth->threads ? huge_pages * CT_HUGE_PAGE_BYTES / SLOT_BYTES(size) : 1,
		      most);
}

/* Pins memory on the GPU's NUMA node, if the host has several and the process allows that one. */
static CUresult allocate(struct ct_slots *slots, void **memory, size_t bytes, unsigned threads)
{
	struct ct_memory_policy before;
	char bus_id[32] = "";
	CUresult result;
	cpu_set_t cpus;

	if (!slots->knows_node) {
		ct_cuda.cuDeviceGetPCIBusId(bus_id, sizeof(bus_id) - 1, slots->device);
		slots->node = ct_numa_node_of_device("/sys", bus_id);
		slots->knows_node = true;
	}
	/* A helper that was created under the node's policy would keep that policy. */
	if (threads > 1)
		ct_pool_start();
	ct_cpus_allowed(&cpus);
	slots->are_on_node = ct_numa_prefer_memory(&slots->node, &cpus, &before);
	result = ct_pinned_alloc(memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP,
				 (struct ct_threads){ .count = threads }, NULL);
	if (slots->are_on_node) {
		ct_memory_policy_set(&before);
		ct_log("new staging buffers prefer the GPU's NUMA node, %d", slots->node.id);
	}
	return result;
}

/* Makes `count` slots from one allocation, and takes the first. Pinning waits for no stream. */
static CUresult make(struct ct_slots *slots, struct ct_slot *first, size_t count, size_t slot_bytes,
		     unsigned threads)
{
	CUresult result = CUDA_SUCCESS;
	void *memory;

	for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++)
		if (!first[i].done)
			result = ct_cuda.cuEventCreate(&first[i].done, CU_EVENT_DISABLE_TIMING);
	if (result == CUDA_SUCCESS)
		result = allocate(slots, &memory, count * slot_bytes, threads);
	if (result)
		return result;
	first->is_taken = true;
	first->chunk_memory = memory;
	for (size_t i = 0; i < count; i++)
		first[i].memory = (char *)memory + i * slot_bytes;
	return CUDA_SUCCESS;
}

static struct ct_slot *take_made(struct ct_slots *slots, int size, size_t first)
{
	for (size_t i = 0; i < CT_SLOTS_OF_A_SIZE; i++) {
		struct ct_slot *slot = &slots->slots[size][(first + i) % CT_SLOTS_OF_A_SIZE];

		if (!slot->memory || slot->is_taken || atomic_exchange(&slot->is_taken, true))
			continue;
		if (!slot->is_in_flight || ct_cuda.cuEventQuery(slot->done) == CUDA_SUCCESS)
			return slot;
		slot->is_taken = false;
	}
	return NULL;
}

/* The slots of a size are made in order. */
static struct ct_slot *take_new(struct ct_slots *slots, int size, struct ct_growth *growth)
{
	static pthread_mutex_t growing = PTHREAD_MUTEX_INITIALIZER;
	struct ct_slot *slot = slots->slots[size], *end = slot + CT_SLOTS_OF_A_SIZE;
	CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
	size_t count, room;
	int capture_mode;

	if (end[-1].memory)
		return NULL;
	capture_mode = ct_owner_enter(&slots->record);
	pthread_mutex_lock(&growing);
	while (slot < end && slot->memory)
		slot++;
	room = (MOST_BYTES_A_GPU - pinned_bytes(slots->device)) / SLOT_BYTES(size);
	count = slots_to_make(growth, size, CT_MIN((size_t)(end - slot), room));
	if (count)
		result = make(slots, slot, count, SLOT_BYTES(size), growth->threads);
	pthread_mutex_unlock(&growing);
	ct_owner_leave(capture_mode);
	if (result && slot < end) {
		ct_log("no more memory can be pinned for staging: %s", ct_result_text(result));
		growth->allowed_bytes = 0;
	}
	growth->allowed_bytes -= CT_MIN(growth->allowed_bytes, count * SLOT_BYTES(size));
	return result ? NULL : slot;
}

static struct ct_slot *take_smallest(struct ct_slots *slots, int fitting)
{
	for (int size = fitting; size <= LARGEST_SIZE; size++) {
		struct ct_slot *slot = take_made(slots, size, 0);

		if (!slot)
			continue;
		slot->chunk_memory = slot->memory;
		return slot;
	}
	return NULL;
}

/* To use as much memory as possible, it prefers large slots, and a different part each time. */
static struct ct_slot *take_in_turn(struct ct_slots *slots, int fitting)
{
	size_t chunk_bytes = SLOT_BYTES(fitting);

	for (int size = LARGEST_SIZE; size >= fitting; size--) {
		struct ct_slot *slot = take_made(slots, size, slots->next_in_turn[size]);

		if (!slot)
			continue;
		slots->next_in_turn[size] = (size_t)(slot - slots->slots[size]) + 1;
		slot->chunk_memory = slot->memory + slot->turns++ * chunk_bytes % SLOT_BYTES(size);
		return slot;
	}
	return NULL;
}

struct ct_slot *ct_slot_take(struct ct_slots *slots, size_t bytes, bool in_turn,
			     struct ct_growth *growth)
{
	struct ct_slot *slot;
	int fitting = 0;

	assert(bytes <= CT_MOST_CHUNK_BYTES);
	while (SLOT_BYTES(fitting) < bytes)
		fitting++;
	slot = in_turn ? take_in_turn(slots, fitting) : take_smallest(slots, fitting);
	if (!slot && growth->allowed_bytes)
		slot = take_new(slots, fitting, growth);
	return slot;
}

void ct_slots_count_download(struct ct_slots *slots, size_t bytes, unsigned threads)
{
	struct ct_growth growth = { CT_MOST_CHUNK_BYTES, CT_MOST_CHUNK_BYTES, threads };
	size_t before = atomic_fetch_add(&slots->downloaded_bytes, bytes);
	struct ct_slot *spare;

	if (before % BYTES_FOR_A_SPARE + bytes < BYTES_FOR_A_SPARE)
		return;
	spare = take_new(slots, LARGEST_SIZE, &growth);
	if (spare)
		ct_slot_return(spare, false);
}

void ct_slot_return(struct ct_slot *slot, bool is_in_flight)
{
	assert(slot->is_taken);
	slot->is_in_flight = is_in_flight;
	slot->is_taken = false;
}
