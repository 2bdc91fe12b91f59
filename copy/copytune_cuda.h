/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libcopytune-cuda: copies a batch the way that is fastest on this host.
 *
 * Each call enqueues its copies on `stream` and returns. The copies run in the stream's order, but
 * in no order among themselves, so no destination may overlap another entry's source or
 * destination. The arrays may be reused as soon as the call returns. The memory that they point
 * to, pageable memory included, must live until the stream has carried the copy out.
 *
 * Two things can make a call wait. Pageable memory can, as it does the driver's own batch call. And
 * one call in each context loads the copy kernel, which like the first launch of any kernel waits
 * for those that are running. That is never a single copy nor one of the first eight batches, but
 * comes once batches have lost clearly more without the kernel than a load costs. Blocks with
 * indices on the device are the exception; see copytune_copy_blocks_async().
 *
 * Unless the call or the host names the latency or throughput goal, the choice follows how long the
 * stream's copies are waiting for other work. The library samples that with events, which no copy
 * waits for.
 *
 * Any stream works: the default streams, one that is being captured, one of another context than
 * the current. Entries of size 0 are skipped, whatever their pointers. All calls are thread-safe,
 * and leave the current context as it was.
 *
 * Each returns a CUresult value: 0 on success; 1 (CUDA_ERROR_INVALID_VALUE), with nothing enqueued,
 * for a NULL pointer with a size or for invalid options; 3 (CUDA_ERROR_NOT_INITIALIZED) where there
 * is no driver; else the driver's own error, after which some of the copies may be enqueued.
 *
 * Pageable memory may be staged through up to 64 MiB of pinned memory a GPU, by the caller and by
 * threads of the library's own. Neither exists until a copy needs it. The threads take only idle
 * CPUs, and a fault in that memory reaches its handler on the calling thread.
 *
 * In the environment, COPYTUNE_KERNEL=0 turns the copy kernel off and COPYTUNE_STAGED=0 staging.
 * COPYTUNE_THREADS=N limits the threads that copy, the callers included. COPYTUNE_SUMMARY=1 prints
 * a table of the copies at exit.
 */
#ifndef COPYTUNE_CUDA_H
#define COPYTUNE_CUDA_H

#include "copytune.h"

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st; /* what cudaStream_t and CUstream point to */

/* The call may wait for a copy to or from pageable memory, which is often faster. */
#define COPYTUNE_MAY_BLOCK 0x100U

/* Since 1.1. The call does not load the copy kernel, though it uses one that is loaded. */
#define COPYTUNE_NO_LOAD 0x200U

/*
 * Since 1.1. Pageable sources are ready, and are read before the call returns, as by
 * cudaMemcpyAsync. They may then be changed or freed. Under capture they are read at each replay.
 */
#define COPYTUNE_READ_NOW 0x400U

/* Start from COPYTUNE_OPTIONS_INIT. Later releases may append members, whose default is 0. */
struct copytune_options {
	size_t size; /* of this struct */
	enum copytune_goal goal;
	/*
	 * A promise that every entry takes this route, which saves the pointer queries. With d2d,
	 * h2d or d2h, a kernel on the stream's device must be able to use the addresses as they
	 * are.
	 */
	enum copytune_route route;
	unsigned flags;    /* COPYTUNE_NO_KERNEL, _NO_LOOP, _NO_LOAD, _MAY_BLOCK, _READ_NOW */
	unsigned reserved; /* 0 */
};

#define COPYTUNE_OPTIONS_INIT                                                                      \
	{                                                                                          \
		sizeof(struct copytune_options), COPYTUNE_GOAL_DEFAULT, COPYTUNE_ROUTE_UNKNOWN, 0, \
			0                                                                          \
	}

int copytune_memcpy_async(void *dst, const void *src, size_t size, struct CUstream_st *stream);

int copytune_memcpy_batch_async(void *const *dsts, const void *const *srcs, const size_t *sizes,
				size_t count, struct CUstream_st *stream);

/* `options` may be NULL. */
int copytune_memcpy_batch_async_ex(void *const *dsts, const void *const *srcs, const size_t *sizes,
				   size_t count, struct CUstream_st *stream,
				   const struct copytune_options *options);

