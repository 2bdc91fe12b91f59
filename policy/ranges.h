/* SPDX-License-Identifier: Apache-2.0 */
/* A table that gives the strategy for a batch, by its number of copies and the size of each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * An entry has one table for each layer, and each layer chooses among more strategies than the one
 * below it. A lookup takes the highest layer whose choice the caller is able to run.
 */
enum ct_layer {
	CT_FLAG_LAYER = 1,  /* the driver's batch call, with or without the overlap flag */
	CT_BEST_LAYER,      /* adds the loop and the kernel */
	CT_PREFERRED_LAYER, /* adds staging */
	CT_LAYER_END,
};

#define ct_for_each_layer(layer) for (int layer = 1; (layer) < CT_LAYER_END; (layer)++)

/* As a range's strategy: use the choice of the layer below. A file gives that layer's name. */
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

/*
 * Appends a range to the last row, or starts a row if `from_count` is new. A range with the same
 * strategy as the one before it in its row only extends that one. False when out of memory.
 */
bool ct_ranges_append(struct ct_ranges *ranges, size_t from_count, size_t up_to_bytes,
		      int strategy);

/* The row for batches of `count` copies, or NULL if no row applies to so few. */
const struct ct_range *ct_ranges_search(const struct ct_ranges *ranges, size_t count);

/* ct_ranges_search(), with an inline path for the first row, which single copies use. */
static inline const struct ct_range *ct_ranges_row(const struct ct_ranges *ranges, size_t count)
{
	if (ranges->count == 0 || count < ranges->items->from_count)
		return NULL;
	return count == ranges->items->from_count ? ranges->items : ct_ranges_search(ranges, count);
}

/* The range in `row` that holds copies of this size. */
static inline const struct ct_range *ct_row_find(const struct ct_range *row, size_t bytes)
{
	while (bytes > row->up_to_bytes)
		row++;
	return row;
}
