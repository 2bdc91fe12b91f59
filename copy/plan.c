#include "copy/plan.h"

#include "policy/util.h"

/* The length of a table's line. Positions are 32 bits, and must survive rounding up. */
#define LINE_BYTES (2 * CT_GIB)

static bool is_narrow(struct ct_span span)
{
	return span.high - span.low <= UINT32_MAX;
}

/* Inlined for each record length, since this loop is most of the host's time for a long batch. */
static inline __attribute__((always_inline)) size_t
pack(const struct ct_batch *batch, struct ct_cursor *cursor, struct ct_table *table,
     size_t capacity_bytes, uint32_t record_words)
{
	const uintptr_t src_base = batch->src_span.low, dst_base = batch->dst_span.low;
	const uint32_t *full =
		table->records + CT_TABLE_WORDS(capacity_bytes) / record_words * record_words;
	uint32_t *record = table->records;
	size_t index = cursor->index, offset = cursor->offset_bytes, position = 0;

	while (index < batch->count && record < full && position < LINE_BYTES) {
		uint64_t src = (uintptr_t)batch->srcs[index] + offset - src_base;
		uint64_t dst = (uintptr_t)batch->dsts[index] + offset - dst_base;
		size_t bytes = batch->sizes[index] - offset;

		if (__builtin_expect(bytes > LINE_BYTES - position, 0)) {
			bytes = LINE_BYTES - position;
			offset += bytes;
		} else {
			index++;
			offset = 0;
		}
		if (__builtin_expect(bytes == 0, 0))
			continue;
		record[CT_RECORD_END] = (uint32_t)(position + bytes);
		record[CT_RECORD_SRC] = (uint32_t)src;
		record[CT_RECORD_DST] = (uint32_t)dst;
		if (record_words == CT_RECORD_WIDE_WORDS) {
			record[CT_RECORD_SRC_HIGH] = (uint32_t)(src >> 32);
			record[CT_RECORD_DST_HIGH] = (uint32_t)(dst >> 32);
		}
		record += record_words;
		position += (bytes + CT_PIECE_BYTES - 1) & ~(size_t)(CT_PIECE_BYTES - 1);
	}
	*cursor = (struct ct_cursor){ index, offset };
	table->head = (struct ct_table_head){
		.src_base = src_base,
		.dst_base = dst_base,
		.count = (uint32_t)(record - table->records) / record_words,
		.record_words = record_words,
		.pieces = (uint32_t)(position / CT_PIECE_BYTES),
	};
	return position ? (size_t)((char *)record - (char *)table) : 0;
}

size_t ct_plan_table(const struct ct_batch *batch, struct ct_cursor *cursor, struct ct_table *table,
		     size_t capacity_bytes)
{
	if (is_narrow(batch->src_span) && is_narrow(batch->dst_span))
		return pack(batch, cursor, table, capacity_bytes, CT_RECORD_NARROW_WORDS);
	return pack(batch, cursor, table, capacity_bytes, CT_RECORD_WIDE_WORDS);
}
