#include "copy/repeats.h"

#include <stdatomic.h>

#include "copy/driver/context.h"
#include "copy/waits/watch.h"

#define SLOT_BITS 8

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

/* Only a side that the call's form leaves in doubt is queried. */
uint64_t ct_repeat_kind(const struct ct_original *original)
{
	const struct ct_batch *it = &original->batch;
	uint64_t kind = mix(0, (uintptr_t)original->stream);

	kind = mix(mix(mix(kind, original->routes), original->contract), original->strategy);
	if (original->routes & CT_ON(PAGEABLE_H2D))
		kind = mix(kind, ct_address_type(*it->srcs));
	if (original->routes & CT_ON(PAGEABLE_D2H))
		kind = mix(kind, ct_address_type(*it->dsts));
	return mix(kind, __builtin_clzll((*it->sizes - 1) | 1));
}

/* The waits are sampled no more often than this, so the choice follows them as it would have. */
void ct_repeat_note(uint64_t kind, double now_us, struct ct_counted counted)
{
	struct slot *slot = &slots[kind >> (64 - SLOT_BITS)];

	slot->counted = counted;
	slot->until_us = now_us + CT_LEAST_GAP_US;
	slot->kind = kind;
}

bool ct_repeat_find(uint64_t kind, double now_us, struct ct_counted *counted)
{
	struct slot *slot = &slots[kind >> (64 - SLOT_BITS)];

	*counted = slot->counted;
	return slot->kind == kind && now_us < slot->until_us;
}
