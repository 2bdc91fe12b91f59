/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/ranges.h"

#include "base/array.h"

bool ct_ranges_append(struct ct_ranges *ranges, size_t from_count, size_t up_to_bytes, int strategy)
{
	struct ct_range *items;

	if (ranges->count) {
		struct ct_range *last = &ranges->items[ranges->count - 1];

		if (last->from_count == from_count && last->strategy == strategy) {
			last->up_to_bytes = up_to_bytes;
			return true;
		}
	}
	items = ct_array_grow(ranges->items, ranges->count, sizeof(*items));
	if (!items)
		return false;
	ranges->items = items;
	items[ranges->count++] = (struct ct_range){ from_count, up_to_bytes, strategy };
	return true;
}

/* How many ranges have a from_count of at most `count`. */
static size_t rank(const struct ct_ranges *ranges, size_t count)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].from_count <= count)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct ct_range *ct_ranges_search(const struct ct_ranges *ranges, size_t count)
{
	size_t first = rank(ranges, count);

	if (first-- == 0)
		return NULL;
	while (first > 0 && ranges->items[first - 1].up_to_bytes != SIZE_MAX)
		first--;
	return &ranges->items[first];
}
