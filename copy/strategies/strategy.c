/* The table of strategies, and the three that the driver carries out. */
#include "copy/strategies/strategy.h"

#include "copy/driver/driver.h"
#include "policy/vocabulary.h"

/* The most entries in one call: drivers have failed on batches of tens of thousands. */
#define PIECE_ENTRIES 4096

static CUresult run_loop(const struct ct_batch *batch, const struct ct_target *target)
{
	CUresult result = CUDA_SUCCESS;

	for (size_t i = 0; i < batch->count && result == CUDA_SUCCESS; i++)
		if (batch->sizes[i])
			result = ct_cuda.cuMemcpyAsync(batch->dsts[i], batch->srcs[i],
						       batch->sizes[i], target->stream);
	return result;
}

static CUresult call_driver(void *const *dsts, const void *const *srcs, const size_t *sizes,
			    size_t count, unsigned flags, CUstream stream)
{
	CUmemcpyAttributes attributes = { .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
					  .flags = flags };
	size_t first = 0, failed;

	if (ct_cuda.batch_13)
		return ct_cuda.batch_13(dsts, srcs, sizes, count, &attributes, &first, 1, stream);
	return ct_cuda.batch_12(dsts, srcs, sizes, count, &attributes, &first, 1, &failed, stream);
}

/* The driver refuses a batch with an empty entry. */
static CUresult call_without_empties(const struct ct_batch *batch, unsigned flags, CUstream stream)
{
	enum {
		ROOM = 512
	};
	void *dsts[ROOM];
	const void *srcs[ROOM];
	size_t sizes[ROOM], kept = 0;
	CUresult result = CUDA_SUCCESS;

	for (size_t i = 0; i < batch->count && result == CUDA_SUCCESS; i++) {
		dsts[kept] = batch->dsts[i];
		srcs[kept] = batch->srcs[i];
		sizes[kept] = batch->sizes[i];
		kept += batch->sizes[i] != 0;
		if (kept == ROOM || (kept && i + 1 == batch->count)) {
			result = call_driver(dsts, srcs, sizes, kept, flags, stream);
			kept = 0;
		}
	}
	return result;
}

static CUresult run_with_flags(const struct ct_batch *batch, unsigned flags, CUstream stream)
{
	CUresult result = CUDA_SUCCESS;

	if (batch->copies < batch->count)
		return call_without_empties(batch, flags, stream);
	for (size_t i = 0; i < batch->count && result == CUDA_SUCCESS; i += PIECE_ENTRIES)
		result = call_driver(batch->dsts + i, batch->srcs + i, batch->sizes + i,
				     CT_MIN(batch->count - i, PIECE_ENTRIES), flags, stream);
	return result;
}

static CUresult run_batch(const struct ct_batch *batch, const struct ct_target *target)
{
	return run_with_flags(batch, 0, target->stream);
}

static CUresult run_overlap(const struct ct_batch *batch, const struct ct_target *target)
{
	return run_with_flags(batch, CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE, target->stream);
}

CUresult ct_strategy_run(int strategy, const struct ct_batch *batch, const struct ct_target *target)
{
	static CUresult (*const strategies[CT_STRATEGY_END])(const struct ct_batch *,
							     const struct ct_target *) = {
		[COPYTUNE_STRATEGY_LOOP] = run_loop,
		[COPYTUNE_STRATEGY_BATCH] = run_batch,
		[COPYTUNE_STRATEGY_OVERLAP] = run_overlap,
		[COPYTUNE_STRATEGY_KERNEL] = ct_launch_copy,
	};

	return strategies[strategy](batch, target);
}
