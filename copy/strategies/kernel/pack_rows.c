/* SPDX-License-Identifier: Apache-2.0 */
/* Tables of rows. */
#include "base/macros.h"
#include "copy/batch/rows.h"
#include "copy/strategies/kernel/pack.h"

#define WIDEST_WORD_BYTES 16

/* Aligned rows up to this size go as words, since their last piece may be nearly empty. */
#define LONGEST_BY_WORDS_BYTES (32 * CT_KIB)

static bool is_listed(const struct ct_side *side)
{
	return side->indices && !side->on_device;
}

static size_t listed_row_bytes(const struct ct_rows *rows)
{
	return (is_listed(&rows->src) + is_listed(&rows->dst)) * sizeof(uint32_t);
}

size_t ct_rows_table_bytes(const struct ct_packer *packer)
{
	const struct ct_rows *rows = packer->batch->rows;

	return sizeof(struct ct_rows_head) +
	       (rows->layers - packer->entry) * sizeof(struct ct_rows_layer) +
	       rows->count * listed_row_bytes(rows);
}

/* Lists the indices from row `first` at `*end`, if they are the host's. */
static struct ct_rows_side pack_side(const struct ct_rows *rows, const struct ct_side *side,
				     size_t first, const struct ct_rows_head *head, uint32_t **end)
{
	struct ct_rows_side packed = { .stride_bytes = side->stride_bytes,
				       .index_limit = (uint32_t)side->index_limit };

	if (side->on_device)
		packed.indices = (uintptr_t)side->indices + first * rows->index_bytes;
	if (!is_listed(side))
		return packed;
	packed.listed_at = (uint32_t)(*end - (const uint32_t *)head);
	for (size_t row = 0; row < head->rows; row++)
		(*end)[row] = (uint32_t)ct_side_index(rows, side, first + row);
	*end += head->rows;
	return packed;
}

/* With no indices, the table's rows count from row `first`. */
static uint64_t layer_start(const void *layer, const struct ct_side *side, size_t first)
{
	return (uintptr_t)layer + (side->indices ? 0 : first * side->stride_bytes);
}

/* Rows go by whichever puts more in flight: the widest words that fit, or pieces. */
static void choose_words(struct ct_packer *packer, struct ct_rows_head *head, uint64_t address_bits)
{
	uint64_t bits = address_bits | head->src.stride_bytes | head->dst.stride_bytes |
			head->row_bytes | WIDEST_WORD_BYTES;
	size_t word_bytes = bits & -bits, warp_bytes = word_bytes * CT_COPY_THREADS / CT_COPY_WARPS;

	packer->layers = head->layers;
	if (head->row_bytes <= (word_bytes == WIDEST_WORD_BYTES
					? LONGEST_BY_WORDS_BYTES
					: CT_WORDS_IN_FLIGHT * warp_bytes)) {
		head->word_bytes = (uint32_t)word_bytes;
		packer->blocks =
			(head->rows * head->row_bytes - 1) / (CT_COPY_THREADS * word_bytes) + 1;
		packer->warp_bytes = warp_bytes;
		packer->depth = CT_WORDS_IN_FLIGHT;
	} else {
		packer->blocks = (head->rows * ((head->row_bytes - 1) / CT_PIECE_BYTES + 1) - 1) /
					 CT_COPY_WARPS +
				 1;
		packer->warp_bytes = CT_MIN(head->row_bytes, CT_PIECE_BYTES);
		packer->depth = 1;
	}
}

/* If not everything fits, the layers get up to half of the room, and rows take several tables. */
void ct_pack_rows(struct ct_packer *packer, void *table, size_t capacity_bytes)
{
	const struct ct_batch *batch = packer->batch;
	const struct ct_rows *rows = batch->rows;
	struct ct_rows_head *head = table;
	struct ct_rows_layer *layers = (struct ct_rows_layer *)(head + 1);
	size_t room = capacity_bytes - sizeof(*head), row_bytes = listed_row_bytes(rows);
	size_t layer_count =
		CT_MIN(rows->layers - packer->entry,
		       (room - CT_MIN(rows->count * row_bytes, room / 2)) / sizeof(*layers));
	size_t first = packer->within, row_count = CT_MIN(rows->count - first, CT_MOST_TABLE_ROWS);
	uint32_t *end;
	uint64_t address_bits = 0;

	if (ct_rows_table_bytes(packer) <= capacity_bytes)
		layer_count = rows->layers - packer->entry;
	if (row_bytes)
		row_count = CT_MIN(row_count, (room - layer_count * sizeof(*layers)) / row_bytes);
	*head = (struct ct_rows_head){ .out_of_range = (uintptr_t)rows->out_of_range,
				       .rows = (uint32_t)row_count,
				       .row_bytes = rows->bytes,
				       .layers = (uint32_t)layer_count,
				       .index_bytes = (uint32_t)rows->index_bytes };
	for (size_t i = 0; i < layer_count; i++) {
		layers[i].src = layer_start(batch->srcs[packer->entry + i], &rows->src, first);
		layers[i].dst = layer_start(batch->dsts[packer->entry + i], &rows->dst, first);
		address_bits |= layers[i].src | layers[i].dst;
	}
	end = (uint32_t *)(layers + layer_count);
	head->src = pack_side(rows, &rows->src, first, head, &end);
	head->dst = pack_side(rows, &rows->dst, first, head, &end);
	choose_words(packer, head, address_bits);

	packer->filled_bytes = (size_t)((char *)end - (char *)table);
	packer->within = (first + row_count) % rows->count;
	packer->entry += packer->within ? 0 : layer_count;
}
