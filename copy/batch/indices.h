/* SPDX-License-Identifier: Apache-2.0 */
/* Downloading a batch's indices from the device, when the copy kernel cannot be used. */
#pragma once

#include "copy/batch/rows.h"
#include "copy/driver/context.h"

struct ct_fetched_indices {
	struct ct_batch batch; /* scanned, unless its count is 0 */
	struct ct_rows rows;
	int64_t *room; /* for the caller to free, whether or not fetching succeeds */
};

/*
 * Waits for the stream, which must not be captured. Rows with an index out of range are left out,
 * and `out_of_range` is set as the kernel would set it.
 */
CUresult ct_indices_fetch(const struct ct_batch *batch, const struct ct_context *context,
			  CUstream stream, struct ct_fetched_indices *fetched);
