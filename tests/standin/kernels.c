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
	const struct ct_check_arguments *it = launch->argument;
	const uint64_t *words = view(launch, it->words, it->count * sizeof(*words));
	struct ct_mailbox *mailbox = view(launch, it->mailbox, sizeof(*mailbox));
	struct ct_tally tally = { 0 };

	if (!words || !mailbox || !view(launch, it->scratch, sizeof(*it->scratch)))
		return false;
	for (uint64_t i = 0; i < it->count; i++)
		if (words[i])
			ct_tally_word(&tally, words[i], it->first + i);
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

static bool copy_table(const struct launch *launch, const struct ct_table_head *head,
		       size_t table_bytes)
{
	CUcontext context = launch->stream->context;
	struct traffic traffic = { .count = head->count };
	struct table_reader reader;
	struct table_entry entry;
	void *dst = NULL, *src = NULL;

	if (!table_open(&reader, head, table_bytes))
		return false;
	while (table_next(&reader, &entry)) {
		dst = kernel_view(context, entry.dst, entry.bytes, true);
		src = kernel_view(context, entry.src, entry.bytes, false);
		if (!dst || !src || !entry.bytes)
			return false;
		move_bytes(launch->stream, head == launch->argument ? "kernel" : "fetched", dst,
			   src, entry.bytes);
		traffic.bytes += entry.bytes;
		last_entry = entry;
	}
	traffic.dst = kind_of(dst);
	traffic.src = kind_of(src);
	log_call("grid blocks=%u", launch->config->gridDimX);
	note_copy(launch->stream, "kernel", &traffic);
	charge_copy_kernel(launch->stream, &traffic, launch->argument_bytes, launch->urgent,
			   launch->config->gridDimX);
	return reader.pieces == head->pieces;
}

static bool copy(const struct launch *launch)
{
	return copy_table(launch, launch->argument, launch->argument_bytes);
}

/* The table is read where it was fetched from, since under the probe bytes may not have moved. */
static bool copy_fetched(const struct launch *launch)
{
	const struct ct_fetched_table *it = launch->argument;
	const struct ct_table_head *head =
		kernel_view(launch->stream->context, last_entry.src, last_entry.bytes, false);

	return head && (uintptr_t)it->records == last_entry.dst + sizeof(*head) &&
	       memcmp(head, &it->head, sizeof(*head)) == 0 &&
	       copy_table(launch, head, last_entry.bytes);
}

#define COPY_KERNEL(bytes) { "ct_copy_" #bytes, bytes, copy },

static const struct kernel kernels[] = {
	{ "ct_fill", sizeof(struct ct_fill_arguments), fill },
	{ "ct_check", sizeof(struct ct_check_arguments), check },
	{ "ct_gate", sizeof(struct ct_gate_arguments), gate },
	{ "ct_load", sizeof(struct ct_load_arguments), load },
	{ "ct_copy_fetched", sizeof(struct ct_fetched_table), copy_fetched },
	CT_SMALL_TABLES(COPY_KERNEL) CT_LARGE_TABLES(COPY_KERNEL)
};

const struct kernel *find_kernel(const char *name)
{
	for (size_t i = 0; i < CT_LENGTH(kernels); i++)
		if (strcmp(kernels[i].name, name) == 0)
			return &kernels[i];
	return NULL;
}
