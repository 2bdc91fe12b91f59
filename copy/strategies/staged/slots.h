/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A context's pinned staging buffers, or slots. They are allocated when first needed, and end with
 * the context, as copy/host/pinned.h describes. Taking and returning a slot needs no lock, so a
 * host function can do it.
 */
#pragma once

#include "copy/driver/per_context.h"
#include "copy/host/numa.h"
#include "copy/host/pool.h"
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
	char *chunk_memory;     /* where the current chunk starts in `memory` */
	size_t turns;
};

struct ct_slots {
	struct ct_per_context record;
	_Atomic CUdevice device;
	atomic_uint callers; /* that are sharing them now */
	atomic_size_t downloaded_bytes, next_in_turn[CT_SLOT_SIZES];
	bool knows_node;
	struct ct_numa_node node; /* the GPU's */
	atomic_bool are_on_node;  /* the latest slots were put there */
	struct ct_slot slots[CT_SLOT_SIZES][CT_SLOTS_OF_A_SIZE];
};

/* The slots of `context`, which must be current; or NULL. */
struct ct_slots *ct_slots_find(const struct ct_context *context);

/* If the slots are on the GPU's NUMA node, prefers its CPUs for a job that is not yet offered. */
void ct_slots_prefer_cpus(const struct ct_slots *slots, struct ct_job *job);

/* How one call may add slots. */
struct ct_growth {
	size_t allowed_bytes; /* new slots are made while this is above 0, and reduce it */
	size_t needed_bytes;  /* what the call has yet to put in slots */
	unsigned threads;     /* for ct_pinned_alloc() */
};

/*
 * A free slot of at least `bytes`, or NULL. The thread's capture mode must be relaxed.
 *
 * With `in_turn`, slots are taken round-robin, since the GPU writes at half the rate to memory
 * that is still in a core's own cache.
 */
struct ct_slot *ct_slot_take(struct ct_slots *slots, size_t bytes, bool in_turn,
			     struct ct_growth *growth);

/* Counts a download, and pins a spare slot after every 16 MiB. The capture mode is as above. */
void ct_slots_count_download(struct ct_slots *slots, size_t bytes, unsigned threads);

/* A slot that is in flight can be taken again once its event has completed. */
void ct_slot_return(struct ct_slot *slot, bool is_in_flight);
