/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Copying a table of rows. A short copy mostly waits for its instructions to be fetched, so each
 * case has a short path of its own.
 */
#pragma once

#include "copy/strategies/kernel/piece.cuh"

/* A row may be longer than an entry can, so it is taken as several of this size. */
#define SEGMENT_BYTES (1ULL << 30)

/* In place of a row or an index. */
#define NONE UINT32_MAX

namespace
{

/*
 * Replaces each row by its index on this side. `table` is the head's address, for ordinary loads.
 */
template <int count>
__device__ void look_up(const ct_rows_head &head, const ct_rows_side &side, const uint32_t *table,
			uint32_t (&rows)[count])
{
	if (side.listed_at) {
#pragma unroll
		for (uint32_t &row : rows)
			row = row == NONE ? NONE : table[side.listed_at + row];
	} else if (side.indices) {
		bool is_any_skipped = false;

#pragma unroll
		for (uint32_t &row : rows) {
			uint32_t at = row == NONE ? 0 : row;
			uint64_t index = head.index_bytes == sizeof(int32_t)
						 ? at_address<int32_t>(side.indices)[at]
						 : at_address<int64_t>(side.indices)[at];

			is_any_skipped |= index >= side.index_limit;
			row = row == NONE || index >= side.index_limit ? NONE : (uint32_t)index;
		}
		if (is_any_skipped && head.out_of_range)
			*at_address<uint32_t>(head.out_of_range) = 1;
	}
}

__device__ ct_rows_layer layer_at(const uint32_t *table, uint32_t layer)
{
	return ((const ct_rows_layer *)((const ct_rows_head *)table + 1))[layer];
}

/* A word of a layer. */
struct place {
	uint32_t row, column;
};

/* Copies `depth` words that lie `step` apart, and moves on. All loads precede the first store. */
template <typename word, int depth>
__device__ void copy_some_words(const ct_rows_head &head, const uint32_t *table,
				ct_rows_layer layer, place &next, place step, uint32_t row_words)
{
	uint32_t srcs[depth], dsts[depth], columns[depth];
	word values[depth] = {};

#pragma unroll
	for (int i = 0; i < depth; i++) {
		bool wraps = next.column + step.column >= row_words;

		srcs[i] = dsts[i] = next.row < head.rows ? next.row : NONE;
		columns[i] = next.column;
		next = { next.row + step.row + wraps,
			 next.column + step.column - (wraps ? row_words : 0) };
	}
	look_up(head, head.src, table, srcs);
	look_up(head, head.dst, table, dsts);
#pragma unroll
	for (int i = 0; i < depth; i++)
		if (srcs[i] != NONE)
			values[i] = at_address<word>(layer.src +
						     srcs[i] * head.src.stride_bytes)[columns[i]];
#pragma unroll
	for (int i = 0; i < depth; i++)
		if (srcs[i] != NONE && dsts[i] != NONE)
			at_address<word>(layer.dst + dsts[i] * head.dst.stride_bytes)[columns[i]] =
				values[i];
}

template <typename word>
__device__ void copy_by_words(const ct_rows_head &head, const uint32_t *table)
{
	const uint32_t row_words = (uint32_t)head.row_bytes / sizeof(word);
	const uint32_t thread = blockIdx.x * CT_COPY_THREADS + threadIdx.x;
	const uint32_t threads = gridDim.x * CT_COPY_THREADS;
	place first = { thread / row_words, thread % row_words };

	if (gridDim.y == head.layers && threads >= (uint64_t)head.rows * row_words)
		return copy_some_words<word, 1>(head, table, layer_at(table, blockIdx.y), first, {},
						row_words);

	const place step = { threads / row_words, threads % row_words };

#pragma unroll 1
	for (uint32_t layer = blockIdx.y; layer < head.layers; layer += gridDim.y) {
		const ct_rows_layer starts = layer_at(table, layer);

#pragma unroll 1
		for (place next = first; next.row < head.rows;)
			copy_some_words<word, CT_WORDS_IN_FLIGHT>(head, table, starts, next, step,
								  row_words);
	}
}

__device__ void copy_piece_of_row(const ct_rows_head &head, const uint32_t *table,
				  ct_rows_layer layer, uint32_t row, uint64_t offset)
{
	uint64_t segment = offset - offset % SEGMENT_BYTES;
	uint32_t src[] = { row }, dst[] = { row };

	look_up(head, head.src, table, src);
	look_up(head, head.dst, table, dst);
	if (*src != NONE && *dst != NONE)
		copy_piece(
			{ at_address<uint8_t>(layer.src + *src * head.src.stride_bytes + segment),
			  at_address<uint8_t>(layer.dst + *dst * head.dst.stride_bytes + segment),
			  (uint32_t)min(head.row_bytes - segment, (uint64_t)SEGMENT_BYTES) },
			offset % SEGMENT_BYTES, threadIdx.x % WARP);
}

__device__ void copy_by_pieces(const ct_rows_head &head, const uint32_t *table)
{
	const uint64_t warps = CT_COPY_WARPS;
	const uint64_t row_pieces = (head.row_bytes + CT_PIECE_BYTES - 1) / CT_PIECE_BYTES;

#pragma unroll 1
	for (uint32_t layer = blockIdx.y; layer < head.layers; layer += gridDim.y)
#pragma unroll 1
		for (uint64_t piece = blockIdx.x * warps + threadIdx.x / WARP;
		     piece < head.rows * row_pieces; piece += gridDim.x * warps)
			copy_piece_of_row(head, table, layer_at(table, layer),
					  (uint32_t)(piece / row_pieces),
					  piece % row_pieces * CT_PIECE_BYTES);
}

__device__ void copy_rows(const ct_rows_head &head, const uint32_t *table)
{
	if (head.word_bytes == 16)
		copy_by_words<uint4>(head, table);
	else if (head.word_bytes == 8)
		copy_by_words<uint2>(head, table);
	else if (head.word_bytes == 4)
		copy_by_words<uint32_t>(head, table);
	else if (head.word_bytes == 2)
		copy_by_words<uint16_t>(head, table);
	else if (head.word_bytes == 1)
		copy_by_words<uint8_t>(head, table);
	else
		copy_by_pieces(head, table);
}

} // namespace
