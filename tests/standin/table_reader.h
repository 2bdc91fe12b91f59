/* Reads a copy kernel's table as copy/strategies/kernel/table.h describes it, sharing no code with
 * the product. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "copy/strategies/kernel/table.h"

struct table_reader {
	const struct ct_table_head *head;
	uint32_t records_read;
	uint64_t pieces; /* that those records take */
};

struct table_entry {
	uint64_t dst, src, bytes;
};

/* False unless the table is well formed and fits in `table_bytes`. */
static inline bool table_open(struct table_reader *reader, const struct ct_table_head *head,
			      size_t table_bytes)
{
	*reader = (struct table_reader){ .head = head };
	return head->count &&
	       (head->record_words == CT_RECORD_NARROW_WORDS ||
		head->record_words == CT_RECORD_WIDE_WORDS) &&
	       (size_t)head->count * head->record_words <= CT_TABLE_WORDS(table_bytes);
}

static inline bool table_next(struct table_reader *reader, struct table_entry *entry)
{
	const struct ct_table_head *head = reader->head;
	const uint32_t *record =
		(const uint32_t *)(head + 1) + (size_t)reader->records_read * head->record_words;

	if (reader->records_read == head->count)
		return false;
	entry->dst = head->dst_base + record[CT_RECORD_DST];
	entry->src = head->src_base + record[CT_RECORD_SRC];
	if (head->record_words == CT_RECORD_WIDE_WORDS) {
		entry->dst += (uint64_t)record[CT_RECORD_DST_HIGH] << 32;
		entry->src += (uint64_t)record[CT_RECORD_SRC_HIGH] << 32;
	}
	entry->bytes = record[CT_RECORD_END] - reader->pieces * CT_PIECE_BYTES;
	reader->pieces = ((uint64_t)record[CT_RECORD_END] + CT_PIECE_BYTES - 1) / CT_PIECE_BYTES;
	reader->records_read++;
	return true;
}
