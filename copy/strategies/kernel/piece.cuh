/* SPDX-License-Identifier: Apache-2.0 */
/* A warp's copy of one piece of an entry, at any alignment. */
#pragma once

#include "copy/strategies/kernel/table.h"

#define WARP 32
#define WHOLE_WARP 0xffffffffU
#define WORD_BYTES 16
#define LINE_BYTES 128
#define PIECE_WORDS ((int)CT_PIECE_BYTES / WORD_BYTES)
#define LANE_WORDS (PIECE_WORDS / WARP)

namespace
{

struct entry {
	const uint8_t *src;
	uint8_t *dst;
	uint32_t size;
};

template <typename type> __device__ type *at_address(uint64_t address)
{
	return (type *)__cvta_global_to_generic(address);
}

/* The 16 bytes that start `shift` bytes into `low` and run on into `high`. */
__device__ uint4 splice(uint4 low, uint4 high, uint32_t shift)
{
	uint32_t part[8] = { low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w };
	uint32_t bits = shift % 4 * 8;

	/* Moves with constant indices, so that the array stays in registers. */
#pragma unroll
	for (int i = 0; i < 6; i++)
		part[i] = shift & 8 ? part[i + 2] : part[i];
#pragma unroll
	for (int i = 0; i < 5; i++)
		part[i] = shift & 4 ? part[i + 1] : part[i];
	return make_uint4(
		__funnelshift_r(part[0], part[1], bits), __funnelshift_r(part[1], part[2], bits),
		__funnelshift_r(part[2], part[3], bits), __funnelshift_r(part[3], part[4], bits));
}

__device__ uint4 from_next_lane(uint4 word, uint32_t lane)
{
	int next = (lane + 1) % WARP;

	return make_uint4(
		__shfl_sync(WHOLE_WARP, word.x, next), __shfl_sync(WHOLE_WARP, word.y, next),
		__shfl_sync(WHOLE_WARP, word.z, next), __shfl_sync(WHOLE_WARP, word.w, next));
}

/*
 * Copies a piece's words. The pointers are this lane's, at word `at` of the entry, and only words
 * from 0 up to `end` exist. All loads are issued before the first store.
 */
__device__ void copy_words(uint4 *dst, const uint4 *src, int at, uint32_t end)
{
	uint4 words[LANE_WORDS] = {};

#pragma unroll
	for (int i = 0; i < LANE_WORDS; i++)
		if ((uint32_t)(at + i * WARP) < end)
			words[i] = src[i * WARP];
#pragma unroll
	for (int i = 0; i < LANE_WORDS; i++)
		if ((uint32_t)(at + i * WARP) < end)
			dst[i * WARP] = words[i];
}

/* The same where each word is spliced from the source's and the next, which the next lane has. */
__device__ void copy_shifted_words(uint4 *dst, const uint4 *src, int at, uint32_t end,
				   uint32_t shift, uint32_t lane)
{
	uint4 words[LANE_WORDS + 1] = {};

#pragma unroll
	for (int i = 0; i <= LANE_WORDS; i++)
		if ((uint32_t)(at + i * WARP) <= end)
			words[i] = src[i * WARP];
#pragma unroll
	for (int i = 0; i < LANE_WORDS; i++) {
		uint4 high = from_next_lane(lane == 0 ? words[i + 1] : words[i], lane);

		if ((uint32_t)(at + i * WARP) < end)
			dst[i * WARP] = splice(words[i], high, shift);
	}
}

/*
 * An entry is a head of bytes, a body of words that are aligned at the destination, and a tail of
 * bytes. Head and tail are each shorter than a warp, and just long enough that the aligned source
 * words of the body lie inside the entry.
 */
__device__ void copy_any_piece(const entry &entry, uint32_t offset, uint32_t lane)
{
	uint32_t head = -(uintptr_t)entry.dst % WORD_BYTES;
	uint32_t shift = ((uintptr_t)entry.src + head) % WORD_BYTES;

	head = min(head < shift ? head + WORD_BYTES : head, entry.size);

	int words = max((int)((entry.size - head + shift) / WORD_BYTES) - (shift != 0), 0);
	uint32_t tail = head + words * WORD_BYTES + lane;
	bool is_last = entry.size - offset <= CT_PIECE_BYTES;
	bool has_head = offset == 0 && lane < head, has_tail = is_last && tail < entry.size;
	uint8_t head_byte = has_head ? entry.src[lane] : 0;
	uint8_t tail_byte = has_tail ? entry.src[tail] : 0;

	const uint4 *src = (const uint4 *)(entry.src + head - shift);
	uint4 *dst = (uint4 *)(entry.dst + head);
	/* Pieces meet on the destination's cache lines; the last takes what that leaves over. */
	int first = (int)(offset / WORD_BYTES) - (int)((uintptr_t)dst % LINE_BYTES / WORD_BYTES);
	int end = is_last ? words : min(first + PIECE_WORDS, words);

#pragma unroll 1
	for (; max(first, 0) < end; first += PIECE_WORDS) {
		int at = first + (int)lane;
		uint32_t stop = min(first + PIECE_WORDS, end);

		if (shift == 0)
			copy_words(dst + at, src + at, at, stop);
		else
			copy_shifted_words(dst + at, src + at, at, stop, shift, lane);
	}
	if (has_head)
		entry.dst[lane] = head_byte;
	if (has_tail)
		entry.dst[tail] = tail_byte;
}

/* Most pieces are whole words that start a cache line, and take far fewer instructions. */
__device__ void copy_piece(const entry &entry, uint32_t offset, uint32_t lane)
{
	uint32_t bytes = min(entry.size - offset, CT_PIECE_BYTES);

	if (__builtin_expect((uintptr_t)entry.dst % LINE_BYTES == 0 &&
				     ((uintptr_t)entry.src | bytes) % WORD_BYTES == 0,
			     true))
		copy_words((uint4 *)(entry.dst + offset) + lane,
			   (const uint4 *)(entry.src + offset) + lane, lane, bytes / WORD_BYTES);
	else
		copy_any_piece(entry, offset, lane);
}

} // namespace
