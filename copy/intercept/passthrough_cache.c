/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/intercept/passthrough_cache.h"

#include <stdatomic.h>

#include "copy/contention/monitor.h"
#include "copy/driver/context.h"

#define SLOT_BITS 8

/* How long anything is remembered that does not depend on the GPU's other work. */
#define LASTING_US 10000

/* A pointer query is dear for a short copy, so one answer stands for the whole block around it. */
#define SHORT_COPY_BYTES (256 * CT_KIB)
#define BLOCK_BYTES (2 * CT_MIB)

/* The bits that hold a CU_MEMORYTYPE. */
#define TYPE_MASK 7U

/* Threads that race for a slot can only have a call passed on, or counted as another. */
static struct slot {
	_Atomic uint64_t kind;
	_Atomic double until_us;
	_Atomic struct ct_counted counted;
} slots[1 << SLOT_BITS];

static uint64_t mix(uint64_t hash, uint64_t value)
{
	return (hash + value) * 0x9e3779b97f4a7c15U;
}

static unsigned recent_type(const void *address, size_t bytes, double now_us)
{
	static _Atomic uint64_t keys_and_types[1 << SLOT_BITS];
	uint64_t page =
		mix(0, bytes <= SHORT_COPY_BYTES ? ~((uintptr_t)address / BLOCK_BYTES)
						 : (uintptr_t)address / CT_LEAST_PAGE_BYTES);
	uint64_t key = mix(page, (uint64_t)now_us / LASTING_US) & ~(uint64_t)TYPE_MASK;
	_Atomic uint64_t *known = &keys_and_types[page >> (64 - SLOT_BITS)];
	uint64_t type = *known ^ key;

	if (type > TYPE_MASK) {
		type = ct_address_type(address);
		*known = key | type;
	}
	return (unsigned)type;
}

/* Only a side that the call's form leaves in doubt is queried. */
uint64_t ct_repeat_kind(const struct ct_driver_call *original, const struct ct_batch *batch,
			double now_us)
{
	uint64_t kind = mix(0, (uintptr_t)original->stream);

	kind = mix(mix(mix(kind, original->routes), original->contract), original->strategy);
	if (original->routes & CT_ON(PAGEABLE_H2D))
		kind = mix(kind, recent_type(*batch->srcs, batch->total_bytes, now_us));
	if (original->routes & CT_ON(PAGEABLE_D2H))
		kind = mix(kind, recent_type(*batch->dsts, batch->total_bytes, now_us));
	return mix(mix(kind, __builtin_clzll((batch->largest_bytes - 1) | 1)),
		   __builtin_clzll(batch->count));
}

/* Waits are sampled no more often than the least gap, so the choice follows them as it would. */
void ct_repeat_note(uint64_t kind, double now_us, struct ct_counted counted,
		    enum ct_passing passing)
{
	struct slot *slot = &slots[kind >> (64 - SLOT_BITS)];

	slot->counted = counted;
	slot->until_us = now_us + (passing == CT_PASSED_FOR_NOW ? CT_LEAST_GAP_US : LASTING_US);
	slot->kind = kind;
}

bool ct_repeat_find(uint64_t kind, double now_us, struct ct_counted *counted)
{
	struct slot *slot = &slots[kind >> (64 - SLOT_BITS)];

	*counted = slot->counted;
	return slot->kind == kind && now_us < slot->until_us;
}
