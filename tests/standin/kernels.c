/* SPDX-License-Identifier: Apache-2.0 */
/* The kernels of probe/measure/kernels.h and copy/strategies/kernel/table.h, done on the CPU. False
 * is a fault. */
#include <string.h>

#include "tests/standin/standin.h"
#include "tests/standin/table_reader.h"

static void *view(const struct launch *launch, const void *address, size_t bytes)
{
	return kernel_view(launch->stream->context, (uintptr_t)address, bytes, true);
}

static void charge_pass_over(const struct launch *launch, uint64_t words)
{
	charge_launch(launch->stream,
		      (struct work){ .kind = SM_WORK, .duration_ns = 2000 + words / 256 });
}

static bool fill(const struct launch *launch)
{
	const struct ct_fill_arguments *it = launch->argument;
	uint64_t *words = view(launch, it->words, it->count * sizeof(*words));

	if (!words)
		return false;
	only_into_zeros = true;
	if (!it->with_pattern)
		memset(words, 0, it->count * sizeof(*words));
	for (uint64_t i = 0; it->with_pattern && i < it->count; i++)
		words[i] = ct_pattern_word(i);
	charge_pass_over(launch, it->count);
	return true;
}

static bool check(const struct launch *launch)
{
	static const uint64_t zeros[512];
	const struct ct_check_arguments *it = launch->argument;
	const uint64_t *words = view(launch, it->words, it->count * sizeof(*words));
	struct ct_mailbox *mailbox = view(launch, it->mailbox, sizeof(*mailbox));
	struct ct_tally tally = { 0 };

	if (!words || !mailbox || !view(launch, it->scratch, sizeof(*it->scratch)))
		return false;
	/* Most of a destination is still zero, which memcmp() sees sooner than a loop. */
	for (uint64_t first = 0; first < it->count; first += CT_LENGTH(zeros)) {
		uint64_t count = CT_MIN(CT_LENGTH(zeros), it->count - first);

		if (memcmp(words + first, zeros, count * sizeof(*words)) == 0)
			continue;
		for (uint64_t i = first; i < first + count; i++)
			ct_tally_word(&tally, words[i], it->first + i);
	}
	mailbox->tally = tally;
	charge_pass_over(launch, it->count);
	return true;
}

static bool gate(const struct launch *launch)
{
	const struct ct_gate_arguments *it = launch->argument;
	struct ct_mailbox *mailbox = view(launch, it->mailbox, sizeof(*mailbox));

	if (!mailbox)
		return false;
	charge_launch(
		launch->stream,
		(struct work){ .kind = GATE, .duration_ns = it->limit_ns, .mailbox = mailbox });
	return true;
}

static bool load(const struct launch *launch)
{
	const struct ct_load_arguments *it = launch->argument;
	struct ct_mailbox *mailbox = view(launch, it->mailbox, sizeof(*mailbox));
	unsigned at_once = SM_COUNT * (THREADS_PER_SM / launch->config->blockDimX);
	unsigned waves = (launch->config->gridDimX + at_once - 1) / at_once;

	if (!mailbox || !view(launch, it->scratch, sizeof(*it->scratch)) || !it->block_ns)
		return false;
	charge_launch(launch->stream, (struct work){ .kind = LOAD,
						     .duration_ns = waves * it->block_ns,
						     .block_ns = it->block_ns,
						     .mailbox = mailbox });
	return true;
}

/* The last entry that this thread's kernels copied. Before ct_copy_fetched, that is its table. */
static _Thread_local struct table_entry last_entry;

static void finish_copy(const struct launch *launch, struct traffic *traffic, const void *last_dst,
			const void *last_src)
{
	unsigned blocks = launch->config->gridDimX * launch->config->gridDimY;

	traffic->dst = kind_of(last_dst);
	traffic->src = kind_of(last_src);
	log_call("grid blocks=%u", blocks);
	note_copy(launch->stream, "kernel", traffic);
	charge_copy_kernel(launch->stream, traffic, launch->argument_bytes, launch->urgent, blocks);
}

static bool copy_table(const struct launch *launch, const struct ct_table_head *head,
		       const void *columns, size_t column_bytes)
{
	CUcontext context = launch->stream->context;
	struct traffic traffic = { .count = head->count };
	struct table_reader reader;
	struct table_entry entry;
	void *dst = NULL, *src = NULL;

	if (!table_open(&reader, head, columns, column_bytes))
		return false;
	while (table_next(&reader, &entry)) {
		dst = kernel_view(context, entry.dst, entry.bytes, true);
		src = kernel_view(context, entry.src, entry.bytes, false);
		if (!dst || !src || !entry.bytes)
			return false;
		move_bytes(launch->stream, columns == head + 1 ? "kernel" : "fetched", dst, src,
			   entry.bytes);
		traffic.bytes += entry.bytes;
		last_entry = entry;
	}
	finish_copy(launch, &traffic, dst, src);
	return reader.pieces == head->pieces;
}