/*
 * Since 1.1. Copies `height` rows of `width` bytes, which lie a pitch apart, and never writes
 * between them. These are cudaMemcpy2DAsync's arguments less the kind, at any alignment. A pitch
 * below the width, or sizes that overflow, give 1. A copy to pageable memory returns once it is
 * done.
 */
int copytune_memcpy_2d_async(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
			     size_t width, size_t height, struct CUstream_st *stream);

/*
 * Since 1.1. Blocks of one size at the same places in each of several layers, as in a KV cache.
 * Zero it and set `size`. Later releases may append members, whose default is 0.
 */
struct copytune_blocks {
	size_t size; /* of this struct */
	size_t layer_count, block_bytes;
	size_t index_count; /* on each side */
	size_t index_bytes; /* 4 for int32_t, or 8 for int64_t */

	void *const *dst_layers; /* in host memory: the address of each layer's block 0 */
	size_t dst_stride_bytes; /* from one block to the next; at least `block_bytes` */
	size_t dst_blocks;       /* that each layer has; below 2^32 */
	const void *dst_indices; /* on the host or the device; NULL for 0, 1, 2 and so on */

	const void *const *src_layers;
	size_t src_stride_bytes;
	size_t src_blocks;
	const void *src_indices;

	/* Optional, in device or pinned memory. Set to 1 in stream order if a block is skipped. */
	unsigned *out_of_range;
};

/*
 * Since 1.1. For each layer and each i, copies block src_indices[i] of that layer's source to block
 * dst_indices[i] of its destination. `options` may be NULL.
 *
 * Indices on the host, pinned or not, are read during the call. One that is out of range gives 1,
 * with nothing enqueued. Indices in device or managed memory are read in stream order, so a graph
 * replays with new ones. One that is out of range has its block skipped in every layer.
 *
 * Only the copy kernel can read those without a wait, so the first such call loads it. Where it is
 * ruled out, or cannot reach the blocks, as in pageable memory, the call waits for the stream
 * instead. Under capture it then gives 900 (CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED).
 */
int copytune_copy_blocks_async(const struct copytune_blocks *blocks, struct CUstream_st *stream,
			       const struct copytune_options *options);

/*
 * Loads the copy kernel into the stream's context now, which waits for every running kernel and
 * takes 2 MiB each of device and pinned memory. Calls with COPYTUNE_NO_LOAD never load it
 * themselves, nor do those under COPYTUNE_GOAL_BUSY that have another way. Call it before capturing
 * batches, and again after cudaDeviceReset(). If it fails, or COPYTUNE_KERNEL=0 makes it do
 * nothing, copies work without the kernel.
 */
int copytune_load_kernel(struct CUstream_st *stream);

/* In code built for per-thread default streams, stream 0 is the per-thread stream. */
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || defined(__CUDA_API_PER_THREAD_DEFAULT_STREAM)
static inline struct CUstream_st *copytune_per_thread(struct CUstream_st *stream)
{
	return stream ? stream : (struct CUstream_st *)0x2;
}
#define copytune_memcpy_async(dst, src, size, stream)                                              \
	copytune_memcpy_async(dst, src, size, copytune_per_thread(stream))
#define copytune_memcpy_batch_async(dsts, srcs, sizes, count, stream)                              \
	copytune_memcpy_batch_async(dsts, srcs, sizes, count, copytune_per_thread(stream))
#define copytune_memcpy_batch_async_ex(dsts, srcs, sizes, count, stream, options)                  \
	copytune_memcpy_batch_async_ex(dsts, srcs, sizes, count, copytune_per_thread(stream),      \
				       options)
#define copytune_memcpy_2d_async(dst, dst_pitch, src, src_pitch, width, height, stream)            \
	copytune_memcpy_2d_async(dst, dst_pitch, src, src_pitch, width, height,                    \
				 copytune_per_thread(stream))
#define copytune_copy_blocks_async(blocks, stream, options)                                        \
	copytune_copy_blocks_async(blocks, copytune_per_thread(stream), options)
#endif

#ifdef __cplusplus
}
#endif

#endif
