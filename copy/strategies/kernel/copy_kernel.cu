/* The copy kernel. table.h describes its input. */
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
	uint32_t start, size; /* on the table's line */
};

/* The first record that ends beyond `position`. Each round, the lanes try 32 places at once. */
__device__ const uint32_t *find_record(const ct_table_head &head, const uint32_t *records,
				       uint32_t position, uint32_t lane)
{
#pragma unroll 1
	for (uint32_t count = head.count; count > 1;) {
		uint32_t step = (count + WARP - 1) / WARP;
		uint32_t tried = min((lane + 1) * step, count) - 1;
		bool is_before = records[tried * head.record_words + CT_RECORD_END] <= position;
		uint32_t skipped = __popc(__ballot_sync(WHOLE_WARP, is_before)) * step;

		records += skipped * head.record_words;
		count = min(step, count - skipped);
	}
	return records;
}

__device__ entry find_entry(const ct_table_head &head, const uint32_t *records, uint32_t position,
			    uint32_t lane)
{
	const uint32_t *record = find_record(head, records, position, lane);
	uint32_t previous_end = record == records ? 0 : (record - head.record_words)[CT_RECORD_END];
	uint32_t start = (previous_end + CT_PIECE_BYTES - 1) & ~(CT_PIECE_BYTES - 1);
	uint64_t src = head.src_base + record[CT_RECORD_SRC];
	uint64_t dst = head.dst_base + record[CT_RECORD_DST];

	if (head.record_words == CT_RECORD_WIDE_WORDS) {
		src += (uint64_t)record[CT_RECORD_SRC_HIGH] << 32;
		dst += (uint64_t)record[CT_RECORD_DST_HIGH] << 32;
	}
	return { (const uint8_t *)__cvta_global_to_generic(src),
		 (uint8_t *)__cvta_global_to_generic(dst), start, record[CT_RECORD_END] - start };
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
__device__ void copy_piece(const entry &entry, uint32_t offset, uint32_t lane)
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

__device__ void copy_table(const ct_table_head &head, const uint32_t *records)
{
	const uint32_t warps = CT_COPY_THREADS / WARP, lane = threadIdx.x % WARP;

#pragma unroll 1
	for (uint32_t piece = blockIdx.x * warps + threadIdx.x / WARP; piece < head.pieces;
	     piece += gridDim.x * warps) {
		uint32_t position = piece * CT_PIECE_BYTES;
		entry entry = find_entry(head, records, position, lane);

		copy_piece(entry, position - entry.start, lane);
	}
}

template <unsigned bytes> struct table {
	ct_table_head head;
	uint32_t records[CT_TABLE_WORDS(bytes)];
};

/*
 * The constant cache serves a warp one address at a time. Hiding from the compiler that `records`
 * is a parameter makes it use ordinary loads, which serve all the lanes at once. The smallest
 * table is a few cache lines, and is left alone.
 */
template <unsigned bytes> __device__ const uint32_t *records_of(const table<bytes> &table)
{
	const uint32_t *records = table.records;

	if (bytes > 128)
		asm("" : "+l"(records));
	return records;
}

} // namespace

#define KERNEL extern "C" __global__ void __launch_bounds__(CT_COPY_THREADS, CT_BLOCKS_PER_SM)

KERNEL ct_copy_fetched(const __grid_constant__ ct_fetched_table table)
{
	copy_table(table.head, table.records);
}

#define DEFINE_KERNEL(bytes)                                                                       \
	KERNEL ct_copy_##bytes(const __grid_constant__ table<bytes> table)                         \
	{                                                                                          \
		copy_table(table.head, records_of(table));                                         \
	}

CT_SMALL_TABLES(DEFINE_KERNEL)
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
CT_LARGE_TABLES(DEFINE_KERNEL)
#endif
