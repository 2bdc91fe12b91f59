/* Size ranges by batch count: which strategy a batch of a given shape gets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In place of a strategy: the batch call, with whichever flag is right. Spelt "flag". */
#define CT_BY_FLAG 0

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
const struct ct_range *ct_ranges_row(const struct ct_ranges *ranges, size_t count);

static inline const struct ct_range *ct_row_find(const struct ct_range *row, size_t bytes)
{
	while (bytes > row->up_to_bytes)
		row++;
	return row;
}
