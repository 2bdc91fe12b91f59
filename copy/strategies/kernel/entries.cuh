/* SPDX-License-Identifier: Apache-2.0 */
/* Copying a table of entries. */
#pragma once

#include "copy/strategies/kernel/piece.cuh"

namespace
{

/* An entry's words from each column, and the position where it starts. */
struct record {
	uint32_t src, dst, src_high, dst_high, start, end;
};

__device__ record load_record(const ct_table_head &head, const uint32_t *columns, uint32_t index)
{
	const uint32_t *words = columns + index;
	record it = { words[CT_SRC_COLUMN * head.count], words[CT_DST_COLUMN * head.count] };

	if (head.is_wide) {
		it.src_high = words[CT_SRC_HIGH_COLUMN * head.count];
		it.dst_high = words[CT_DST_HIGH_COLUMN * head.count];
	}
	if (!head.each_bytes)
		it.end = words[CT_END_COLUMN(head.is_wide) * head.count];
	return it;
}

__device__ uint32_t in_pieces(uint32_t bytes)
{
	return (bytes + CT_PIECE_BYTES - 1) & ~(CT_PIECE_BYTES - 1);
}

/*
 * The first entry that ends beyond `position`. Each round the lanes try 32 entries at once, and in
 * the last they fetch whole records, which saves a further wait for memory.
 */
__device__ record search(const ct_table_head &head, const uint32_t *columns, uint32_t position,
			 uint32_t lane)
{
	const uint32_t *ends = columns + CT_END_COLUMN(head.is_wide) * head.count;
	uint32_t first = 0, count = head.count;

#pragma unroll 1
	while (count > WARP) {
		uint32_t step = (count + WARP - 1) / WARP;
		bool is_before = ends[first + min((lane + 1) * step, count) - 1] <= position;
		uint32_t skipped = __popc(__ballot_sync(WHOLE_WARP, is_before)) * step;

		first += skipped;
		count = min(step, count - skipped);
	}

	uint32_t index = first + min(lane, count - 1), before = index ? ends[index - 1] : 0;
	record it = load_record(head, columns, index);
	int found = __popc(__ballot_sync(WHOLE_WARP, it.end <= position));
	auto of_found = [=](uint32_t word) { return __shfl_sync(WHOLE_WARP, word, found); };

	return { of_found(it.src),
		 of_found(it.dst),
		 of_found(it.src_high),
		 of_found(it.dst_high),
		 in_pieces(of_found(before)),
		 of_found(it.end) };
}

/* It takes no search where all entries have as many pieces. */
__device__ record find_record(const ct_table_head &head, const uint32_t *columns, uint32_t piece,
			      uint32_t lane)
{
	if (!head.each_bytes && head.pieces != head.count)
		return search(head, columns, piece * CT_PIECE_BYTES, lane);

	uint32_t slot_bytes = max(in_pieces(head.each_bytes), CT_PIECE_BYTES);
	uint32_t index = piece * CT_PIECE_BYTES / slot_bytes;
	record it = load_record(head, columns, index);

	it.start = index * slot_bytes;
	if (head.each_bytes)
		it.end = it.start + head.each_bytes;
	return it;
}

__device__ void copy_entries(const ct_table_head &head, const uint32_t *columns)
{
	const uint32_t warps = CT_COPY_WARPS, lane = threadIdx.x % WARP;

#pragma unroll 1
	for (uint32_t piece = blockIdx.x * warps + threadIdx.x / WARP; piece < head.pieces;
	     piece += gridDim.x * warps) {
		record it = find_record(head, columns, piece, lane);

		copy_piece({ at_address<uint8_t>(head.src_base +
						 ((uint64_t)it.src_high << 32 | it.src)),
			     at_address<uint8_t>(head.dst_base +
						 ((uint64_t)it.dst_high << 32 | it.dst)),
			     it.end - it.start },
			   piece * CT_PIECE_BYTES - it.start, lane);
	}
}

} // namespace
