/* SPDX-License-Identifier: Apache-2.0 */
/* The private interface between libcopytune-wrappers and libcopytune-cuda of the same release. */
#pragma once

#include <sys/types.h>

#include "copy/intercept/driver_call.h"

#define CT_PRIVATE_VERSION "COPYTUNE_CUDA_PRIVATE_1.2.0"

typedef void *ct_memmove(void *dst, const void *src, size_t bytes);
typedef ssize_t ct_pread(int descriptor, void *dst, size_t bytes, off_t offset);

struct ct_interface {
	/* Makes the call, or a faster copy that keeps its contract. */
	CUresult (*copy)(const struct ct_driver_call *call);

	/* A single copy of up to this size may skip `copy`, which would pass it on. */
	size_t (*bypass_bytes)(void);

	/* The program is about to enqueue a host function, which may write pageable memory. */
	void (*stream_may_write_host)(void);

	/* A new context is idle, so the copy kernel can be loaded there with no wait. */
	void (*context_was_made)(CUcontext handle);

	/* Releases the pinned memory that the context had. */
	void (*context_has_ended)(void);

	/* In place of the driver's calls. What `host_alloc` gives, only `host_free` can free. */
	CUresult (*host_alloc)(void **memory, size_t bytes, unsigned flags);
	CUresult (*host_free)(void *memory);
	CUresult (*host_register)(void *memory, size_t bytes, unsigned flags);
	CUresult (*host_unregister)(void *memory);

	/* Gives CU_POINTER_ATTRIBUTE_MAPPING_SIZE as if the driver had allocated the memory. */
	void (*correct_mapping_size)(CUdeviceptr address, size_t *bytes);

	/* In place of `plain`, which is the C library's, for CT_LEAST_PARALLEL_BYTES and more. */
	void *(*move_memory)(ct_memmove *plain, void *dst, const void *src, size_t bytes);
	ssize_t (*read_file)(ct_pread *plain, int descriptor, void *dst, size_t bytes,
			     off_t offset);
};

/* NULL if there is no usable driver. */
const struct ct_interface *copytune_private_interface(void);
