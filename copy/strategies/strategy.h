/* The ways to carry a batch out. The shared library runs them, and the probe times them. */
#pragma once

#include "copy/strategies/batch.h"
#include "copy/strategies/kernel/module.h"

/* Where a batch goes. The stream's context must be current. */
struct ct_target {
	CUstream stream;
	int route;                      /* enum copytune_route */
	const struct ct_module *module; /* needed only by the kernel */
};

/* Enqueues a scanned batch, skipping its empty entries. */
CUresult ct_strategy_run(int strategy, const struct ct_batch *batch,
			 const struct ct_target *target);

/* The kernel strategy, in launch.c. */
CUresult ct_launch_copy(const struct ct_batch *batch, const struct ct_target *target);
