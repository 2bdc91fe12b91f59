/* The kernel strategy: a launch for each table. */
#include "copy/driver.h"
#include "copy/plan.h"
#include "copy/strategy.h"
#include "policy/words.h"

#define BLOCK_PIECES (CT_COPY_THREADS / 32)

/* Enough blocks to keep a link to the host full; more would only take SMs from compute. */
#define LINK_BLOCKS 32U

static CUresult launch(struct ct_table *table, size_t filled_bytes, const struct ct_target *target)
{
	const struct ct_module *module = target->module;
	unsigned blocks = (table->head.pieces + BLOCK_PIECES - 1) / BLOCK_PIECES;
	/* At the default priority the copy would wait for whole kernels; at this, for one block. */
	CUlaunchAttribute priority = { .id = CU_LAUNCH_ATTRIBUTE_PRIORITY,
				       .value.priority = module->priority };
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
	size_t smallest = 0;

	while (module->kernels[smallest].table_bytes < filled_bytes)
		smallest++;
	return ct_cuda.cuLaunchKernelEx(&config, module->kernels[smallest].function,
					(void *[]){ table }, NULL);
}

CUresult ct_launch_copy(const struct ct_batch *batch, const struct ct_target *target)
{
	size_t capacity_bytes =
		target->module->kernels[target->module->kernel_count - 1].table_bytes;
	struct ct_cursor cursor = { 0 };
	struct ct_table table;
	CUresult result = CUDA_SUCCESS;
	size_t filled_bytes;

	while (result == CUDA_SUCCESS &&
	       (filled_bytes = ct_plan_table(batch, &cursor, &table, capacity_bytes)) != 0)
		result = launch(&table, filled_bytes, target);
	return result;
}
