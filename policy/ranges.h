/* SPDX-License-Identifier: Apache-2.0 */
/* Size ranges by batch count: which strategy a batch of a given shape gets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * An entry has ranges in layers, each for the clients that can run its strategies. The highest that
 * names a strategy which the client can run decides.
 */
enum ct_layer {
	CT_FLAG_LAYER = 1,  /* between the two flags */
	CT_BEST_LAYER,      /* among the strategies of 1.0 */
	CT_PREFERRED_LAYER, /* among all; 1.0 skips it */
	CT_LAYER_END,
};

#define ct_for_each_layer(layer) for (int layer = 1; (layer) < CT_LAYER_END; (layer)++)

/* In place of a strategy: what the layer below says. It is spelt as that layer's name. */
#define CT_AS_BELOW 0

struct ct_range {
	size_t from_count;
	size_t up_to_bytes; /* inclusive */
	int strategy;
};

/*
 * The ranges with one `from_count` form a row, which applies up to the next row's count. Rows and
 * their ranges ascend, and each row ends with a range up to SIZE_MAX. A row is passed around as a
 * pointer to its first range.
 */
struct ct_ranges {
	struct ct_range *items;
	size_t count;
};

/* Adds to the last row or starts the next; equal neighbours merge. False when out of memory. */
bool ct_ranges_append(struct ct_ranges *ranges, size_t from_count, size_t up_to_bytes,
		      int strategy);

/* The row for batches of `count` copies, or NULL. */
const struct ct_range *ct_ranges_search(const struct ct_ranges *ranges, size_t count);

/* The same, and quick for a single copy, which may be looked up on every route. */
static inline const struct ct_range *ct_ranges_row(const struct ct_ranges *ranges, size_t count)
{
	if (ranges->count == 0 || count < ranges->items->from_count)
		return NULL;
	return count == ranges->items->from_count ? ranges->items : ct_ranges_search(ranges, count);
}

static inline const struct ct_range *ct_row_find(const struct ct_range *row, size_t bytes)
{
	while (bytes > row->up_to_bytes)
		row++;
	return row;
}
