/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Records that are kept for each context. A green context shares the records of its primary
 * context, which owns whatever is created in the green context anyway.
 */
#pragma once

#include <stdatomic.h>

#include "copy/driver/context.h"

/* The start of each record. */
struct ct_per_context {
	struct ct_per_context *next;
	CUcontext owner;
	/*
	 * After cudaDeviceReset the handle is the same but the id is new, and the record is zeroed.
	 */
	_Atomic unsigned long long id;
};

typedef _Atomic(struct ct_per_context *) ct_per_context_list;

/*
 * The record of `context`, which must be current; zeroed at first. NULL when out of memory, or if
 * the driver is older than CUDA 12.
 */
void *ct_per_context(ct_per_context_list *list, size_t bytes, const struct ct_context *context);

/*
 * Between these two calls, new objects belong to the record's context, and no driver call
 * invalidates a capture on this thread or another. The second takes what the first returned.
 */
int ct_owner_enter(const struct ct_per_context *record);
void ct_owner_leave(int capture_mode);
