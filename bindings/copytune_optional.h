/*
 * copytune without the dependency: copy this one file into a C99 or C++11 project.
 * SPDX-License-Identifier: Apache-2.0
 *
 * The first call that needs libcopytune or libcopytune-cuda looks for it with dlopen, once for each
 * program or shared library that includes this file. Every function is thread-safe, and the search
 * leaves errno alone. Before glibc 2.34, link with -ldl -pthread.
 *
 * `device` is a CUDA ordinal, or -1 for the host as a whole. libcopytune(3) and libcopytune-cuda(3)
 * describe the functions that these stand for.
 */
#ifndef COPYTUNE_OPTIONAL_H
#define COPYTUNE_OPTIONAL_H

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>

/* Nothing was done: take your own path. No CUresult or cudaError_t has this value. */
#define COPYTUNE_OPTIONAL_UNAVAILABLE (-1)

#ifdef __cplusplus
#define COPYTUNE_OPTIONAL_NULL nullptr
#define COPYTUNE_OPTIONAL_CAST(type, value) reinterpret_cast<type>(value)
extern "C" {
#else
#define COPYTUNE_OPTIONAL_NULL NULL
#define COPYTUNE_OPTIONAL_CAST(type, value) ((type)(value))
#endif

struct CUstream_st; /* what cudaStream_t and CUstream point to */

/* struct copytune_options under a name of its own. Start from COPYTUNE_OPTIONAL_OPTIONS_INIT. */
struct copytune_optional_options {
	size_t size;
	int goal;  /* 0, or one of the goals below */
	int route; /* 0, or a promise: 1 d2d, 2 h2d, 3 d2h, 4 pageable-h2d, 5 pageable-d2h */
	unsigned flags, reserved;
};

#define COPYTUNE_OPTIONAL_OPTIONS_INIT                                                             \
	{                                                                                          \
		sizeof(struct copytune_optional_options), 0, 0, 0, 0                               \
	}

#define COPYTUNE_OPTIONAL_GOAL_LATENCY 1
#define COPYTUNE_OPTIONAL_GOAL_THROUGHPUT 2
#define COPYTUNE_OPTIONAL_GOAL_BUSY 3

#define COPYTUNE_OPTIONAL_NO_KERNEL 0x1U
#define COPYTUNE_OPTIONAL_NO_LOOP 0x2U
#define COPYTUNE_OPTIONAL_MAY_BLOCK 0x100U

/* libcopytune-cuda 1.0 refuses these, with 1. */
#define COPYTUNE_OPTIONAL_NO_LOAD 0x200U
#define COPYTUNE_OPTIONAL_READ_NOW 0x400U

/* struct copytune_blocks under a name of its own. Zero it and set `size`. */
struct copytune_optional_blocks {
	size_t size;
	size_t layer_count, block_bytes, index_count, index_bytes;
	void *const *dst_layers;
	size_t dst_stride_bytes, dst_blocks;
	const void *dst_indices;
	const void *const *src_layers;
	size_t src_stride_bytes, src_blocks;
	const void *src_indices;
	unsigned *out_of_range;
};

struct copytune_optional_state_v4 {
	pthread_once_t policy_once, copy_once;
	size_t (*threshold)(int device);
	unsigned (*flags)(int device, const size_t *sizes, size_t count);
	int (*batch)(void *const *dsts, const void *const *srcs, const size_t *sizes, size_t count,
		     struct CUstream_st *stream, const struct copytune_optional_options *options);
	int (*load_kernel)(struct CUstream_st *stream);
	int (*copy_2d)(void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width,
		       size_t height, struct CUstream_st *stream);
	int (*blocks)(const struct copytune_optional_blocks *blocks, struct CUstream_st *stream,
		      const struct copytune_optional_options *options);
	int (*host_alloc)(void **memory, size_t size, unsigned flags);
	int (*host_free)(void *memory);
};

/* Weak, so that source files share it; hidden, so that libraries with their own copies do not. */
extern struct copytune_optional_state_v4 copytune_optional_v4;
__attribute__((weak,
	       visibility("hidden"))) struct copytune_optional_state_v4 copytune_optional_v4 = {
	PTHREAD_ONCE_INIT,      PTHREAD_ONCE_INIT,      COPYTUNE_OPTIONAL_NULL,
	COPYTUNE_OPTIONAL_NULL, COPYTUNE_OPTIONAL_NULL, COPYTUNE_OPTIONAL_NULL,
	COPYTUNE_OPTIONAL_NULL, COPYTUNE_OPTIONAL_NULL, COPYTUNE_OPTIONAL_NULL,
	COPYTUNE_OPTIONAL_NULL
};

/* `function` points to a function pointer, to which ISO C will not assign what dlsym returns. */
static inline void copytune_optional_bind(void *function, void *library, const char *name)
{
	void *address = library ? dlsym(library, name) : COPYTUNE_OPTIONAL_NULL;

	memcpy(function, &address, sizeof(address));
	dlerror(); /* a failure here is not the caller's to find */
}

static inline void copytune_optional_find_policy(void)
{
	int saved_errno = errno;
	void *library = dlopen("libcopytune.so.1", RTLD_NOW | RTLD_LOCAL);

	copytune_optional_bind(&copytune_optional_v4.threshold, library, "copytune_threshold");
	copytune_optional_bind(&copytune_optional_v4.flags, library, "copytune_flags");
	errno = saved_errno;
}

static inline void copytune_optional_find_copy(void)
{
	int saved_errno = errno;
	void *library = dlopen("libcopytune-cuda.so.1", RTLD_NOW | RTLD_LOCAL);

	copytune_optional_bind(&copytune_optional_v4.batch, library,
			       "copytune_memcpy_batch_async_ex");
	copytune_optional_bind(&copytune_optional_v4.load_kernel, library, "copytune_load_kernel");
	copytune_optional_bind(&copytune_optional_v4.copy_2d, library, "copytune_memcpy_2d_async");
	copytune_optional_bind(&copytune_optional_v4.blocks, library, "copytune_copy_blocks_async");
	copytune_optional_bind(&copytune_optional_v4.host_alloc, library, "copytune_host_alloc");
	copytune_optional_bind(&copytune_optional_v4.host_free, library, "copytune_host_free");
	errno = saved_errno;
}

/* copytune_threshold(), or 128 KiB without libcopytune. */
static inline size_t copytune_optional_threshold(int device)
{
	pthread_once(&copytune_optional_v4.policy_once, copytune_optional_find_policy);
	return copytune_optional_v4.threshold ? copytune_optional_v4.threshold(device) : 131072;
}

/*
 * copytune_flags(), or without libcopytune the fixed rule: cudaMemcpyFlagPreferOverlapWithCompute
 * when every copy is at most 128 KiB, else 0.
 */
static inline unsigned copytune_optional_flags(int device, const size_t *sizes, size_t count)
{
	size_t threshold;

	pthread_once(&copytune_optional_v4.policy_once, copytune_optional_find_policy);
	if (copytune_optional_v4.flags)
		return copytune_optional_v4.flags(device, sizes, count);
	threshold = copytune_optional_threshold(device);
	for (size_t i = 0; sizes && i < count; i++)
		if (sizes[i] > threshold)
			return 0;
	return 1;
}

static inline struct CUstream_st *copytune_optional_stream(struct CUstream_st *stream)
{
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(__CUDA_API_PER_THREAD_DEFAULT_STREAM)
	if (!stream)
		return COPYTUNE_OPTIONAL_CAST(struct CUstream_st *, 0x2); /* cudaStreamPerThread */
#endif
	return stream;
}

/* Each of these four gives COPYTUNE_OPTIONAL_UNAVAILABLE without libcopytune-cuda. */

static inline int copytune_optional_memcpy_batch_async_ex(
	void *const *dsts, const void *const *srcs, const size_t *sizes, size_t count,
	struct CUstream_st *stream, const struct copytune_optional_options *options)
{
	pthread_once(&copytune_optional_v4.copy_once, copytune_optional_find_copy);
	if (!copytune_optional_v4.batch)
		return COPYTUNE_OPTIONAL_UNAVAILABLE;
	return copytune_optional_v4.batch(dsts, srcs, sizes, count,
					  copytune_optional_stream(stream), options);
}

static inline int copytune_optional_memcpy_batch_async(void *const *dsts, const void *const *srcs,
						       const size_t *sizes, size_t count,
						       struct CUstream_st *stream)
{
	return copytune_optional_memcpy_batch_async_ex(dsts, srcs, sizes, count, stream,
						       COPYTUNE_OPTIONAL_NULL);
}

static inline int copytune_optional_memcpy_async(void *dst, const void *src, size_t size,
						 struct CUstream_st *stream)
{
	return copytune_optional_memcpy_batch_async(&dst, &src, &size, 1, stream);
}

static inline int copytune_optional_load_kernel(struct CUstream_st *stream)
{
	pthread_once(&copytune_optional_v4.copy_once, copytune_optional_find_copy);
	if (!copytune_optional_v4.load_kernel)
		return COPYTUNE_OPTIONAL_UNAVAILABLE;
	return copytune_optional_v4.load_kernel(copytune_optional_stream(stream));
}

/* These two give COPYTUNE_OPTIONAL_UNAVAILABLE without libcopytune-cuda 1.1 or later. */

static inline int copytune_optional_memcpy_2d_async(void *dst, size_t dst_pitch, const void *src,
						    size_t src_pitch, size_t width, size_t height,
						    struct CUstream_st *stream)
{
	pthread_once(&copytune_optional_v4.copy_once, copytune_optional_find_copy);
	if (!copytune_optional_v4.copy_2d)
		return COPYTUNE_OPTIONAL_UNAVAILABLE;
	return copytune_optional_v4.copy_2d(dst, dst_pitch, src, src_pitch, width, height,
					    copytune_optional_stream(stream));
}

static inline int
copytune_optional_copy_blocks_async(const struct copytune_optional_blocks *blocks,
				    struct CUstream_st *stream,
				    const struct copytune_optional_options *options)
{
	pthread_once(&copytune_optional_v4.copy_once, copytune_optional_find_copy);
	if (!copytune_optional_v4.blocks)
		return COPYTUNE_OPTIONAL_UNAVAILABLE;
	return copytune_optional_v4.blocks(blocks, copytune_optional_stream(stream), options);
}

/*
 * Both give COPYTUNE_OPTIONAL_UNAVAILABLE without libcopytune-cuda 1.2 or later: then call
 * cudaHostAlloc() and cudaFreeHost(). The search is made once, so within a program or shared
 * library both are available or neither is, and memory is freed by the function that matches its
 * allocation.
 */

static inline int copytune_optional_host_alloc(void **memory, size_t size, unsigned flags)
{
	pthread_once(&copytune_optional_v4.copy_once, copytune_optional_find_copy);
	if (!copytune_optional_v4.host_alloc)
		return COPYTUNE_OPTIONAL_UNAVAILABLE;
	return copytune_optional_v4.host_alloc(memory, size, flags);
}

static inline int copytune_optional_host_free(void *memory)
{
	pthread_once(&copytune_optional_v4.copy_once, copytune_optional_find_copy);
	if (!copytune_optional_v4.host_free)
		return COPYTUNE_OPTIONAL_UNAVAILABLE;
	return copytune_optional_v4.host_free(memory);
}

#ifdef __cplusplus
}
#endif

#undef COPYTUNE_OPTIONAL_NULL
#undef COPYTUNE_OPTIONAL_CAST

#endif
