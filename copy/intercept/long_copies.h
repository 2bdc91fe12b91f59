/* SPDX-License-Identifier: Apache-2.0 */
/* Inspects a long copy of pageable memory before it is made, for the estimate of its saving. */
#pragma once

#include "copy/plan/choose.h"
#include "copy/stats/long_call.h"

/* Begins the long call, and looks whether it will wait for earlier work on the stream. */
void ct_long_copy_begin(struct ct_long_call *call, struct ct_seen_call seen,
			const struct ct_context *context, CUstream stream);

/* Notes the threads that staging wants, and could have now. Returns whether it would be staged. */
bool ct_long_copy_foresee(struct ct_long_call *call, const struct ct_call *planned,
			  const struct ct_batch *batch);

/* Ends the long call, whose strategy must be filled in. */
void ct_long_copy_end(struct ct_long_call *call, bool has_succeeded);
