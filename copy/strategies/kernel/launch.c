/* SPDX-License-Identifier: Apache-2.0 */
/* `kernel`: a launch for each table. */
#include <stdlib.h>

#include "copy/driver/driver.h"
#include "copy/strategies/kernel/module.h"
#include "copy/strategies/kernel/pack.h"
#include "copy/strategies/strategy.h"

/* With whole pieces in flight, more blocks than this add nothing on any link to the host. */
#define LINK_BLOCKS 32U

/* About as many blocks as run at once. Beyond that, each thread takes several words. */
#define RESIDENT_BLOCKS 512U

/* Beyond this size, a launch that fetches the table costs less than parameters do. */
#define MOST_PARAMETER_BYTES 12320

/* A table up to this size is packed on the stack, of which a caller may have little. */
#define STACK_TABLE_BYTES 3104

/* Short copies put fewer bytes in flight, so they need more blocks to fill the link. */
static size_t link_blocks_for(const struct ct_packer *packer, const struct ct_target *target)
{
	size_t in_flight_bytes = packer->warp_bytes * packer->depth;

	if (target->link_blocks)
		return CT_MIN((size_t)target->link_blocks * CT_PIECE_BYTES / in_flight_bytes,
			      LINK_BLOCKS);
	return CT_MIN((size_t)LINK_BLOCKS * CT_PIECE_BYTES / in_flight_bytes, RESIDENT_BLOCKS);
}

static void size_grid(const struct ct_packer *packer, const struct ct_target *target,
		      CUlaunchConfig *config)
{
	size_t blocks = packer->blocks, layers = packer->layers;

	if (target->route != COPYTUNE_ROUTE_D2D) {
		size_t most = link_blocks_for(packer, target);

		blocks = CT_MIN(blocks, most);
		layers = CT_MIN(layers, most / blocks);
	} else if (blocks * layers > RESIDENT_BLOCKS) {
		blocks = (blocks - 1) / packer->depth + 1;
	}
	config->gridDimX = (unsigned)CT_MIN(blocks, CT_MOST_LAYER_BLOCKS);
	config->gridDimY = (unsigned)layers;
}

static CUresult launch(const struct ct_module *module, CUfunction function, void *parameter,
		       const struct ct_packer *packer, const struct ct_target *target)
{
	/* At the default priority the copy would wait for whole kernels; at this, for one block. */
	CUlaunchAttribute priority = { .id = CU_LAUNCH_ATTRIBUTE_PRIORITY,
				       .value.priority = module->priority };
	CUlaunchConfig config = {
		.gridDimZ = 1,
		.blockDimX = CT_COPY_THREADS,
		.blockDimY = 1,
		.blockDimZ = 1,
		.hStream = target->stream,
		.attrs = &priority,
		.numAttrs = 1,
	};

	size_grid(packer, target, &config);
	return ct_cuda.cuLaunchKernelEx(&config, function, &parameter, NULL);
}

/* Kept between calls: a fresh block would be out of the cache, and may have to be paged in. */
static _Atomic(void *) spare_table;

static void *take_table(void)
{
	void *table = atomic_exchange(&spare_table, NULL);

	return table ? table : malloc(CT_LARGEST_TABLE_BYTES);
}

static CUresult launch_in_parameters(const struct ct_module *module, struct ct_packer *packer,
				     const struct ct_target *target)
{
	bool has_rows = packer->batch->rows;
	const struct ct_kernels *kernels = has_rows ? &module->for_rows : &module->for_entries;
	bool is_short = (has_rows ? ct_rows_table_bytes : ct_entries_table_bytes)(packer) <=
			STACK_TABLE_BYTES;
	uint64_t on_stack[STACK_TABLE_BYTES / sizeof(uint64_t)];
	void *table = is_short ? on_stack : take_table();
	size_t smallest = 0;
	CUresult result;

	if (!table)
		return CUDA_ERROR_OUT_OF_MEMORY;
	(has_rows ? ct_pack_rows : ct_pack_entries)(
		packer, table,
		is_short ? STACK_TABLE_BYTES : kernels->by_size[kernels->count - 1].table_bytes);
	while (kernels->by_size[smallest].table_bytes < packer->filled_bytes)
		smallest++;
	result = launch(module, kernels->by_size[smallest].function, table, packer, target);
	if (!is_short)
		free(atomic_exchange(&spare_table, table));
	return result;
}

/* The kernel fetches its own table: a copy engine could be busy with another stream's transfer. */
static CUresult launch_fetched(const struct ct_module *module, struct ct_packer *packer,
			       const struct ct_table_buffer *buffer, const struct ct_target *target)
{
	struct ct_fetched_table fetched = { .columns = buffer->on_device };
	size_t column_bytes;
	struct ct_batch fetch = { .dsts = &buffer->on_device,
				  .srcs = (const void *[]){ buffer->on_host },
				  .sizes = &column_bytes,
				  .count = 1 };
	struct ct_target from_host = *target;
	struct ct_packer fetcher;
	CUresult result;

	ct_pack_entries_past_cache(packer, &fetched.head, buffer->on_host, CT_TABLE_BUFFER_BYTES);
	column_bytes = packer->filled_bytes - sizeof(fetched.head);
	from_host.route = COPYTUNE_ROUTE_H2D;
	from_host.link_blocks = 0;
	ct_batch_scan(&fetch);
	fetcher = ct_packer_for(&fetch, false);
	result = launch_in_parameters(module, &fetcher, &from_host);
	return result ? result : launch(module, module->fetched_kernel, &fetched, packer, target);
}

/*
 * Under capture no table buffer is used, since a graph would read it at each replay, long after it
 * has been reused. And a graph can be updated only by a graph with as many launches.
 */
static CUresult run(const struct ct_batch *batch, const struct ct_target *target)
{
	struct ct_packer packer = ct_packer_for(batch, target->is_captured);
	struct ct_module *module;
	CUresult result = ct_module_get(target->context, false, &module);

	while (result == CUDA_SUCCESS && !ct_packer_is_done(&packer)) {
		bool is_long = !target->is_captured && !batch->rows &&
			       ct_entries_table_bytes(&packer) > MOST_PARAMETER_BYTES;
		struct ct_table_buffer *buffer =
			is_long ? ct_table_buffer_take(module->buffers) : NULL;

		if (buffer) {
			result = launch_fetched(module, &packer, buffer, target);
			ct_table_buffer_release(buffer, target->stream);
		} else {
			result = launch_in_parameters(module, &packer, target);
		}
	}
	return result;
}

/* Loading waits for every running kernel. */
static CUresult prepare(const struct ct_context *context, bool may_wait)
{
	struct ct_module *module;

	return ct_module_get(context, may_wait, &module);
}

const struct ct_strategy_ops ct_kernel_ops = { .prepare = prepare, .run = run };
