/* SPDX-License-Identifier: Apache-2.0 */
/* `staged`: pageable memory goes through pinned buffers, packed and on several threads. */
#include "copy/strategies/staged/staged.h"

#include "copy/driver/driver.h"
#include "copy/driver/stream.h"
#include "copy/strategies/staged/faults.h"
#include "copy/strategies/staged/pipeline.h"

_Thread_local enum ct_page_state ct_staged_page_state;

static enum ct_page_state page_state(const struct ct_paging *paging)
{
	if (!ct_pages_are_new(paging))
		return paging->pages == CT_PAGES_UNMAPPED ? CT_FILE_FAULTS : CT_NO_FAULTS;
	/* Where no advice was needed, the program gets whatever asking for huge pages gives. */
	return paging->pages == CT_PAGES_NEW_BLOCKS && !paging->has_advised ? CT_HUGE_FAULTS
									    : CT_NEW_FAULTS;
}

static void run_pipeline(struct ct_pipeline *pipeline)
{
	const struct ct_target *target = pipeline->target;
	const struct ct_staging_plan *plan = target->staging;
	bool is_upload = pipeline->job->layout.is_upload;
	int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;

	pipeline->growth = (struct ct_growth){ .allowed_bytes = plan->growth_bytes,
					       .threads = plan->pinning_threads };
	/* The driver takes longer to make a new destination's pages than to pin as many bytes. */
	if (ct_pages_are_new(&pipeline->job->paging))
		pipeline->growth.allowed_bytes = SIZE_MAX;
	pipeline->early_bytes = plan->is_queued ? target->constraints.early_bytes : 0;

	/* In the default mode, querying an event invalidates a capture on any other stream. */
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	if (is_upload && ct_target_must_await(target))
		pipeline->result = ct_stream_await(target->context, target->stream);
	if (is_upload || !plan->is_queued)
		ct_pipeline_run(pipeline);
	else
		ct_pipeline_enqueue(pipeline);
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
}

/* The driver copies what there was no slot for. */
static CUresult copy_rest(struct ct_layout *layout, size_t start, const struct ct_target *target)
{
	CUresult result = CUDA_SUCCESS;

	if (start < layout->packed_bytes && target->constraints.must_return)
		return CT_WOULD_BLOCK;
	while (result == CUDA_SUCCESS && start < layout->packed_bytes) {
		size_t end = ct_layout_chunk_end(layout, start, SIZE_MAX);
		struct ct_batch rest =
			ct_layout_batch(layout, (struct ct_extent){ start, end, NULL });

		result = ct_strategy_run(target->staging->rest_strategy, &rest, target);
		start = end;
	}
	return result;
}

static CUresult run(const struct ct_batch *batch, const struct ct_target *target)
{
	const struct ct_staging_plan *plan = target->staging;
	bool is_upload = target->route == COPYTUNE_ROUTE_PAGEABLE_H2D;
	bool ends_in_host_function = plan->is_queued && !is_upload;
	bool checks_pieces = plan->checks_pages && !ends_in_host_function;
	struct ct_pipeline pipeline = { .target = target, .slots = ct_slots_find(target->context) };
	CUresult result;

	/* The host function runs long after this call, so any fault has to be raised now. */
	if (plan->checks_pages && ends_in_host_function)
		ct_destinations_touch(batch);
	/* The checks take about a third of a thread's time. */
	pipeline.job = ct_staging_job_new(batch, is_upload,
					  plan->threads + (checks_pieces ? plan->threads / 2 : 0),
					  &plan->budget, !ends_in_host_function);
	if (!pipeline.job)
		return ct_strategy_run(plan->rest_strategy, batch, target);
	ct_staged_page_state = page_state(&pipeline.job->paging);
	pipeline.job->checks_pages = checks_pieces;
	ct_slots_prefer_cpus(pipeline.slots, &pipeline.job->base);
	run_pipeline(&pipeline);
	ct_paging_end(&pipeline.job->paging, &pipeline.job->layout);
	result = pipeline.result
			 ? pipeline.result
			 : copy_rest(&pipeline.job->layout, pipeline.assigned_bytes, target);
	ct_job_unref(&pipeline.job->base);
	return result;
}

/* The buffers themselves are pinned later, as copies need them. */
static CUresult prepare(const struct ct_context *context, bool may_wait)
{
	(void)may_wait;
	return ct_slots_find(context) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

const struct ct_strategy_ops ct_staged_ops = { .prepare = prepare, .run = run };
