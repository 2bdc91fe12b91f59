/* SPDX-License-Identifier: Apache-2.0 */
/* The copy kernel, loaded into each context that wants it. */
#pragma once

#include <stdbool.h>

#include "copy/driver/per_context.h"
#include "copy/strategies/kernel/table_buffers.h"

#define CT_MAX_TABLE_SIZES 8

/* The kernels for one kind of table, by its rising size. */
struct ct_kernels {
	struct {
		CUfunction function;
		size_t table_bytes;
	} by_size[CT_MAX_TABLE_SIZES];
	size_t count;
};

struct ct_module {
	struct ct_per_context record;
	atomic_bool was_tried;
	CUresult result; /* of loading */

	struct ct_kernels for_entries, for_rows;
	CUfunction fetched_kernel;
	struct ct_table_buffer buffers[CT_TABLE_BUFFERS];
	int priority; /* the highest that there is */
};

/*
 * The module of `context`, which must be current. With `may_load` it is loaded if need be, which
 * waits for running kernels. Without, that gives CUDA_ERROR_NOT_READY. A failure is final, unless
 * it is for lack of memory.
 */
CUresult ct_module_get(const struct ct_context *context, bool may_load, struct ct_module **module);

/* Looks a kernel up and loads its code now, where the driver would wait for the first launch. */
CUresult ct_module_function(CUmodule module, const char *name, CUfunction *function);
