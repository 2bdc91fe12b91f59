/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/intercept/promises.h"

#include <stdatomic.h>

#include "copy/batch/route.h"
#include "copy/device_policy.h"
#include "copy/driver/driver.h"
#include "copy/plan/choose.h"
#include "copy/start.h"

#define KERNEL (1U << COPYTUNE_STRATEGY_KERNEL)
#define STAGED (1U << COPYTUNE_STRATEGY_STAGED)

/* The driver's own staging buffers. It fills them at once, and returns if the upload fits. */
#define DRIVER_BUFFER_BYTES (2 * CT_MIB)

/*
 * The driver reads part of an upload's source before the stream's earlier work has run. How much
 * depends on its free buffers, which we cannot see. This matters only if that work writes the
 * source, so such uploads go to the driver once the program has enqueued any work that could.
 */
static atomic_bool has_host_writers;

void ct_promises_note_host_writer(void)
{
	has_host_writers = true;
}

/*
 * Only the batch call returns before it has written a pageable destination. Without `batch.dsts`,
 * `route` describes just the first operation, so a later one may be such a download.
 */
void ct_promises_note_passed_on(const struct ct_driver_call *call, int route)
{
	if (ct_is_batch_call(call->strategy) &&
	    (route == COPYTUNE_ROUTE_PAGEABLE_D2H || route == COPYTUNE_ROUTE_UNKNOWN ||
	     !call->batch.dsts))
		ct_promises_note_host_writer();
}

/*
 * The batch call returns at once, and touches pageable memory in stream order whatever its
 * attributes say. So may any call on a device that can access pageable memory itself. Staging
 * touches that memory during the call, which is the same only on an idle stream.
 */
static void constrain_pageable(const struct ct_driver_call *call, CUdevice device,
			       const struct ct_batch *batch, struct ct_constraints *constraints)
{
	enum ct_contract contract = call->contract;
	bool is_upload = constraints->route == COPYTUNE_ROUTE_PAGEABLE_H2D;
	bool fits_buffers = is_upload && batch->total_bytes <= DRIVER_BUFFER_BYTES;
	bool reads_early = is_upload && contract == CT_ASYNCHRONOUS;
	bool is_deferred = ct_is_batch_call(call->strategy) ||
			   ct_device_has(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS);

	constraints->needs_idle_stream = is_deferred || (reads_early && has_host_writers);
	constraints->must_return = fits_buffers || (is_deferred && contract != CT_SYNCHRONOUS);
	constraints->awaits_arrival = is_upload && contract == CT_SYNCHRONOUS;
	if (reads_early && !fits_buffers)
		constraints->early_bytes = DRIVER_BUFFER_BYTES;
	constraints->reads_now = is_upload && contract != CT_SYNCHRONOUS;
	constraints->may_block = !constraints->reads_now;
}

static bool driver_uses_sms(const struct ct_driver_call *call, CUdevice device,
			    struct copytune_question question)
{
	question.device = device;
	question.strategies = 1U << call->strategy;
	/* Asked about rows, the policy would answer for the 2D call, which has no flag. */
	if (ct_is_batch_call(call->strategy))
		question.form = COPYTUNE_FORM_BATCH;
	return question.route == COPYTUNE_ROUTE_D2D &&
	       ct_ask(&ct_device_policy(device)->view, &question).queue == COPYTUNE_QUEUE_SM;
}

/* For device or pinned memory. Returns NULL, or why no other strategy may replace the call. */
static const char *constrain_direct(const struct ct_driver_call *call, CUdevice device,
				    const struct ct_batch *batch,
				    struct ct_constraints *constraints)
{
	struct copytune_question question = ct_question_about(batch, constraints->route);

	if (ct_batch_volume(batch))
		return "the kernel cannot copy arrays, or slices with gaps between them";
	if (call->contract == CT_SYNCHRONOUS || call->contract == CT_DURING_CALL)
		return "only the driver knows whether this call waits for the copy";
	constraints->strategies = ct_environment.always_kernel ? CT_ALL_STRATEGIES : KERNEL;
	if (ct_environment.always_kernel)
		return NULL;
	/* The kernel saves such a copy a little latency at best, and costs a loop of them more. */
	if (batch->count == 1 && !question.is_unaligned)
		return "the driver is as fast on a single aligned copy";
	return driver_uses_sms(call, device, question)
		       ? NULL
		       : "the driver needs no SM for this copy, so the kernel must not take it";
}

