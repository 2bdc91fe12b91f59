/* SPDX-License-Identifier: Apache-2.0 */
/* One copy, by any form of the driver's call. */
#pragma once

#include "tests/standin/calls.h"

/*
 * The types of forms.h. The first three enqueue a host function. Those from `rows` on can leave
 * gaps, and from `batch_12` on have attributes.
 */
enum type {
	launch,
	launch_13,
	callback,
	copy,
	copy_async,
	peer,
	peer_async,
	rows,
	rows_async,
	volume,
	volume_async,
	batch_12,
	batch_13,
	attributed,
	attributed_3d,
	batch_3d_12,
	batch_3d_13,
};

static inline bool is_synchronous(enum type type)
{
	return type == copy || type == peer || type == rows || type == volume;
}

/* Makes `it` in a form that takes a description of both ends. A 2D form copies the first slice. */
CUresult call_with_ends(enum type type, void *function, const CUDA_MEMCPY3D *it, CUstream stream);

/* For the forms that take operations. */
CUresult call_with_operations(enum type type, void *function, CUDA_MEMCPY3D_BATCH_OP *operations,
			      size_t count, CUstream stream);

/* `element_bytes` is that of the copy's array, or 1. */
CUDA_MEMCPY3D_BATCH_OP operation_of(const CUDA_MEMCPY3D *it, size_t element_bytes, int order);

/*
 * Copies between the ends' addresses in any form. `gap` is left out of the end of each of four rows
 * or entries, in the forms that have them.
 */
CUresult call_in_form(enum type type, void *function, struct ct_copy_end dst,
		      struct ct_copy_end src, size_t bytes, CUstream stream, size_t gap, int order);
