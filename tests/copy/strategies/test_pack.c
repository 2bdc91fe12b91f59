/* SPDX-License-Identifier: Apache-2.0 */
/* The copy kernel's tables, read back entry by entry. The addresses are never dereferenced. */
#include "base/macros.h"
#include "copy/strategies/kernel/pack.h"
#include "tests/standin/table_reader.h"
#include "tests/support.h"

#define MOST_ENTRIES 6000
#define BASE ((uintptr_t)0x7f0000000000)
#define UNTOUCHED 0xa5

#define CAPACITY(bytes) bytes,
static const size_t capacities[] = { CT_SMALL_TABLES(CAPACITY) CT_LARGE_TABLES(CAPACITY) };

static void *dsts[MOST_ENTRIES];
static const void *srcs[MOST_ENTRIES];
static size_t sizes[MOST_ENTRIES];
static union {
	struct ct_table_head head;
	unsigned char bytes[CT_LARGEST_TABLE_BYTES];
} table;

static uint64_t draw_below(uint64_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 16) % limit;
}

static void set_entry(size_t index, uintptr_t dst, uintptr_t src, size_t bytes)
{
	memcpy(&dsts[index], &dst, sizeof(dst));
	memcpy(&srcs[index], &src, sizeof(src));
	sizes[index] = bytes;
}

struct cursor {
	size_t index, offset_bytes;
};

static void skip_finished(struct cursor *due, size_t count)
{
	while (due->index < count && due->offset_bytes == sizes[due->index])
		*due = (struct cursor){ due->index + 1, 0 };
}

/* The table must go on from `due`, in order, with nothing left out and nothing added. */
static void check_table(size_t filled_bytes, struct cursor *due, size_t count)
{
	struct table_reader reader;
	struct table_entry entry;

	assert_true(table_open(&reader, &table.head, &table.head + 1,
			       filled_bytes - sizeof(table.head)));
	while (table_next(&reader, &entry)) {
		skip_finished(due, count);
		assert_true(due->index < count);
		assert_int_equal(entry.dst, (uintptr_t)dsts[due->index] + due->offset_bytes);
		assert_int_equal(entry.src, (uintptr_t)srcs[due->index] + due->offset_bytes);
		assert_in_range(entry.bytes, 1, sizes[due->index] - due->offset_bytes);
		due->offset_bytes += entry.bytes;
	}
	assert_int_equal(reader.pieces, table.head.pieces);
}

/* Packs the first `count` entries, checks every table, and returns how many there were. */
static size_t pack(size_t count, size_t capacity_bytes)
{
	struct ct_batch batch = { .dsts = dsts, .srcs = srcs, .sizes = sizes, .count = count };
	struct cursor due = { 0 };
	struct ct_packer packer;
	size_t tables = 0;

	assert_true(ct_batch_scan(&batch));
	memset(&table, UNTOUCHED, sizeof(table));
	for (packer = ct_packer_for(&batch, false); !ct_packer_is_done(&packer); tables++) {
		if (draw_below(2))
			ct_pack_entries(&packer, &table, capacity_bytes);
		else
			ct_pack_entries_past_cache(&packer, &table.head,
						   (uint32_t *)(&table.head + 1), capacity_bytes);
		assert_true(packer.filled_bytes <= capacity_bytes);
		check_table(packer.filled_bytes, &due, count);
	}
	skip_finished(&due, count);
	assert_int_equal(due.index, count);
	if (capacity_bytes < sizeof(table))
		assert_int_equal(table.bytes[capacity_bytes], UNTOUCHED);
	return tables;
}

TEST(random_batches_are_covered_exactly)
{
	for (int round = 0; round < 400; round++) {
		size_t count = 1 + draw_below(round % 8 ? 40 : MOST_ENTRIES);
		uint64_t spread = (uint64_t)1 << (20 + draw_below(24));
		uint64_t size_bits = 1 + draw_below(34);

		for (size_t i = 0; i < count; i++)
			set_entry(i, BASE + draw_below(spread), BASE / 2 + draw_below(spread),
				  i && round % 3 == 0
					  ? sizes[0]
					  : 1 + draw_below((uint64_t)2 << draw_below(size_bits)));
		pack(count, capacities[draw_below(CT_LENGTH(capacities))]);
	}
}

TEST(a_table_is_filled_before_the_next_is_begun)
{
	for (size_t i = 0; i < MOST_ENTRIES; i++)
		set_entry(i, BASE + 16 * i, BASE / 2 + 16 * i, 1);
	for (size_t i = 0; i < CT_LENGTH(capacities); i++) {
		size_t room = CT_TABLE_WORDS(capacities[i]) / CT_NARROW_COLUMNS;

		assert_int_equal(pack(room, capacities[i]), 1);
		assert_int_equal(pack(room + 1, capacities[i]), 2);
	}
}

TEST(sizes_and_distances_around_32_bits)
{
	static const size_t edges[] = { 2 * CT_GIB - CT_PIECE_BYTES, 2 * CT_GIB, 4 * CT_GIB,
					9 * CT_GIB };

	for (size_t i = 0; i < CT_LENGTH(edges); i++) {
		for (size_t edge = edges[i] - 2; edge <= edges[i] + 2; edge++) {
			set_entry(0, BASE + 1, BASE / 2 + 3, edge);
			set_entry(1, BASE, BASE / 2, 1);
			pack(1, 128);
			pack(2, 128);
			set_entry(0, BASE + edge, BASE / 2 + 1, 1);
			assert_int_equal(pack(2, 128), 1);
			set_entry(0, BASE + 1, BASE / 2 + edge, 1);
			assert_int_equal(pack(2, 128), 1);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_batches_are_covered_exactly),
		cmocka_unit_test(a_table_is_filled_before_the_next_is_begun),
		cmocka_unit_test(sizes_and_distances_around_32_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
