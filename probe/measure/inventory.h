/* SPDX-License-Identifier: Apache-2.0 */
/* The GPUs that this process can see. */
#pragma once

#include "policy/store/config.h"

struct ct_inventory {
	struct ct_gpu gpus[CT_MAX_GPUS]; /* by CUDA ordinal; one that does not answer has no UUID */
	int count;

	/* The PCI addresses of the GPUs that answer NVML, even under MIG. Empty if not known. */
	char answering[CT_MAX_GPUS][CT_PCI_BYTES];
	int answering_count;
};

/*
 * Initialises CUDA, but creates no context. Fails, with a count of 0, with EX_UNAVAILABLE where
 * there is no usable driver or GPU, and with EX_TEMPFAIL where the driver is not ready yet.
 */
int ct_inventory_take(struct ct_inventory *inventory, struct ct_error *error);

/*
 * The GPUs that answer NVML, which is far quicker than starting CUDA. NVML has its own order,
 * ignores CUDA_VISIBLE_DEVICES, and gives whole GPUs for MIG slices. Without NVML the count is 0.
 */
void ct_inventory_list(struct ct_inventory *inventory);

/* The ordinal of the GPU with the same UUID, or -1. */
int ct_inventory_ordinal(const struct ct_inventory *inventory, const struct ct_gpu *gpu);
