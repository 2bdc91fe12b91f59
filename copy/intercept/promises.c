/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/intercept/promises.h"

#include "copy/batch/route.h"
#include "copy/driver/driver.h"
#include "copy/start.h"

#define KERNEL (1U << COPYTUNE_STRATEGY_KERNEL)
#define STAGED (1U << COPYTUNE_STRATEGY_STAGED)

/* The driver's own staging buffers. It fills them at once, and returns if the upload fits. */
#define DRIVER_BUFFER_BYTES (2 * CT_MIB)

static bool is_batch_call(const struct ct_driver_call *original)
{
	return original->contract >= CT_IN_STREAM_ORDER;
}

/*
 * The batch call returns at once, and touches pageable memory in the stream's order whatever it is
 * told. So may any call on a device that can access such memory itself. Only on an idle stream is
 * that the same as now.
 */
static bool constrain_pageable(struct ct_request *request, const struct ct_batch *batch,
			       bool is_upload)
{
	struct ct_constraints *constraints = &request->constraints;
	enum ct_contract contract = request->original->contract;
	bool fits_buffers = is_upload && batch->total_bytes <= DRIVER_BUFFER_BYTES;

	if (is_upload && batch->total_bytes <= CT_INLINE_UPLOAD_BYTES)
		return false;
	constraints->needs_idle_stream =
		is_batch_call(request->original) ||
		ct_device_has(request->context.device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);
	constraints->must_return =
		fits_buffers || (constraints->needs_idle_stream && contract != CT_SYNCHRONOUS);
	constraints->awaits_arrival = is_upload && contract == CT_SYNCHRONOUS;
	if (is_upload && contract == CT_ASYNCHRONOUS && !fits_buffers)
		constraints->early_bytes = DRIVER_BUFFER_BYTES;
	request->options.flags |=
		is_upload && contract != CT_SYNCHRONOUS ? COPYTUNE_READ_NOW : COPYTUNE_MAY_BLOCK;
	return true;
}

/* Whether the driver makes the call with a kernel. */
static bool needs_sms(const struct ct_request *request, const struct ct_batch *batch, int route)
{
	struct copytune_question question = ct_question_about(batch, route);
	struct copytune_answer answer = { .size = sizeof(answer) };

	if (route != COPYTUNE_ROUTE_D2D)
		return false;
	question.device = request->context.device;
	question.strategies = 1U << request->original->strategy;
	copytune_ask(&question, &answer);
	return answer.queue == COPYTUNE_QUEUE_SM;
}

/* The strategies, besides its own, that a call on device or pinned memory may take. */
static unsigned direct_strategies(const struct ct_request *request, const struct ct_batch *batch,
				  int route)
{
	enum ct_contract contract = request->original->contract;

	/* These may wait for the copy, by rules that only the driver knows. */
	if (contract == CT_SYNCHRONOUS || contract == CT_DURING_CALL)
		return 0;
	if (ct_environment.always_kernel)
		return CT_ALL_STRATEGIES;
	/* The kernel saves a plain copy a little latency at best, and costs a loop of them more. */
	if (batch->count == 1 && !ct_question_about(batch, route).is_unaligned)
		return 0;
	return needs_sms(request, batch, route) ? KERNEL : 0;
}

/* A kernel needs other instructions for multicast memory, which looks like any mapped memory. */
static bool may_be_multicast(const struct ct_request *request, const struct ct_batch *batch,
			     int route)
{
	struct ct_router router;

	if (!ct_device_has(request->context.device, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED))
		return false;
	ct_router_init(&router, request->context.device, CT_EXACT_KINDS | CT_NOT_MAPPED);
	return ct_route_of_batch(&router, batch) != route;
}

/* So short an upload may go by the compute queue, and other routes have too little to gain. */
size_t ct_promises_untouched_bytes(void)
{
	return ct_environment.always_kernel ? 0 : CT_INLINE_UPLOAD_BYTES;
}

bool ct_promises_apply(struct ct_request *request, const struct ct_batch *batch, int route)
{
	unsigned others;

	if (batch->count == 1 && batch->total_bytes <= ct_promises_untouched_bytes())
		return false;
	request->options.route = route;
	request->options.flags = COPYTUNE_NO_LOAD;
	/* A sample's events and canaries would share the program's queues. */
	request->is_unsampled = !ct_environment.always_kernel;
	if (!ct_route_is_pageable(route))
		others = direct_strategies(request, batch, route);
	else if (constrain_pageable(request, batch, route == COPYTUNE_ROUTE_PAGEABLE_H2D))
		others = ct_environment.always_kernel ? STAGED | KERNEL : STAGED;
	else
		return false;
	others &= ct_environment.strategies;
	if (others & KERNEL && may_be_multicast(request, batch, route))
		others &= ~KERNEL;
	request->strategies = others | 1U << request->original->strategy;
	return others;
}

bool ct_promises_leave_kernel(CUdevice device)
{
	unsigned routes = ct_environment.always_kernel
				  ? ct_strategy_table[COPYTUNE_STRATEGY_KERNEL].routes
				  : CT_ON(D2D);

	ct_for_each_route_in(route, routes)
		if (copytune_choose(device, route, COPYTUNE_GOAL_DEFAULT, SIZE_MAX, CT_KIB, 0) ==
		    COPYTUNE_STRATEGY_KERNEL)
			return true;
	return false;
}
