/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/intercept/passthrough_cache.h"

#include <stdatomic.h>

#include "copy/contention/monitor.h"
#include "copy/driver/context.h"

#define INDEX_BITS 8

/* How long an entry lasts, unless it depends on other work on the GPU or the CPUs. */
#define LIFETIME_US 10000

/* A pointer query is expensive for a short copy, so its answer is used for the block around it. */
#define SHORT_COPY_BYTES (256 * CT_KIB)
#define BLOCK_BYTES (2 * CT_MIB)

/* The bits that hold a CU_MEMORYTYPE. */
#define TYPE_MASK 7U

/* If threads race for an entry, the worst is that a call is passed on or is counted wrongly. */
static struct entry {
	_Atomic uint64_t key;
	_Atomic double until_us;
	_Atomic struct ct_counted counted;
} entries[1 << INDEX_BITS];

static uint64_t mix(uint64_t hash, uint64_t value)
{
	return (hash + value) * 0x9e3779b97f4a7c15U;
}

static unsigned recent_type(const void *address, size_t bytes, double now_us)
{
	static _Atomic uint64_t keys_and_types[1 << INDEX_BITS];
	uint64_t page =
		mix(0, bytes <= SHORT_COPY_BYTES ? ~((uintptr_t)address / BLOCK_BYTES)
						 : (uintptr_t)address / CT_LEAST_PAGE_BYTES);
	uint64_t key = mix(page, (uint64_t)now_us / LIFETIME_US) & ~(uint64_t)TYPE_MASK;
	_Atomic uint64_t *known = &keys_and_types[page >> (64 - INDEX_BITS)];
	uint64_t type = *known ^ key;

	if (type > TYPE_MASK) {
		type = ct_address_type(address);
		*known = key | type;
	}
	return (unsigned)type;
}

/* A pointer is queried only if the entry point allows it to be pageable. */
uint64_t ct_passthrough_key(const struct ct_driver_call *call, const struct ct_batch *batch,
			    bool is_in_run, double now_us)
{
	uint64_t key = mix(mix(0, (uintptr_t)call->stream), is_in_run);

	key = mix(mix(mix(key, call->routes), call->contract), call->strategy);
	key = mix(mix(key, (uintptr_t)call->context), ct_batch_volume(batch) != NULL);
	if (call->routes & CT_ON(PAGEABLE_H2D))
		key = mix(key, recent_type(*batch->srcs, batch->total_bytes, now_us));
	if (call->routes & CT_ON(PAGEABLE_D2H))
		key = mix(key, recent_type(*batch->dsts, batch->total_bytes, now_us));
	return mix(mix(key, __builtin_clzll((batch->largest_bytes - 1) | 1)),
		   __builtin_clzll(batch->count));
}

/* A short-lived entry lasts as long as the least gap between samples, so no sample is missed. */
void ct_passthrough_add(uint64_t key, double now_us, struct ct_counted counted,
			bool may_change_soon)
{
	struct entry *entry = &entries[key >> (64 - INDEX_BITS)];

	entry->counted = counted;
	entry->until_us = now_us + (may_change_soon ? CT_LEAST_GAP_US : LIFETIME_US);
	entry->key = key;
}

bool ct_passthrough_find(uint64_t key, double now_us, struct ct_counted *counted)
{
	struct entry *entry = &entries[key >> (64 - INDEX_BITS)];

	if (entry->key != key || now_us >= entry->until_us)
		return false;
	*counted = entry->counted;
	return true;
}
