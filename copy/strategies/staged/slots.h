/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A context's pinned staging buffers, or slots. Each is allocated when it is first needed, and is
 * freed with the context. Taking and returning a slot needs no lock, so a host function can do it.
 */
#pragma once

#include "copy/driver/per_context.h"
#include "policy/staging.h"

/*
 * This many of each size from CT_LEAST_CHUNK_BYTES to CT_MOST_CHUNK_BYTES, which comes to 62 MiB.
 */
#define CT_SLOTS_OF_A_SIZE 16
#define CT_SLOT_SIZES 5

struct ct_slot {
	atomic_bool is_taken;
	bool is_in_flight; /* it was returned before `done` completed */
	CUevent done;
	_Atomic(char *) memory; /* or NULL */
};

struct ct_slots {
	struct ct_per_context record;
	_Atomic CUdevice device;
	atomic_uint callers; /* that are sharing them now */
	struct ct_slot slots[CT_SLOT_SIZES][CT_SLOTS_OF_A_SIZE];
};

/* The slots of `context`, which must be current; or NULL. */
struct ct_slots *ct_slots_find(const struct ct_context *context);

/*
 * A free slot of at least `bytes`, or NULL. It allocates a new slot only while `*growth_bytes` is
 * above 0, and subtracts its size. The thread's capture mode must be relaxed.
 */
struct ct_slot *ct_slot_take(struct ct_slots *slots, size_t bytes, size_t *growth_bytes);

/* A slot that is in flight can be taken again once its event has completed. */
void ct_slot_return(struct ct_slot *slot, bool is_in_flight);
