/* SPDX-License-Identifier: Apache-2.0 */
/* From a batch to its strategy: classify, choose, run. The policy makes every choice. */
#pragma once

#include "copy/copytune_cuda.h"
#include "copy/intercept/driver_call.h"
#include "copy/strategies/strategy.h"

/* Whether a program's own call was made, and whether other work could soon change that. */
enum ct_passing {
	CT_NOT_PASSED,
	CT_PASSED_FOR_NOW,
	CT_PASSED_REGARDLESS,
};

struct ct_request {
	struct ct_context context; /* entered */
	CUstream stream;
	struct copytune_options options;
	unsigned strategies; /* that the options and the environment leave */

	/* For a program's own call, which is made wherever the pick comes to the same. */
	const struct ct_driver_call *original; /* else NULL */
	enum ct_passing *passing;              /* is set if that is what happens */
	struct ct_constraints constraints;
	bool is_unsampled;
};

/* Enqueues a scanned batch that has at least one copy. */
CUresult ct_dispatch(const struct ct_request *request, const struct ct_batch *batch);

/* What that would run for a program's own call, on an idle GPU with the kernel loaded. */
int ct_dispatch_foresee(const struct ct_request *request, const struct ct_batch *batch);
