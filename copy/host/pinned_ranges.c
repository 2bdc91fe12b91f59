/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/pinned_ranges.h"

#include <stdatomic.h>
#include <stdint.h>

#include "copy/driver/context.h"

/* A search of this many takes a few microseconds, which is little beside a long memcpy(). */
#define MOST_RANGES 8192

/* A free place has no start. */
static struct range {
	atomic_uintptr_t start;
	atomic_size_t bytes;
} ranges[MOST_RANGES];

/* How many places have ever been used. */
static atomic_size_t used;

#define for_each_range(range)                                                                      \
	for (struct range * (range) = ranges, *end = ranges + used; (range) < end; (range)++)

void ct_pinned_ranges_add(const void *start, size_t bytes)
{
	for (size_t i = 0; i < MOST_RANGES; i++) {
		uintptr_t none = 0;
		size_t count;

		if (ranges[i].start ||
		    !atomic_compare_exchange_strong(&ranges[i].start, &none, (uintptr_t)start))
			continue;
		ranges[i].bytes = bytes;
		count = used;
		while (count <= i && !atomic_compare_exchange_weak(&used, &count, i + 1))
			continue;
		return;
	}
}

static void clear(struct range *range)
{
	range->bytes = 0;
	range->start = 0;
}

void ct_pinned_ranges_remove(const void *start)
{
	for_each_range(range) {
		if (range->start == (uintptr_t)start) {
			clear(range);
			return;
		}
	}
}

void ct_pinned_ranges_prune(void)
{
	for_each_range(range)
		if (range->start && ct_address_is_pageable((void *)range->start))
			clear(range);
}

bool ct_pinned_ranges_hold(const void *start, size_t bytes)
{
	for_each_range(range) {
		size_t offset = (uintptr_t)start - range->start, range_bytes = range->bytes;

		if (offset < range_bytes && bytes <= range_bytes - offset)
			return true;
	}
	return false;
}
