/* Copying a table of entries. */
#pragma once

#include "copy/strategies/kernel/piece.cuh"

namespace
{

/* The first entry that ends beyond `position`. Each round, the lanes try 32 places at once. */
__device__ uint32_t search(const uint32_t *ends, uint32_t count, uint32_t position, uint32_t lane)
{
	uint32_t first = 0;

#pragma unroll 1
	while (count > 1) {
		uint32_t step = (count + WARP - 1) / WARP;
		bool is_before = ends[first + min((lane + 1) * step, count) - 1] <= position;
		uint32_t skipped = __popc(__ballot_sync(WHOLE_WARP, is_before)) * step;

		first += skipped;
		count = min(step, count - skipped);
	}
	return first;
}

__device__ void copy_entrys_piece(const ct_table_head &head, const uint32_t *columns,
				  uint32_t piece, uint32_t lane)
{
	const uint32_t *ends = columns + CT_END_COLUMN(head.is_wide) * head.count;
	uint32_t position = piece * CT_PIECE_BYTES, index = piece, start = position;
	bool has_long_entries = head.pieces != head.count;

	if (has_long_entries && head.each_bytes) {
		uint32_t each_pieces = (head.each_bytes + CT_PIECE_BYTES - 1) / CT_PIECE_BYTES;

		index = piece / each_pieces;
		start = index * each_pieces * CT_PIECE_BYTES;
	} else if (has_long_entries) {
		index = search(ends, head.count, position, lane);
		start = ((index ? ends[index - 1] : 0) + CT_PIECE_BYTES - 1) &
			~(CT_PIECE_BYTES - 1);
	}

	uint64_t src = head.src_base + columns[CT_SRC_COLUMN * head.count + index];
	uint64_t dst = head.dst_base + columns[CT_DST_COLUMN * head.count + index];
	uint32_t size = head.each_bytes ? head.each_bytes : ends[index] - start;

	if (head.is_wide) {
		src += (uint64_t)columns[CT_SRC_HIGH_COLUMN * head.count + index] << 32;
		dst += (uint64_t)columns[CT_DST_HIGH_COLUMN * head.count + index] << 32;
	}
	copy_piece({ at_address<uint8_t>(src), at_address<uint8_t>(dst), size }, position - start,
		   lane);
}

__device__ void copy_entries(const ct_table_head &head, const uint32_t *columns)
{
	const uint32_t warps = CT_COPY_THREADS / WARP, lane = threadIdx.x % WARP;

#pragma unroll 1
	for (uint32_t piece = blockIdx.x * warps + threadIdx.x / WARP; piece < head.pieces;
	     piece += gridDim.x * warps)
		copy_entrys_piece(head, columns, piece, lane);
}

} // namespace
