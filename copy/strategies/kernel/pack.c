/* SPDX-License-Identifier: Apache-2.0 */
/* Tables of entries. They are filled a column at a time, which the compiler vectorises. */
#include "copy/strategies/kernel/pack.h"

#include "base/macros.h"
#include "copy/host/cpu_copy.h"

/* The most bytes in one table. Positions are 32 bits, and must not overflow when rounded up. */
#define LINE_BYTES (2 * CT_GIB)

/* This much of a column is built in the cache, and then copied with non-temporal stores. */
#define SLICE_WORDS 1024

/* An element of the caller's arrays of pointers. */
typedef uintptr_t __attribute__((may_alias)) address;

/* The entries of one table. */
struct part {
	const address *srcs, *dsts;
	const size_t *sizes;
	struct ct_table_head head;
	size_t position; /* of the last end that has been filled in */

	/* Of a piece of an entry that is too long for one table. */
	uintptr_t cut_src, cut_dst;
	size_t cut_bytes;
};

static size_t in_pieces(size_t bytes)
{
	return (bytes + CT_PIECE_BYTES - 1) & ~(size_t)(CT_PIECE_BYTES - 1);
}

static size_t column_count(const struct ct_packer *packer)
{
	return CT_END_COLUMN(packer->is_wide) + !packer->is_even;
}

struct ct_packer ct_packer_for(const struct ct_batch *batch, bool by_count_alone)
{
	return (struct ct_packer){
		.batch = batch,
		.is_wide = by_count_alone ||
			   batch->src_span.high - batch->src_span.low > UINT32_MAX ||
			   batch->dst_span.high - batch->dst_span.low > UINT32_MAX,
		.is_even = !by_count_alone && batch->largest_bytes <= LINE_BYTES &&
			   batch->total_bytes == batch->count * batch->largest_bytes,
	};
}

size_t ct_entries_table_bytes(const struct ct_packer *packer)
{
	return sizeof(struct ct_table_head) +
	       (packer->batch->count - packer->entry) * column_count(packer) * sizeof(uint32_t);
}

/* How many of the next `most` entries fit in one table. */
static size_t count_fitting(const struct ct_batch *batch, const size_t *sizes, size_t most)
{
	size_t count = 0, position = 0;

	if (CT_MAX(batch->total_bytes, batch->largest_bytes) <= LINE_BYTES - most * CT_PIECE_BYTES)
		return most;
	while (count < most && sizes[count] <= LINE_BYTES - position)
		position += in_pieces(sizes[count++]);
	return count;
}

static void take_part(struct ct_packer *packer, size_t capacity_bytes, struct part *part)
{
	const struct ct_batch *batch = packer->batch;
	size_t most = CT_MIN(CT_TABLE_WORDS(capacity_bytes) / column_count(packer),
			     batch->count - packer->entry);
	size_t count = count_fitting(batch, batch->sizes + packer->entry, most);

	*part = (struct part){
		.srcs = (const address *)batch->srcs + packer->entry,
		.dsts = (const address *)batch->dsts + packer->entry,
		.sizes = batch->sizes + packer->entry,
		.head = { .src_base = batch->src_span.low,
			  .dst_base = batch->dst_span.low,
			  .count = (uint32_t)CT_MAX(count, 1),
			  .each_bytes = packer->is_even ? (uint32_t)batch->largest_bytes : 0,
			  .is_wide = packer->is_wide },
	};
	packer->entry += count;
	if (count)
		return;
	part->cut_src = *part->srcs + packer->within;
	part->cut_dst = *part->dsts + packer->within;
	part->cut_bytes = CT_MIN(*part->sizes - packer->within, LINE_BYTES);
	packer->within = (packer->within + part->cut_bytes) % *part->sizes;
	packer->entry += packer->within == 0;
	part->srcs = &part->cut_src;
	part->dsts = &part->cut_dst;
	part->sizes = &part->cut_bytes;
}

static void put_offsets(uint32_t *restrict words, const address *restrict addresses, size_t count,
			uintptr_t base, unsigned shift)
{
	for (size_t i = 0; i < count; i++)
		words[i] = (uint32_t)((addresses[i] - base) >> shift);
}

/* Returns the position after them. */
static size_t put_ends(uint32_t *restrict words, const size_t *restrict sizes, size_t count,
		       size_t position, size_t largest_bytes)
{
	if (largest_bytes <= CT_PIECE_BYTES) {
		for (uint32_t i = 0; i < count; i++)
			words[i] = (uint32_t)position + i * CT_PIECE_BYTES + (uint32_t)sizes[i];
		return position + count * CT_PIECE_BYTES;
	}
	for (size_t i = 0; i < count; i++) {
		words[i] = (uint32_t)(position + sizes[i]);
		position += in_pieces(sizes[i]);
	}
	return position;
}

/* The ends must be asked for in their order. */
static void put_words(const struct ct_packer *packer, struct part *part, size_t column,
		      size_t first, size_t count, uint32_t *words)
{
	unsigned shift = column < CT_NARROW_COLUMNS ? 0 : 32;

	if (column == CT_END_COLUMN(packer->is_wide))
		part->position = put_ends(words, part->sizes + first, count, part->position,
					  packer->batch->largest_bytes);
	else if (column == CT_SRC_COLUMN || column == CT_SRC_HIGH_COLUMN)
		put_offsets(words, part->srcs + first, count, part->head.src_base, shift);
	else
		put_offsets(words, part->dsts + first, count, part->head.dst_base, shift);
}

static void finish(struct ct_packer *packer, const struct part *part, struct ct_table_head *head)
{
	*head = part->head;
	packer->filled_bytes =
		sizeof(*head) + head->count * column_count(packer) * sizeof(uint32_t);
	head->pieces = (uint32_t)((part->position + head->count * in_pieces(head->each_bytes)) /
				  CT_PIECE_BYTES);
	packer->layers = packer->depth = 1;
	packer->blocks = (head->pieces - 1) / CT_COPY_WARPS + 1;
	packer->warp_bytes =
		CT_MIN((packer->batch->total_bytes - 1) / packer->batch->count + 1, CT_PIECE_BYTES);
}

void ct_pack_entries(struct ct_packer *packer, void *table, size_t capacity_bytes)
{
	uint32_t *columns = (uint32_t *)((struct ct_table_head *)table + 1);
	struct part part;

	take_part(packer, capacity_bytes, &part);
	for (size_t column = 0; column < column_count(packer); column++)
		put_words(packer, &part, column, 0, part.head.count,
			  columns + column * part.head.count);
	finish(packer, &part, table);
}

/* Ordinary stores would first have to fetch each cache line, which the GPU has read last. */
void ct_pack_entries_past_cache(struct ct_packer *packer, struct ct_table_head *head,
				uint32_t *columns, size_t capacity_bytes)
{
	uint32_t slice[SLICE_WORDS];
	struct part part;

	take_part(packer, capacity_bytes, &part);
	for (size_t column = 0; column < column_count(packer); column++) {
		for (size_t first = 0; first < part.head.count; first += SLICE_WORDS) {
			size_t count = CT_MIN(part.head.count - first, SLICE_WORDS);

			put_words(packer, &part, column, first, count, slice);
			ct_copy_past_cache(columns + column * part.head.count + first, slice,
					   count * sizeof(*slice));
		}
	}
	ct_copy_fence();
	finish(packer, &part, head);
}