static bool copy(const struct launch *launch)
{
	const struct ct_table_head *head = launch->argument;

	return copy_table(launch, head, head + 1, launch->argument_bytes - sizeof(*head));
}

/* The table is read where it was fetched from, since under the probe bytes may not have moved. */
static bool copy_fetched(const struct launch *launch)
{
	const struct ct_fetched_table *it = launch->argument;
	const void *columns =
		kernel_view(launch->stream->context, last_entry.src, last_entry.bytes, false);

	return columns && (uintptr_t)it->columns == last_entry.dst &&
	       copy_table(launch, &it->head, columns, last_entry.bytes);
}

/* Gives the row's offset in its layer, or UINT64_MAX if it is to be skipped. */
static bool find_row(const struct launch *launch, const struct ct_rows_side *side, uint64_t row,
		     uint64_t *offset)
{
	const struct ct_rows_head *head = launch->argument;
	uint64_t index = side->listed_at ? ((const uint32_t *)head)[side->listed_at + row] : row;

	if (side->indices) {
		const void *at = kernel_view(launch->stream->context,
					     side->indices + row * head->index_bytes,
					     head->index_bytes, false);

		if (!at)
			return false;
		index = (uint64_t)(head->index_bytes == 4 ? *(const int32_t *)at
							  : *(const int64_t *)at);
	}
	*offset = side->indices && index >= side->index_limit ? UINT64_MAX
							      : index * side->stride_bytes;
	return true;
}

static bool note_skipped(const struct launch *launch, uint64_t address)
{
	static uint32_t one = 1;
	void *flag = kernel_view(launch->stream->context, address, sizeof(one), true);

	if (flag)
		move_bytes(launch->stream, "flag", flag, &one, sizeof(one));
	return flag || !address;
}

/* Unlike the real one, it reads the device's indices when it is launched or captured. */
static bool copy_rows(const struct launch *launch)
{
	const struct ct_rows_head *head = launch->argument;
	const struct ct_rows_layer *layers = (const void *)(head + 1);
	struct traffic traffic = { .count = 1 };
	void *dst = NULL, *src = NULL;

	if (!rows_are_well_formed(head, launch->argument_bytes))
		return false;
	for (uint64_t i = 0; i < (uint64_t)head->layers * head->rows; i++) {
		const struct ct_rows_layer *layer = &layers[i / head->rows];
		uint64_t dst_offset, src_offset;

		if (!find_row(launch, &head->dst, i % head->rows, &dst_offset) ||
		    !find_row(launch, &head->src, i % head->rows, &src_offset))
			return false;
		if (dst_offset == UINT64_MAX || src_offset == UINT64_MAX) {
			if (!note_skipped(launch, head->out_of_range))
				return false;
			continue;
		}
		dst = kernel_view(launch->stream->context, layer->dst + dst_offset, head->row_bytes,
				  true);
		src = kernel_view(launch->stream->context, layer->src + src_offset, head->row_bytes,
				  false);
		if (!dst || !src)
			return false;
		move_bytes(launch->stream, "kernel", dst, src, head->row_bytes);
		traffic.bytes += head->row_bytes;
	}
	finish_copy(launch, &traffic, dst, src);
	return true;
}

#define COPY_KERNEL(bytes) { "ct_copy_" #bytes, bytes, copy },
#define ROWS_KERNEL(bytes) { "ct_rows_" #bytes, bytes, copy_rows },

static const struct kernel kernels[] = {
	{ "ct_fill", sizeof(struct ct_fill_arguments), fill },
	{ "ct_check", sizeof(struct ct_check_arguments), check },
	{ "ct_gate", sizeof(struct ct_gate_arguments), gate },
	{ "ct_load", sizeof(struct ct_load_arguments), load },
	{ "ct_copy_fetched", sizeof(struct ct_fetched_table), copy_fetched },
	CT_SMALL_TABLES(COPY_KERNEL) CT_LARGE_TABLES(COPY_KERNEL) CT_SMALL_ROW_TABLES(ROWS_KERNEL)
		CT_LARGE_ROW_TABLES(ROWS_KERNEL)
};

const struct kernel *find_kernel(const char *name)
{
	for (size_t i = 0; i < CT_LENGTH(kernels); i++)
		if (strcmp(kernels[i].name, name) == 0)
			return &kernels[i];
	return NULL;
}
