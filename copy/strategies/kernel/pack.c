#include "copy/strategies/kernel/pack.h"

#include "base/macros.h"

/* The length of a table's line. Positions are 32 bits, and must survive rounding up. */
#define LINE_BYTES (2 * CT_GIB)

#define INLINE static inline __attribute__((always_inline))

/* A table being filled. */
struct packer {
	uint32_t *record;
	uint32_t record_words;
	uintptr_t src_base, dst_base;
	size_t position;
};

INLINE void put(struct packer *packer, const char *dst, const char *src, size_t bytes)
{
	uint64_t src_offset = (uintptr_t)src - packer->src_base;
	uint64_t dst_offset = (uintptr_t)dst - packer->dst_base;
	uint32_t *record = packer->record;

	record[CT_RECORD_END] = (uint32_t)(packer->position + bytes);
	record[CT_RECORD_SRC] = (uint32_t)src_offset;
	record[CT_RECORD_DST] = (uint32_t)dst_offset;
	if (packer->record_words == CT_RECORD_WIDE_WORDS) {
		record[CT_RECORD_SRC_HIGH] = (uint32_t)(src_offset >> 32);
		record[CT_RECORD_DST_HIGH] = (uint32_t)(dst_offset >> 32);
	}
	packer->record += packer->record_words;
	packer->position += (bytes + CT_PIECE_BYTES - 1) & ~(size_t)(CT_PIECE_BYTES - 1);
}

/* A table has left the cache since its last use. Stores would wait for its lines one by one. */
INLINE void prefetch_records(const struct packer *packer, size_t count)
{
	size_t bytes = count * packer->record_words * sizeof(*packer->record);

	for (size_t offset = 0; offset < bytes; offset += CT_CACHE_LINE_BYTES)
		__builtin_prefetch((char *)packer->record + offset, 1);
}

/* Cuts the entry that reaches the end of the line. */
INLINE void put_with_care(struct packer *packer, const struct ct_batch *batch,
			  struct ct_cursor *cursor, size_t room)
{
	for (; cursor->index < batch->count && room > 0 && packer->position < LINE_BYTES; room--) {
		size_t index = cursor->index, offset = cursor->offset_bytes;
		size_t bytes = CT_MIN(batch->sizes[index] - offset, LINE_BYTES - packer->position);

		put(packer, (char *)batch->dsts[index] + offset,
		    (const char *)batch->srcs[index] + offset, bytes);
		*cursor = offset + bytes < batch->sizes[index]
				  ? (struct ct_cursor){ index, offset + bytes }
				  : (struct ct_cursor){ index + 1, 0 };
	}
}

/* Inlined for each record length, since this is most of the host's time for a long batch. */
INLINE size_t pack(const struct ct_batch *batch, struct ct_cursor *cursor, struct ct_table *table,
		   size_t capacity_bytes, uint32_t record_words)
{
	struct packer packer = { table->records, record_words, batch->src_span.low,
				 batch->dst_span.low, 0 };
	size_t room = CT_TABLE_WORDS(capacity_bytes) / record_words;

	if (CT_MAX(batch->total_bytes, batch->largest_bytes) <=
	    LINE_BYTES - room * CT_PIECE_BYTES) {
		size_t end = CT_MIN(cursor->index + room, batch->count);

		prefetch_records(&packer, end - cursor->index);
		for (size_t i = cursor->index; i < end; i++)
			put(&packer, batch->dsts[i], batch->srcs[i], batch->sizes[i]);
		cursor->index = end;
	} else {
		put_with_care(&packer, batch, cursor, room);
	}
	table->head = (struct ct_table_head){
		.src_base = packer.src_base,
		.dst_base = packer.dst_base,
		.count = (uint32_t)(packer.record - table->records) / record_words,
		.record_words = record_words,
		.pieces = (uint32_t)(packer.position / CT_PIECE_BYTES),
	};
	return packer.position ? (size_t)((char *)packer.record - (char *)table) : 0;
}

size_t ct_pack_table(const struct ct_batch *batch, struct ct_cursor *cursor, struct ct_table *table,
		     size_t capacity_bytes)
{
	if (ct_record_words(batch) == CT_RECORD_NARROW_WORDS)
		return pack(batch, cursor, table, capacity_bytes, CT_RECORD_NARROW_WORDS);
	return pack(batch, cursor, table, capacity_bytes, CT_RECORD_WIDE_WORDS);
}
