/* `kernel`: a launch for each table. */
#include "copy/driver/driver.h"
#include "copy/strategies/kernel/module.h"
#include "copy/strategies/kernel/pack.h"
#include "copy/strategies/strategy.h"

#define BLOCK_PIECES (CT_COPY_THREADS / 32)

/* Enough blocks to keep a link to the host full; more would only take SMs from compute. */
#define LINK_BLOCKS 32U

/* Beyond this many entries, a launch that fetches the table costs less than parameters do. */
#define MOST_IN_PARAMETERS 1024

static CUresult launch(CUfunction function, struct ct_table_head *parameter,
		       const struct ct_target *target)
{
	unsigned blocks = (parameter->pieces + BLOCK_PIECES - 1) / BLOCK_PIECES;
	/* At the default priority the copy would wait for whole kernels; at this, for one block. */
	CUlaunchAttribute priority = { .id = CU_LAUNCH_ATTRIBUTE_PRIORITY,
				       .value.priority = target->module->priority };
	const CUlaunchConfig config = {
		.gridDimX =
			target->route == COPYTUNE_ROUTE_D2D ? blocks : CT_MIN(blocks, LINK_BLOCKS),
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

static CUresult launch_in_parameters(const struct ct_batch *batch, struct ct_cursor *cursor,
				     const struct ct_target *target)
{
	struct ct_module *module = target->module;
	struct ct_table table;
	size_t filled_bytes = ct_pack_table(batch, cursor, &table,
					    module->kernels[module->kernel_count - 1].table_bytes);
	size_t smallest = 0;

	while (module->kernels[smallest].table_bytes < filled_bytes)
		smallest++;
	return launch(module->kernels[smallest].function, &table.head, target);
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
	ct_batch_scan(&fetch);
	result = launch_in_parameters(&fetch, &(struct ct_cursor){ 0 }, &from_host);
	return result ? result : launch(target->module->fetched_kernel, &fetched.head, target);
}

static CUresult run(const struct ct_batch *batch, const struct ct_target *target)
{
	struct ct_cursor cursor = { 0 };
	CUresult result = CUDA_SUCCESS;

	while (result == CUDA_SUCCESS && cursor.index < batch->count) {
		bool is_long = batch->count - cursor.index > MOST_IN_PARAMETERS;
		struct ct_table_buffer *buffer =
			is_long ? ct_table_buffer_take(target->module->buffers, target->stream)
				: NULL;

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
