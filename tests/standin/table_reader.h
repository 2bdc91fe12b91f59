/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the tables of copy/strategies/kernel/table.h, sharing no code with the product. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "copy/strategies/kernel/table.h"

struct table_reader {
	const struct ct_table_head *head;
	const uint32_t *columns;
	uint32_t entries_read;
	uint64_t pieces; /* that those entries take */
};

struct table_entry {
	uint64_t dst, src, bytes;
};

/* False unless the table is well formed and its columns fit in `column_bytes`. */
static inline bool table_open(struct table_reader *reader, const struct ct_table_head *head,
			      const void *columns, size_t column_bytes)
{
	size_t column_count = (head->is_wide ? 4 : 2) + !head->each_bytes;

	*reader = (struct table_reader){ .head = head, .columns = columns };
	return head->count && head->count * column_count * sizeof(uint32_t) <= column_bytes;
}

static inline uint64_t table_word(const struct table_reader *reader, size_t column)
{
	return reader->columns[column * reader->head->count + reader->entries_read];
}

static inline bool table_next(struct table_reader *reader, struct table_entry *entry)
{
	const struct ct_table_head *head = reader->head;

	if (reader->entries_read == head->count)
		return false;
	entry->src = head->src_base + table_word(reader, 0);
	entry->dst = head->dst_base + table_word(reader, 1);
	if (head->is_wide) {
		entry->src += table_word(reader, 2) << 32;
		entry->dst += table_word(reader, 3) << 32;
	}
	entry->bytes = head->each_bytes ? head->each_bytes
					: table_word(reader, head->is_wide ? 4 : 2) -
						  reader->pieces * CT_PIECE_BYTES;
	reader->pieces += (entry->bytes + CT_PIECE_BYTES - 1) / CT_PIECE_BYTES;
	reader->entries_read++;
	return true;
}

/* False unless a table of rows fits in `table_bytes`, and is aligned as it says. */
static inline bool rows_are_well_formed(const struct ct_rows_head *head, size_t table_bytes)
{
	const struct ct_rows_layer *layers = (const void *)(head + 1);
	uint64_t bits = head->row_bytes | head->src.stride_bytes | head->dst.stride_bytes;
	uint64_t listed_at = head->src.listed_at > head->dst.listed_at ? head->src.listed_at
								       : head->dst.listed_at;

	if (!head->layers || sizeof(*head) + head->layers * sizeof(*layers) > table_bytes ||
	    (listed_at && (listed_at + head->rows) * sizeof(uint32_t) > table_bytes))
		return false;
	for (uint32_t i = 0; i < head->layers; i++)
		bits |= layers[i].src | layers[i].dst;
	return !head->word_bytes || bits % head->word_bytes == 0;
}
