/* SPDX-License-Identifier: Apache-2.0 */
/* What holds for all the plans of one call. */
#pragma once

#include "copy/contention/monitor.h"
#include "copy/strategies/strategy.h"

struct ct_call {
	struct ct_target target;    /* with no route or parameters yet */
	bool has_aliases;           /* see ct_device_has_aliases() */
	struct ct_monitor *monitor; /* of the stream; NULL if the choice does not follow waits */
};

/*
 * The context must be the stream's, current, and outlive the call. The call's constraints are those
 * given, less the strategies that cannot run on this stream.
 */
void ct_call_init(struct ct_call *call, const struct ct_context *context, CUstream stream,
		  const struct ct_constraints *constraints);
