/* SPDX-License-Identifier: Apache-2.0 */
/* The driver's entry points that are wrapped. The signature of a symbol never changes. */
#pragma once

#include <stdatomic.h>

#include "copy/intercept/interface.h"

/* For code that a sanitizer calls before it can run any code of its own. */
#define CT_EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

/* X(symbol, form, routes, what stream 0 means) */
/* clang-format off */
#define CT_BOTH(X, symbol, ending, form, routes) \
	X(symbol, form, routes, CU_STREAM_LEGACY) \
	X(symbol##ending, form, routes, CU_STREAM_PER_THREAD)

#define CT_COPY_CALLS(X) \
	CT_BOTH(X, cuMemcpy, _ptds, copy, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpyHtoD_v2, _ptds, copy, CT_UPLOADS) \
	CT_BOTH(X, cuMemcpyDtoH_v2, _ptds, copy, CT_DOWNLOADS) \
	CT_BOTH(X, cuMemcpyDtoD_v2, _ptds, copy, CT_ON(D2D)) \
	CT_BOTH(X, cuMemcpyAsync, _ptsz, copy_async, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpyHtoDAsync_v2, _ptsz, copy_async, CT_UPLOADS) \
	CT_BOTH(X, cuMemcpyDtoHAsync_v2, _ptsz, copy_async, CT_DOWNLOADS) \
	CT_BOTH(X, cuMemcpyDtoDAsync_v2, _ptsz, copy_async, CT_ON(D2D)) \
	CT_BOTH(X, cuMemcpy2D_v2, _ptds, copy_2d, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpy2DUnaligned_v2, _ptds, copy_2d, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpy2DAsync_v2, _ptsz, copy_2d_async, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpy3D_v2, _ptds, copy_3d, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpy3DAsync_v2, _ptsz, copy_3d_async, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpyPeer, _ptds, peer, CT_ON(D2D)) \
	CT_BOTH(X, cuMemcpyPeerAsync, _ptsz, peer_async, CT_ON(D2D)) \
	CT_BOTH(X, cuMemcpy3DPeer, _ptds, peer_3d, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpy3DPeerAsync, _ptsz, peer_3d_async, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpyWithAttributesAsync, _ptsz, attributed, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpy3DWithAttributesAsync, _ptsz, attributed_3d, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpy3DBatchAsync, _ptsz, batch_3d_12, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpy3DBatchAsync_v2, _ptsz, batch_3d_13, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpyBatchAsync, _ptsz, batch_12, CT_ON_ANY) \
	CT_BOTH(X, cuMemcpyBatchAsync_v2, _ptsz, batch_13, CT_ON_ANY)

#define CT_WRAPPED_CALLS(X) \
	CT_COPY_CALLS(X) \
	CT_BOTH(X, cuLaunchHostFunc, _ptsz, host_function, 0) \
	CT_BOTH(X, cuLaunchHostFunc_v2, _ptsz, host_function_2, 0) \
	CT_BOTH(X, cuStreamAddCallback, _ptsz, host_function_2, 0) \
	X(cuGetProcAddress, get_address, 0, NULL) \
	X(cuGetProcAddress_v2, get_address_2, 0, NULL) \
	X(cuDevicePrimaryCtxRetain, retain, 0, NULL) \
	X(cuCtxCreate_v2, create_2, 0, NULL) \
	X(cuCtxCreate_v3, create_3, 0, NULL) \
	X(cuCtxCreate_v4, create_4, 0, NULL) \
	X(cuCtxDestroy, destroy, 0, NULL) \
	X(cuCtxDestroy_v2, destroy, 0, NULL) \
	X(cuDevicePrimaryCtxRelease, end_primary, 0, NULL) \
	X(cuDevicePrimaryCtxRelease_v2, end_primary, 0, NULL) \
	X(cuDevicePrimaryCtxReset, end_primary, 0, NULL) \
	X(cuDevicePrimaryCtxReset_v2, end_primary, 0, NULL) \
	X(cuMemHostAlloc, host_alloc, 0, NULL) \
	X(cuMemAllocHost_v2, alloc_host, 0, NULL) \
	X(cuMemFreeHost, free_host, 0, NULL) \
	X(cuMemHostRegister_v2, host_register, 0, NULL) \
	X(cuMemHostUnregister, host_unregister, 0, NULL) \
	X(cuPointerGetAttribute, get_attribute, 0, NULL) \
	X(cuPointerGetAttributes, get_attributes, 0, NULL)

/* F(parameters, arguments) for each form. A device address is passed as a pointer is. */
#define CT_FORM_copy(F) F((void *dst, const void *src, size_t bytes), (dst, src, bytes))
#define CT_FORM_copy_async(F) \
	F((void *dst, const void *src, size_t bytes, CUstream stream), (dst, src, bytes, stream))
#define CT_FORM_copy_2d(F) F((const CUDA_MEMCPY2D *copy), (copy))
#define CT_FORM_copy_2d_async(F) F((const CUDA_MEMCPY2D *copy, CUstream stream), (copy, stream))
#define CT_FORM_copy_3d(F) F((const CUDA_MEMCPY3D *copy), (copy))
#define CT_FORM_copy_3d_async(F) F((const CUDA_MEMCPY3D *copy, CUstream stream), (copy, stream))
#define CT_FORM_peer(F) \
	F((void *dst, CUcontext dst_context, const void *src, CUcontext src_context, size_t bytes), \
	  (dst, dst_context, src, src_context, bytes))
#define CT_FORM_peer_async(F) \
	F((void *dst, CUcontext dst_context, const void *src, CUcontext src_context, size_t bytes, \
	   CUstream stream), \
	  (dst, dst_context, src, src_context, bytes, stream))
#define CT_FORM_peer_3d CT_FORM_copy_3d
#define CT_FORM_peer_3d_async CT_FORM_copy_3d_async
#define CT_FORM_attributed(F) \
	F((void *dst, const void *src, size_t bytes, CUmemcpyAttributes *attributes, CUstream stream), \
	  (dst, src, bytes, attributes, stream))
#define CT_FORM_attributed_3d(F) \
	F((CUDA_MEMCPY3D_BATCH_OP *operations, unsigned long long flags, CUstream stream), \
	  (operations, flags, stream))
#define CT_FORM_batch_3d_12(F) \
	F((size_t count, CUDA_MEMCPY3D_BATCH_OP *operations, size_t *failed, \
	   unsigned long long flags, CUstream stream), \
	  (count, operations, failed, flags, stream))
#define CT_FORM_batch_3d_13(F) \
	F((size_t count, CUDA_MEMCPY3D_BATCH_OP *operations, unsigned long long flags, \
	   CUstream stream), \
	  (count, operations, flags, stream))
#define CT_FORM_batch_12(F) \
	F((void *const *dsts, const void *const *srcs, const size_t *sizes, size_t count, \
	   CUmemcpyAttributes *attributes, size_t *firsts, size_t attribute_count, size_t *failed, \
	   CUstream stream), \
	  (dsts, srcs, sizes, count, attributes, firsts, attribute_count, failed, stream))
#define CT_FORM_batch_13(F) \
	F((void *const *dsts, const void *const *srcs, const size_t *sizes, size_t count, \
	   CUmemcpyAttributes *attributes, size_t *firsts, size_t attribute_count, CUstream stream), \
	  (dsts, srcs, sizes, count, attributes, firsts, attribute_count, stream))
#define CT_FORM_host_function(F) \
	F((CUstream stream, void *function, void *argument), (stream, function, argument))
#define CT_FORM_host_function_2(F) \
	F((CUstream stream, void *function, void *argument, unsigned flags), \
	  (stream, function, argument, flags))
#define CT_FORM_get_address(F) \
	F((const char *name, void **address, int version, unsigned long long flags), \
	  (name, address, version, flags))
#define CT_FORM_get_address_2(F) \
	F((const char *name, void **address, int version, unsigned long long flags, int *status), \
	  (name, address, version, flags, status))
#define CT_FORM_retain(F) F((CUcontext *context, CUdevice device), (context, device))
#define CT_FORM_create_2(F) \
	F((CUcontext *context, unsigned flags, CUdevice device), (context, flags, device))
#define CT_FORM_create_3(F) \
	F((CUcontext *context, void *affinities, int count, unsigned flags, CUdevice device), \
	  (context, affinities, count, flags, device))
#define CT_FORM_create_4(F) \
	F((CUcontext *context, void *parameters, unsigned flags, CUdevice device), \
	  (context, parameters, flags, device))
#define CT_FORM_destroy(F) F((CUcontext context), (context))
#define CT_FORM_end_primary(F) F((CUdevice device), (device))
#define CT_FORM_host_alloc(F) \
	F((void **memory, size_t bytes, unsigned flags), (memory, bytes, flags))
#define CT_FORM_alloc_host(F) F((void **memory, size_t bytes), (memory, bytes))
#define CT_FORM_free_host(F) F((void *memory), (memory))
#define CT_FORM_host_register(F) \
	F((void *memory, size_t bytes, unsigned flags), (memory, bytes, flags))
#define CT_FORM_host_unregister(F) F((void *memory), (memory))
#define CT_FORM_get_attribute(F) \
	F((void *value, int attribute, CUdeviceptr address), (value, attribute, address))
#define CT_FORM_get_attributes(F) \
	F((unsigned count, int *attributes, void **values, CUdeviceptr address), \
	  (count, attributes, values, address))
/* clang-format on */

#define CT_FIRST(first, second) first
#define CT_SECOND_OF(first, second) second
#define CT_PARAMETERS(form) CT_FORM_##form(CT_FIRST)
#define CT_ARGUMENTS(form) CT_FORM_##form(CT_SECOND_OF)

/* An address as a function of that form. */
#define CT_AS(form, address) ((CUresult(*) CT_PARAMETERS(form))(address))

struct ct_entry_point {
	const char *name;
	void *wrapper;
	unsigned routes;
	CUstream default_stream;

	_Atomic(void *) driver; /* the driver's function, once the driver is loaded */
	_Atomic(void *) linked; /* what the exported symbol calls, for linked programs */
};

#define CT_NUMBER_CALL(symbol, ...) CT_AT_##symbol,
enum {
	CT_WRAPPED_CALLS(CT_NUMBER_CALL) CT_ENTRY_POINT_END
};

#pragma GCC visibility push(hidden)

extern struct ct_entry_point ct_entry_points[CT_ENTRY_POINT_END];

/* lookup.c: the wrapper of a driver's function, or `address` itself if it has none. */
void *ct_wrap(void *address);

/* lookup.c: the same for what the driver's cuGetProcAddress gave for `name`. */
void *ct_wrap_lookup(const char *name, void *address);

/* lookup.c: fills in `linked`, and returns it. NULL if there is no such function. */
void *ct_link(struct ct_entry_point *entry);

/* lookup.c: a symbol of the driver, if that is loaded. */
void *ct_driver_symbol(const char *name);

/* lookup.c: the definition that follows this library's, or NULL. */
void *ct_next_symbol(const char *name);

/* lookup.c: whether linking and cuGetProcAddress lead to this wrapper, and to no other. */
bool ct_is_sole_wrapper(const struct ct_entry_point *entry);

/* lookup.c: the dlsym of another preloaded library, or NULL. */
void *ct_other_dlsym(void);

/* lookup.c: whether that dlsym gives functions of its own for any of the wrapped calls. */
bool ct_is_driver_hooked(void);

/* library.c: names the library that holds `address` as a reason why calls may not be tuned. */
void ct_note_other_hook(const void *address);

/* library.c: libcopytune-cuda, which the first call loads. If it is NULL, nothing is tuned. */
const struct ct_interface *ct_library(void);

/* library.c: the same and its bypass_bytes(), or zeros until it is loaded. */
extern _Atomic(const struct ct_interface *) ct_loaded_library;
extern atomic_size_t ct_bypass_bytes;

/* copies.c. `stream` NULL is the default one. */
CUresult ct_on_copy(const struct ct_entry_point *entry, enum ct_contract contract, void *dst,
		    const void *src, size_t bytes, CUstream stream);
CUresult ct_on_copy_2d(const struct ct_entry_point *entry, enum ct_contract contract,
		       const CUDA_MEMCPY2D *copy, CUstream stream);
CUresult ct_on_copy_3d(const struct ct_entry_point *entry, enum ct_contract contract,
		       const CUDA_MEMCPY3D *copy, bool is_peer, CUstream stream);
CUresult ct_on_peer(const struct ct_entry_point *entry, enum ct_contract contract, void *dst,
		    const void *src, size_t bytes, const CUcontext dst_and_src[2], CUstream stream);

/* The three forms of a call that takes attributes. */
enum ct_batch_form {
	CT_BATCH_12,
	CT_BATCH_13,
	CT_BATCH_OF_ONE, /* cuMemcpyWithAttributesAsync, and its 3D form */
};

struct ct_batch_arguments {
	void *const *dsts;
	const void *const *srcs;
	const size_t *sizes;
	size_t count;
	CUmemcpyAttributes *attributes;
	size_t *firsts, attribute_count;
	CUstream stream;
	enum ct_batch_form form;
	size_t *failed;
};

CUresult ct_on_batch(const struct ct_entry_point *entry,
		     const struct ct_batch_arguments *arguments);

struct ct_batch_3d_arguments {
	size_t count;
	CUDA_MEMCPY3D_BATCH_OP *operations;
	unsigned long long flags;
	CUstream stream;
	enum ct_batch_form form;
	size_t *failed;
};

CUresult ct_on_batch_3d(const struct ct_entry_point *entry,
			const struct ct_batch_3d_arguments *arguments);

#pragma GCC visibility pop
