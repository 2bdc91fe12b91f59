/* From a batch to its strategy: classify, choose, run. The policy makes every choice. */
#pragma once

#include "copy/copytune_cuda.h"
#include "copy/driver/context.h"
#include "copy/strategies/batch.h"

struct ct_request {
	struct ct_context context; /* entered */
	CUstream stream;
	struct copytune_options options;
	unsigned strategies; /* that the options and the environment leave */
};

/* Enqueues a scanned batch that has at least one copy. */
CUresult ct_dispatch(const struct ct_request *request, const struct ct_batch *batch);
