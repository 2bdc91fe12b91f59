/*
 * The table that tells the copy kernel what to do. Unless it is long, it travels in the launch
 * parameters, so it needs no allocation or synchronisation, and a graph keeps its own copy. Shared
 * by host and device.
 *
 * Entries are laid end to end on a line, each from a multiple of CT_PIECE_BYTES; a warp copies one
 * piece of that line at a time. A record holds only where its entry ends, which with the previous
 * record's end gives both its place and its size.
 */
#pragma once

#include <stdint.h>

#define CT_PIECE_BYTES 2048U
#define CT_COPY_THREADS 256U
#define CT_BLOCKS_PER_SM                                                                           \
	4U /* leaves 64 registers a thread; with fewer the kernel spills and slows */

/* The words of a record. The high halves are there only in a wide table. */
enum {
	CT_RECORD_END,
	CT_RECORD_SRC,
	CT_RECORD_DST,
	CT_RECORD_NARROW_WORDS,
	CT_RECORD_SRC_HIGH = CT_RECORD_NARROW_WORDS,
	CT_RECORD_DST_HIGH,
	CT_RECORD_WIDE_WORDS,
};

/* The records follow it. */
struct ct_table_head {
	uint64_t src_base, dst_base; /* added to each record's addresses */
	uint32_t count;              /* of records */
	uint32_t record_words;
	uint32_t pieces;
	uint32_t unused;
};

/* The parameter of ct_copy_fetched, for a table that is already in device memory; see
 * table_buffers.h. */
struct ct_fetched_table {
	struct ct_table_head head;
	const uint32_t *records;
};

/*
 * A launch costs more as its parameters grow, so there is a kernel, ct_copy_N, for each of these
 * table sizes in bytes. All but the last hold a power of two of narrow records, as batches often
 * have. Those above 4096 need CUDA 12.1.
 */
#define CT_SMALL_TABLES(X) X(128) X(800) X(1568) X(3104)
#define CT_LARGE_TABLES(X) X(6176) X(12320) X(24608) X(32760)
#define CT_LARGEST_TABLE_BYTES 32760

#define CT_TABLE_WORDS(bytes) (((bytes) - sizeof(struct ct_table_head)) / sizeof(uint32_t))
