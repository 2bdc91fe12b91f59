/* SPDX-License-Identifier: Apache-2.0 */
/* Packing a batch into the copy kernel's tables. No driver calls. */
#pragma once

#include "copy/batch/batch.h"
#include "copy/strategies/kernel/table.h"

/* Cuts a scanned batch into tables. */
struct ct_packer {
	const struct ct_batch *batch;
	bool is_wide, is_even; /* see struct ct_table_head */

	/* How far the tables so far have come. */
	size_t entry;
	size_t within; /* the bytes of an entry too long for one table, or the rows of a layer */

	/* Of the last table. */
	size_t filled_bytes;
	unsigned layers;
	size_t blocks; /* for each layer, that give each warp one piece or each thread one word */
	size_t warp_bytes; /* that a warp then has in flight, on average */
	unsigned depth;    /* how many times `warp_bytes` a warp can have in flight */
};

/* With `by_count_alone`, the number of tables depends on no address or size, only on the count. */
struct ct_packer ct_packer_for(const struct ct_batch *batch, bool by_count_alone);

static inline bool ct_packer_is_done(const struct ct_packer *packer)
{
	return packer->entry == ct_batch_entries(packer->batch);
}

/* The size of a table that would hold all that is left. */
size_t ct_entries_table_bytes(const struct ct_packer *packer);
size_t ct_rows_table_bytes(const struct ct_packer *packer);

/* Each fills at most `capacity_bytes` with what comes next. */
void ct_pack_entries(struct ct_packer *packer, void *table, size_t capacity_bytes);
void ct_pack_rows(struct ct_packer *packer, void *table, size_t capacity_bytes);

/* For a table that the GPU will fetch. Its head is left in `head`. */
void ct_pack_entries_past_cache(struct ct_packer *packer, struct ct_table_head *head,
				uint32_t *columns, size_t capacity_bytes);