/* A kernel needs other instructions for multicast memory, which looks like any mapped memory. */
static bool may_be_multicast(CUdevice device, const struct ct_batch *batch, int route)
{
	struct ct_router router;

	if (!ct_device_has(device, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED))
		return false;
	ct_router_init(&router, device, CT_EXACT_KINDS | CT_NOT_MAPPED);
	return ct_route_of_batch(&router, batch) != route;
}

/*
 * CUDA ignores location hints, except for managed memory and for pageable memory that the device
 * can access itself. But it refuses a hint that names no device.
 */
static bool hints_are_ignored(const struct ct_driver_call *call, CUdevice device, int route)
{
	int devices = 0;

	return !ct_cuda.cuDeviceGetCount(&devices) &&
	       call->highest_hinted_device < (unsigned)devices &&
	       !(ct_route_is_pageable(route) &&
		 ct_device_has(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS));
}

/* The driver may send so short an upload by the compute queue. Other routes have little to gain. */
size_t ct_promises_short_copy_bytes(void)
{
	return ct_environment.always_kernel ? 0 : CT_INLINE_UPLOAD_BYTES;
}

const char *ct_promises_constrain(const struct ct_driver_call *call, CUdevice device,
				  const struct ct_batch *batch, int route,
				  struct ct_constraints *constraints)
{
	const struct ct_run_policy *policy = ct_device_policy(device);
	const char *obstacle = NULL;

	/* Where no flag was measured or set, the program's own flag holds, not the fixed rule's. */
	if (policy->view.source == COPYTUNE_SOURCE_DEFAULT && !ct_route_is_pageable(route))
		return "the built-in policy changes only copies of pageable memory";
	if ((batch->count == 1 && batch->total_bytes <= ct_promises_short_copy_bytes()) ||
	    (route == COPYTUNE_ROUTE_PAGEABLE_H2D && batch->total_bytes <= CT_INLINE_UPLOAD_BYTES))
		return "the copy is too short to gain";
	if (call->has_hints && !hints_are_ignored(call, device, route))
		return "the driver may act on this call's location hints";
	*constraints = (struct ct_constraints){
		.view = &policy->view,
		.strategies = ct_environment.always_kernel && policy->has_entry ? STAGED | KERNEL
										: STAGED,
		.route = route,
		.may_pin = ct_environment.tunes_pinning,
		/* A sample's events and canaries would share the program's queues. */
		.may_sample = ct_environment.always_kernel,
		.driver_strategy = call->strategy,
	};
	if (ct_route_is_pageable(route))
		constrain_pageable(call, device, batch, constraints);
	else
		obstacle = constrain_direct(call, device, batch, constraints);
	if (obstacle)
		return obstacle;
	constraints->strategies &= ct_environment.strategies;
	if (constraints->strategies & KERNEL &&
	    (ct_batch_volume(batch) || may_be_multicast(device, batch, route)))
		constraints->strategies &= ~KERNEL;
	if (!constraints->strategies)
		return "no other strategy is allowed for this memory";
	constraints->strategies |= 1U << call->strategy;
	return NULL;
}

bool ct_promises_allow_kernel(CUdevice device)
{
	unsigned routes = ct_environment.always_kernel
				  ? ct_strategy_table[COPYTUNE_STRATEGY_KERNEL].routes
				  : CT_ON(D2D);

	ct_for_each_route_in(route, routes)
		if (ct_view_choose(&ct_device_policy(device)->view, route, COPYTUNE_GOAL_DEFAULT,
				   ct_shape_even(SIZE_MAX, CT_KIB), CT_ALL_STRATEGIES)
			    .strategy == COPYTUNE_STRATEGY_KERNEL)
			return true;
	return false;
}
