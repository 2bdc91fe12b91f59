/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A context's pinned buffers. Each is made when it is first needed, and ends with the context.
 * Taking and returning one holds no lock, so a host function can return it.
 */
#pragma once

#include "copy/driver/per_context.h"
#include "policy/staging.h"

/* Of each size from CT_LEAST_CHUNK_BYTES to CT_MOST_CHUNK_BYTES, which comes to 62 MiB. */
#define CT_SLOTS_OF_A_SIZE 16
#define CT_SLOT_SIZES 5

struct ct_slot {
	atomic_bool is_taken;
	bool is_in_flight; /* it was returned before `done` */
	CUevent done;
	_Atomic(char *) memory; /* or NULL */
};

struct ct_slots {
	struct ct_per_context record;
	_Atomic CUdevice device;
	atomic_uint callers; /* that are sharing them now */
	struct ct_slot slots[CT_SLOT_SIZES][CT_SLOTS_OF_A_SIZE];
};

/* Those of `context`, which must be current; or NULL. */
struct ct_slots *ct_slots_find(const struct ct_context *context);

/*
 * A free slot of at least `bytes`, or NULL. It makes one only while `*growth_bytes` is above 0, and
 * counts that down. The thread's capture mode must be relaxed.
 */
struct ct_slot *ct_slot_take(struct ct_slots *slots, size_t bytes, size_t *growth_bytes);

/* One that is in flight can be taken again once its event has happened. */
void ct_slot_return(struct ct_slot *slot, bool is_in_flight);
