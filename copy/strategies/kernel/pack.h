/* Packing a batch into the copy kernel's tables. No driver calls. */
#pragma once

#include "copy/strategies/batch.h"
#include "copy/strategies/kernel/table.h"

struct ct_table {
	struct ct_table_head head;
	uint32_t records[];
};

/* How far into a batch the tables so far have come. Start from zeros. */
struct ct_cursor {
	size_t index;
	size_t offset_bytes; /* into an entry that is too long for one table's line */
};

static inline unsigned ct_record_words(const struct ct_batch *batch)
{
	return batch->src_span.high - batch->src_span.low <= UINT32_MAX &&
			       batch->dst_span.high - batch->dst_span.low <= UINT32_MAX
		       ? CT_RECORD_NARROW_WORDS
		       : CT_RECORD_WIDE_WORDS;
}

/*
 * Fills at most `capacity_bytes` of `table` with the next entries of a scanned batch, and returns
 * how many bytes it filled: 0 when the batch is done.
 */
size_t ct_pack_table(const struct ct_batch *batch, struct ct_cursor *cursor, struct ct_table *table,
		     size_t capacity_bytes);
