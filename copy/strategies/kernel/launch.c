/* The kernel strategy: a launch for each table. */
#include "copy/driver/driver.h"
#include "copy/strategies/kernel/pack.h"
#include "copy/strategies/strategy.h"
#include "policy/vocabulary.h"

#define BLOCK_PIECES (CT_COPY_THREADS / 32)

/* Enough blocks to keep a link to the host full; more would only take SMs from compute. */
#define LINK_BLOCKS 32U

/* Beyond this many entries, a launch that fetches the table costs less than parameters do. */
#define MOST_UNSTAGED 1024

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
	const struct ct_module *module = target->module;
	struct ct_table table;
	size_t filled_bytes = ct_plan_table(batch, cursor, &table,
					    module->kernels[module->kernel_count - 1].table_bytes);
	size_t smallest = 0;

	while (module->kernels[smallest].table_bytes < filled_bytes)
		smallest++;
	return filled_bytes ? launch(module->kernels[smallest].function, &table.head, target)
			    : CUDA_SUCCESS;
}

/* The kernel fetches its own table: a copy engine could be busy with another stream's transfer. */
static CUresult launch_staged(const struct ct_batch *batch, struct ct_cursor *cursor,
			      const struct ct_stage *stage, const struct ct_target *target)
{
	size_t filled_bytes = ct_plan_table(batch, cursor, stage->on_host, CT_STAGE_BYTES);
	struct ct_staged_table staged = {
		.head = *(struct ct_table_head *)stage->on_host,
		.records = (const uint32_t *)((struct ct_table_head *)stage->on_device + 1),
	};
	struct ct_batch fetch = { .dsts = &stage->on_device,
				  .srcs = (const void *[]){ stage->on_host },
				  .sizes = &filled_bytes,
				  .count = 1 };
	const struct ct_target from_host = { target->stream, COPYTUNE_ROUTE_H2D, target->module };
	CUresult result;

	if (filled_bytes == 0)
		return CUDA_SUCCESS;
	ct_batch_survey(&fetch);
	result = launch_in_parameters(&fetch, &(struct ct_cursor){ 0 }, &from_host);
	return result ? result : launch(target->module->staged_kernel, &staged.head, target);
}

CUresult ct_launch_copy(const struct ct_batch *batch, const struct ct_target *target)
{
	struct ct_cursor cursor = { 0 };
	CUresult result = CUDA_SUCCESS;

	while (result == CUDA_SUCCESS && cursor.index < batch->count) {
		bool is_long = CT_MIN(batch->copies, batch->count - cursor.index) > MOST_UNSTAGED;
		struct ct_stage *stage =
			is_long ? ct_stage_take(target->module->stages, target->stream) : NULL;

		if (stage) {
			result = launch_staged(batch, &cursor, stage, target);
			ct_stage_release(stage, target->stream);
		} else {
			result = launch_in_parameters(batch, &cursor, target);
		}
	}
	return result;
}
