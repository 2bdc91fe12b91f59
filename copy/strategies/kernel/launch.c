/* `kernel`: a launch for each table. */
#include <stdlib.h>

#include "copy/driver/driver.h"
#include "copy/strategies/kernel/module.h"
#include "copy/strategies/kernel/pack.h"
#include "copy/strategies/strategy.h"

#define BLOCK_PIECES (CT_COPY_THREADS / 32)

/* More blocks than this add nothing on any link to the host. */
#define LINK_BLOCKS 32U

/* Beyond this many entries, a launch that fetches the table costs less than parameters do. */
#define MOST_IN_PARAMETERS 1024

/* A table up to this size is packed on the stack, of which a caller may have little. */
#define STACK_TABLE_BYTES 3104

static unsigned blocks_for(const struct ct_batch *batch, unsigned pieces,
			   const struct ct_target *target)
{
	unsigned blocks = (pieces + BLOCK_PIECES - 1) / BLOCK_PIECES;
	size_t piece_bytes, wanted;

	if (target->route == COPYTUNE_ROUTE_D2D)
		return blocks;
	if (!target->link_blocks)
		return CT_MIN(blocks, LINK_BLOCKS);
	/* Short copies fill less of each piece, so more blocks keep as many bytes in flight. */
	piece_bytes = CT_MAX(CT_MIN(batch->total_bytes / batch->count, CT_PIECE_BYTES), 1);
	wanted = (size_t)target->link_blocks * CT_PIECE_BYTES / piece_bytes;
	return CT_MIN(blocks, (unsigned)CT_MIN(wanted, LINK_BLOCKS));
}

static CUresult launch(CUfunction function, struct ct_table_head *parameter,
		       const struct ct_batch *batch, const struct ct_target *target)
{
	/* At the default priority the copy would wait for whole kernels; at this, for one block. */
	CUlaunchAttribute priority = { .id = CU_LAUNCH_ATTRIBUTE_PRIORITY,
				       .value.priority = target->module->priority };
	const CUlaunchConfig config = {
		.gridDimX = blocks_for(batch, parameter->pieces, target),
		.gridDimY = 1,
		.gridDimZ = 1,
		.blockDimX = CT_COPY_THREADS,
		.blockDimY = 1,
		.blockDimZ = 1,
		.hStream = target->stream,
		.attrs = &priority,
		.numAttrs = 1,
	};

	return ct_cuda.cuLaunchKernelEx(&config, function, (void *[]){ parameter }, NULL);
}

/* Kept between calls: a fresh block would be out of the cache, and may have to be paged in. */
static _Atomic(struct ct_table *) spare_table;

static struct ct_table *take_table(void)
{
	struct ct_table *table = atomic_exchange(&spare_table, NULL);

	return table ? table : malloc(CT_LARGEST_TABLE_BYTES);
}

static CUresult launch_in_parameters(const struct ct_batch *batch, struct ct_cursor *cursor,
				     const struct ct_target *target)
{
	const struct ct_module *module = target->module;
	bool is_short = (batch->count - cursor->index) * ct_record_words(batch) <=
			CT_TABLE_WORDS(STACK_TABLE_BYTES);
	size_t capacity_bytes = is_short ? STACK_TABLE_BYTES
					 : module->kernels[module->kernel_count - 1].table_bytes;
	uint64_t on_stack[STACK_TABLE_BYTES / sizeof(uint64_t)];
	struct ct_table *table = is_short ? (void *)on_stack : take_table();
	size_t filled_bytes, smallest = 0;
	CUresult result;

	if (!table)
		return CUDA_ERROR_OUT_OF_MEMORY;
	filled_bytes = ct_pack_table(batch, cursor, table, capacity_bytes);
	while (module->kernels[smallest].table_bytes < filled_bytes)
		smallest++;
	result = launch(module->kernels[smallest].function, &table->head, batch, target);
	if (!is_short)
		free(atomic_exchange(&spare_table, table));
	return result;
}

/* The kernel fetches its own table: a copy engine could be busy with another stream's transfer. */
static CUresult launch_fetched(const struct ct_batch *batch, struct ct_cursor *cursor,
			       const struct ct_table_buffer *buffer, const struct ct_target *target)
{
	size_t filled_bytes = ct_pack_table(batch, cursor, buffer->on_host, CT_TABLE_BUFFER_BYTES);
	struct ct_fetched_table fetched = {
		.head = *(struct ct_table_head *)buffer->on_host,
		.records = (const uint32_t *)((struct ct_table_head *)buffer->on_device + 1),
	};
	struct ct_batch fetch = { .dsts = &buffer->on_device,
				  .srcs = (const void *[]){ buffer->on_host },
				  .sizes = &filled_bytes,
				  .count = 1 };
	struct ct_target from_host = *target;
	CUresult result;

	from_host.route = COPYTUNE_ROUTE_H2D;
	from_host.link_blocks = 0;
	ct_batch_scan(&fetch);
	result = launch_in_parameters(&fetch, &(struct ct_cursor){ 0 }, &from_host);
	return result ? result
		      : launch(target->module->fetched_kernel, &fetched.head, batch, target);
}

/*
 * A graph would read a table's buffer at each replay, long after it has been used again. It can be
 * updated only by a graph of as many launches, so wherever the copies lie, the records are wide.
 */
static CUresult run_captured(struct ct_batch batch, const struct ct_target *target)
{
	struct ct_cursor cursor = { 0 };
	CUresult result = CUDA_SUCCESS;

	batch.src_span.high = UINTPTR_MAX;
	while (result == CUDA_SUCCESS && cursor.index < batch.count)
		result = launch_in_parameters(&batch, &cursor, target);
	return result;
}

static CUresult run(const struct ct_batch *batch, const struct ct_target *target)
{
	struct ct_cursor cursor = { 0 };
	CUresult result = CUDA_SUCCESS;

	if (target->is_captured)
		return run_captured(*batch, target);
	while (result == CUDA_SUCCESS && cursor.index < batch->count) {
		bool is_long = batch->count - cursor.index > MOST_IN_PARAMETERS;
		struct ct_table_buffer *buffer =
			is_long ? ct_table_buffer_take(target->module->buffers) : NULL;

		if (buffer) {
			result = launch_fetched(batch, &cursor, buffer, target);
			ct_table_buffer_release(buffer, target->stream);
		} else {
			result = launch_in_parameters(batch, &cursor, target);
		}
	}
	return result;
}

/* Loading waits for every running kernel. */
static CUresult prepare(struct ct_target *target, bool may_wait)
{
	return ct_module_get(target->context, may_wait, &target->module);
}

const struct ct_strategy_calls ct_kernel_calls = { .prepare = prepare, .run = run };
