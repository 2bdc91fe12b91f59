/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/staged/slots.h"

#include <assert.h>
#include <pthread.h>

#include "base/error.h"
#include "copy/driver/driver.h"

#define MOST_BYTES_A_GPU (62 * CT_MIB)

#define SLOT_BYTES(size) (CT_LEAST_CHUNK_BYTES << (size))
_Static_assert(SLOT_BYTES(CT_SLOT_SIZES - 1) == CT_MOST_CHUNK_BYTES, "a slot for every chunk");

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

/* The driver does not say when a context ends, but it then forgets the context's memory. */
static size_t pinned_bytes(CUdevice device)
{
	size_t bytes = 0;

	for (struct ct_slots *each = (void *)list; each; each = (void *)each->record.next)
		for (int size = 0; size < CT_SLOT_SIZES && each->device == device; size++)
			for_each_slot(slot, each, size)
				if (slot->memory && !ct_address_is_pageable(slot->memory))
					bytes += SLOT_BYTES(size);
	return bytes;
}

/* Pinning takes a millisecond or so, but waits for no stream. */
static bool make(struct ct_slots *slots, struct ct_slot *slot, size_t bytes)
{
	static pthread_mutex_t growing = PTHREAD_MUTEX_INITIALIZER;
	int capture_mode = ct_owner_enter(&slots->record);
	CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
	void *memory = NULL;

	pthread_mutex_lock(&growing);
	if (pinned_bytes(slots->device) + bytes <= MOST_BYTES_A_GPU)
		result = slot->done ? CUDA_SUCCESS
				    : ct_cuda.cuEventCreate(&slot->done, CU_EVENT_DISABLE_TIMING);
	if (result == CUDA_SUCCESS)
		result = ct_cuda.cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
	if (result == CUDA_SUCCESS)
		slot->memory = memory;
	pthread_mutex_unlock(&growing);
	ct_owner_leave(capture_mode);
	if (result)
		ct_log("no more memory can be pinned for staging: %s", ct_result_text(result));
	return result == CUDA_SUCCESS;
}

static struct ct_slot *take_made(struct ct_slots *slots, int size)
{
	for_each_slot(slot, slots, size) {
		if (!slot->memory || slot->is_taken || atomic_exchange(&slot->is_taken, true))
			continue;
		if (!slot->is_in_flight || ct_cuda.cuEventQuery(slot->done) == CUDA_SUCCESS)
			return slot;
		slot->is_taken = false;
	}
	return NULL;
}

static struct ct_slot *take_new(struct ct_slots *slots, int size, size_t *growth_bytes)
{
	for_each_slot(slot, slots, size) {
		if (slot->memory || atomic_exchange(&slot->is_taken, true))
			continue;
		if (!slot->memory && make(slots, slot, SLOT_BYTES(size))) {
			*growth_bytes -= CT_MIN(*growth_bytes, SLOT_BYTES(size));
			return slot;
		}
		slot->is_taken = false;
		if (!slot->memory) {
			*growth_bytes = 0;
			break;
		}
	}
	return NULL;
}

struct ct_slot *ct_slot_take(struct ct_slots *slots, size_t bytes, size_t *growth_bytes)
{
	struct ct_slot *slot = NULL;
	int fitting = 0;

	assert(bytes <= CT_MOST_CHUNK_BYTES);
	while (SLOT_BYTES(fitting) < bytes)
		fitting++;
	for (int size = fitting; size < CT_SLOT_SIZES && !slot; size++)
		slot = take_made(slots, size);
	return slot || !*growth_bytes ? slot : take_new(slots, fitting, growth_bytes);
}

void ct_slot_return(struct ct_slot *slot, bool is_in_flight)
{
	assert(slot->is_taken);
	slot->is_in_flight = is_in_flight;
	slot->is_taken = false;
}
