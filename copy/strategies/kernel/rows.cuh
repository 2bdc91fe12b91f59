/* Copying a table of rows. */
#pragma once

#include "copy/strategies/kernel/piece.cuh"

/* A row may be longer than an entry can, so it is taken as several of this size. */
#define SEGMENT_BYTES (1ULL << 30)

namespace
{

/* One layer of a table. `table` is the head's address, for ordinary loads. */
struct rows_of_layer {
	const ct_rows_head &head;
	const uint32_t *table;
	ct_rows_layer layer;

	/* Adds the row's place to `address`. False if its index is out of range. */
	__device__ bool place(const ct_rows_side &side, uint64_t row, uint64_t &address) const
	{
		uint64_t index = row;

		if (side.listed_at)
			index = table[side.listed_at + row];
		else if (side.indices && head.index_bytes == sizeof(int32_t))
			index = at_address<int32_t>(side.indices)[row];
		else if (side.indices)
			index = at_address<int64_t>(side.indices)[row];
		address += index * side.stride_bytes;
		return !side.indices || index < side.places;
	}

	/* False, and noted, if the row is to be skipped. */
	__device__ bool find(uint64_t row, ct_rows_layer &start) const
	{
		start = layer;

		bool is_valid = place(head.src, row, start.src) & place(head.dst, row, start.dst);

		if (!is_valid && head.out_of_range)
			*at_address<uint32_t>(head.out_of_range) = 1;
		return is_valid;
	}
};

/* All loads are issued before the first store. */
template <typename word>
__device__ void copy_tile_of_words(const rows_of_layer &rows, uint64_t tile, uint32_t lane)
{
	const uint32_t row_words = (uint32_t)rows.head.row_bytes / sizeof(word);
	uint64_t first_row = tile * CT_TILE_WORDS / row_words;
	uint32_t at = (uint32_t)(tile * CT_TILE_WORDS - first_row * row_words) + lane;
	word values[CT_TILE_WORDS / WARP] = {}, *dsts[CT_TILE_WORDS / WARP] = {};

#pragma unroll
	for (uint32_t i = 0; i < CT_TILE_WORDS / WARP; i++, at += WARP) {
		uint64_t row = first_row + at / row_words;
		ct_rows_layer start;

		if (row < rows.head.rows && rows.find(row, start)) {
			values[i] = at_address<word>(start.src)[at % row_words];
			dsts[i] = at_address<word>(start.dst) + at % row_words;
		}
	}
#pragma unroll
	for (uint32_t i = 0; i < CT_TILE_WORDS / WARP; i++)
		if (dsts[i])
			*dsts[i] = values[i];
}

__device__ void copy_piece_of_row(const rows_of_layer &rows, uint64_t tile, uint32_t lane)
{
	const uint64_t row_pieces = (rows.head.row_bytes + CT_PIECE_BYTES - 1) / CT_PIECE_BYTES;
	uint64_t row = tile / row_pieces, offset = (tile - row * row_pieces) * CT_PIECE_BYTES;
	uint64_t segment = offset - offset % SEGMENT_BYTES;
	ct_rows_layer start;

	if (rows.find(row, start))
		copy_piece(
			{ at_address<uint8_t>(start.src + segment),
			  at_address<uint8_t>(start.dst + segment),
			  (uint32_t)min(rows.head.row_bytes - segment, (uint64_t)SEGMENT_BYTES) },
			offset % SEGMENT_BYTES, lane);
}

/* Each way has a loop of its own, so that it pays for setting up no other. */
template <void copy_tile(const rows_of_layer &rows, uint64_t tile, uint32_t lane)>
__device__ void copy_tiles(const ct_rows_head &head, const uint32_t *table)
{
	const uint64_t warps = CT_COPY_THREADS / WARP;
	const ct_rows_layer *layers = (const ct_rows_layer *)((const ct_rows_head *)table + 1);

#pragma unroll 1
	for (uint64_t tile = blockIdx.x * warps + threadIdx.x / WARP;
	     tile < head.layers * head.layer_tiles; tile += gridDim.x * warps) {
		uint64_t layer = head.layers > 1 ? tile / head.layer_tiles : 0;

		copy_tile({ head, table, layers[layer] }, tile - layer * head.layer_tiles,
			  threadIdx.x % WARP);
	}
}

__device__ void copy_rows(const ct_rows_head &head, const uint32_t *table)
{
	switch (head.word_bytes) {
	case 1:
		return copy_tiles<copy_tile_of_words<uint8_t>>(head, table);
	case 2:
		return copy_tiles<copy_tile_of_words<uint16_t>>(head, table);
	case 4:
		return copy_tiles<copy_tile_of_words<uint32_t>>(head, table);
	case 8:
		return copy_tiles<copy_tile_of_words<uint2>>(head, table);
	case 16:
		return copy_tiles<copy_tile_of_words<uint4>>(head, table);
	default:
		return copy_tiles<copy_piece_of_row>(head, table);
	}
}

} // namespace
