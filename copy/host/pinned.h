/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Pinned allocation: memory from pages.h, registered with the driver. For a program it is the same
 * as cuMemHostAlloc()'s memory, except that only ct_pinned_free() frees it.
 */
#pragma once

#include "copy/driver/context.h"
#include "copy/host/pages.h"

/*
 * cuMemHostAlloc() in the current context. The driver gets the call if `threads.count` is 0, if the
 * size is below a huge page, if a registration cannot honour the flags, and after any failure.
 * `is_own`, which may be NULL, gets whether it did not.
 */
CUresult ct_pinned_alloc(void **memory, size_t bytes, unsigned flags, struct ct_threads threads,
			 bool *is_own);

/* Whether ct_pinned_alloc() would try to allocate this itself. */
bool ct_pinned_takes(size_t bytes, unsigned flags, struct ct_threads threads);

/* cuMemFreeHost(), for the driver's allocations and our own. */
CUresult ct_pinned_free(void *memory);

/* Whether any byte of the range is in one of our own allocations. */
bool ct_pinned_overlaps(const void *start, size_t bytes);

/*
 * Unmaps the allocations of contexts that have ended. The driver does not say when one ends, so the
 * first allocation in each new context does this too.
 */
void ct_pinned_release_orphans(void);
