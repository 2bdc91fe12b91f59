/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The tables that tell the copy kernel what to do. Unless one is long, it travels in the launch
 * parameters, so it needs no allocation or synchronisation, and a graph keeps its own copy. Shared
 * by host and device.
 */
#pragma once

#include <stdint.h>

#define CT_PIECE_BYTES 2048U
#define CT_COPY_THREADS 256U
#define CT_COPY_WARPS (CT_COPY_THREADS / 32)

/* Leaves 64 registers a thread; with fewer the kernel spills and slows. */
#define CT_BLOCKS_PER_SM 4U

/*
 * A table of entries. They are numbered as if laid end to end, each from a position that is a
 * multiple of CT_PIECE_BYTES, and a warp copies one such piece at a time.
 *
 * Columns of `count` words follow the head: the offsets of the sources and of the destinations; in
 * a wide table their high halves; and unless all have one size, the position where each ends.
 * Together with the previous entry's end, that gives both its start and its size.
 */
struct ct_table_head {
	uint64_t src_base, dst_base; /* added to each entry's offsets */
	uint32_t count;
	uint32_t pieces;
	uint32_t each_bytes; /* or 0 if sizes differ */
	uint32_t is_wide;
};

enum {
	CT_SRC_COLUMN,
	CT_DST_COLUMN,
	CT_NARROW_COLUMNS,
	CT_SRC_HIGH_COLUMN = CT_NARROW_COLUMNS,
	CT_DST_HIGH_COLUMN,
	CT_WIDE_COLUMNS,
};

#define CT_END_COLUMN(is_wide) ((is_wide) ? CT_WIDE_COLUMNS : CT_NARROW_COLUMNS)

/* The parameter of ct_copy_fetched, for a table in device memory; see table_buffers.h. */
struct ct_fetched_table {
	struct ct_table_head head;
	const uint32_t *columns;
};

/*
 * A launch costs more as its parameters grow, so there is a kernel, ct_copy_N, for each of these
 * table sizes in bytes. All but the last hold a power of two of narrow entries, as batches often
 * have. Those above 4096 need CUDA 12.1.
 */
#define CT_SMALL_TABLES(X) X(128) X(800) X(1568) X(3104)
#define CT_LARGE_TABLES(X) X(8224) X(12320) X(24608) X(32760)
#define CT_LARGEST_TABLE_BYTES 32760

#define CT_TABLE_WORDS(bytes) (((bytes) - sizeof(struct ct_table_head)) / sizeof(uint32_t))

/*
 * A table of rows, for the kernels ct_rows_N. The head is followed by each layer's two addresses,
 * and then by the indices of the sides that list theirs.
 *
 * The grid's second dimension runs over the layers. Within one, each thread takes every so many
 * words, or with no `word_bytes`, each warp every so many pieces of rows.
 */
#define CT_WORDS_IN_FLIGHT 4U /* for each thread, where it has several */
#define CT_MOST_TABLE_ROWS (1U << 30)
#define CT_MOST_LAYER_BLOCKS (1U << 20)

struct ct_rows_side {
	uint64_t stride_bytes;
	uint64_t indices;     /* their address on the device, or 0 */
	uint32_t listed_at;   /* else their offset in the table, as 32-bit words; or 0 for none */
	uint32_t index_limit; /* an index from here up is skipped */
};

struct ct_rows_head {
	struct ct_rows_side src, dst;
	uint64_t out_of_range; /* the address of a word that is then set to 1, or 0 */
	uint64_t row_bytes;
	uint32_t rows, layers;
	uint32_t index_bytes; /* on the device */
	uint32_t word_bytes;  /* to which everything is aligned */
};

struct ct_rows_layer {
	uint64_t src, dst;
};

#define CT_SMALL_ROW_TABLES(X) X(128) X(800) X(3104)
#define CT_LARGE_ROW_TABLES(X) X(12320)
