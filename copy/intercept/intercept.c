/* SPDX-License-Identifier: Apache-2.0 */
/* The functions of original.h: which of a program's own calls the dispatcher may take. */
#include "base/clock.h"
#include "copy/batch/route.h"
#include "copy/driver/driver.h"
#include "copy/intercept/driver_call.h"
#include "copy/intercept/passthrough_cache.h"
#include "copy/intercept/promises.h"
#include "copy/plan/planner.h"
#include "copy/start.h"
#include "copy/stats/counters.h"

static CUresult pass_on(const struct ct_driver_call *original, const struct ct_batch *batch,
			struct ct_counted counted, double start_us)
{
	CUresult result = original->run(original);

	if (ct_is_counting && result == CUDA_SUCCESS)
		ct_count_call(batch, counted.route, original->strategy, counted.strategy, start_us);
	return result;
}

/*
 * The driver keeps a call that it may refuse, and one under capture. The legacy stream cannot be
 * captured, but gives an error while a stream that it waits for is.
 */
static bool enter(struct ct_request *request, const struct ct_batch *batch)
{
	CUcontext current = NULL;
	int capture = 0;

	if (ct_cuda.cuCtxGetCurrent(&current) || !current ||
	    ct_cuda.cuStreamIsCapturing(request->stream, &capture) || capture ||
	    ct_context_enter(&request->context, request->stream, batch->dsts[0], batch->srcs[0]))
		return false;
	/* It has no more to undo than a push. */
	ct_context_leave(&request->context);
	return request->context.handle == current;
}

static int route_of(const struct ct_request *request, const struct ct_batch *batch)
{
	struct ct_router router;
	int route;

	/* What a copy onto itself leaves is not defined, but a program may rely on it. */
	if (ct_batch_entries(batch) == 1 && batch->dst_span.low < batch->src_span.high &&
	    batch->src_span.low < batch->dst_span.high)
		return COPYTUNE_ROUTE_UNKNOWN;
	ct_router_init(
		&router, request->context.device,
		CT_EXACT_ENDS |
			(request->original->contract == CT_IN_STREAM_ORDER ? 0 : CT_EXACT_KINDS));
	route = ct_route_of_batch(&router, batch);
	return route != CT_MIXED_ROUTES && request->original->routes & 1U << route
		       ? route
		       : COPYTUNE_ROUTE_UNKNOWN;
}

/* With no policy the program's own choice holds, and not the fixed rule. */
static bool has_policy(CUdevice device)
{
	const char *reason;

	if (copytune_threshold_source(device) != COPYTUNE_SOURCE_DEFAULT)
		return true;
	reason = ct_is_counting ? copytune_reason(device) : NULL;
	if (reason)
		ct_counters_set_reason(reason);
	return false;
}

/* Whether the dispatcher is to have the call. Fills in how it counts if it is made as it was. */
static bool examine(struct ct_request *request, const struct ct_batch *batch,
		    struct ct_counted *counted)
{
	bool is_tuned;

	if (!request->original->contract || !enter(request, batch))
		return false;
	is_tuned = has_policy(request->context.device);
	if (is_tuned || ct_is_counting)
		counted->route = (unsigned char)route_of(request, batch);
	if (!is_tuned || !counted->route || !ct_promises_apply(request, batch, counted->route))
		return false;
	if (ct_environment.only_observes)
		counted->strategy = (unsigned char)ct_dispatch_foresee(request, batch);
	return !ct_environment.only_observes;
}

static CUresult adopt(const struct ct_driver_call *original, const struct ct_batch *batch,
		      struct ct_counted *counted, enum ct_passing *passing)
{
	struct ct_request request = { .stream = original->stream,
				      .original = original,
				      .passing = passing };

	*counted = (struct ct_counted){ .strategy = (unsigned char)original->strategy };
	if (examine(&request, batch, counted))
		return ct_dispatch(&request, batch);
	*passing = counted->route ? CT_PASSED_REGARDLESS : CT_PASSED_FOR_NOW;
	return pass_on(original, batch, *counted, ct_now_us());
}

CUresult copytune_private_intercept(const struct ct_driver_call *original)
{
	struct ct_counted counted = { .strategy = (unsigned char)original->strategy };
	enum ct_passing passing = CT_NOT_PASSED;
	struct ct_batch batch = original->batch;
	CUresult result;
	double start_us;
	uint64_t kind;

	if (!ct_start())
		return original->run(original);
	if (!batch.dsts || !ct_batch_scan(&batch))
		return pass_on(original, &batch, counted, ct_now_us());
	if (ct_batch_entries(&batch) != 1)
		return adopt(original, &batch, &counted, &passing);
	start_us = ct_now_us();
	kind = ct_repeat_kind(original, &batch, start_us);
	if (ct_repeat_find(kind, start_us, &counted))
		return pass_on(original, &batch, counted, start_us);
	result = adopt(original, &batch, &counted, &passing);
	if (result == CUDA_SUCCESS && passing != CT_NOT_PASSED)
		ct_repeat_note(kind, start_us, counted, passing);
	return result;
}

size_t copytune_private_unseen_bytes(void)
{
	return ct_start() && !ct_is_counting ? ct_promises_untouched_bytes() : 0;
}

void copytune_private_context_was_made(CUcontext handle)
{
	CUdevice device;

	if (!ct_start() || ct_cuda.cuCtxPushCurrent(handle))
		return;
	if (ct_cuda.cuCtxGetDevice(&device) == CUDA_SUCCESS) {
		ct_count_context(device);
		if (has_policy(device) && !ct_environment.only_observes &&
		    ct_promises_leave_kernel(device))
			copytune_load_kernel(CU_STREAM_LEGACY);
	}
	ct_cuda.cuCtxPopCurrent(&handle);
}
