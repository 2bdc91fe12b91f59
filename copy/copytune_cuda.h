/* SPDX-License-Identifier: Apache-2.0 */
/*
 * libcopytune-cuda: copies a batch, and pins memory, the way that is fastest on this host.
 *
 * Each copy call enqueues its copies on `stream` and returns. The copies run in the stream's order,
 * but in no order among themselves, so no destination may overlap another entry's source or
 * destination. The arrays may be reused as soon as the call returns. The memory that they point to,
 * pageable memory included, must live until the stream has carried the copy out.
 *
 * A call can block for two reasons. One is pageable memory, as with the driver's own batch call.
 * The other is loading the copy kernel, once in each context, which waits for every running kernel.
 * That happens only after batches have lost clearly more time without the kernel than a load costs,
 * and never for a single copy or for the first eight batches. copytune_copy_blocks_async() has one
 * exception to this.
 *
 * Unless the call or the host names the latency or throughput goal, the choice follows how long the
 * stream's copies are waiting for other work. The library samples that with events, which no copy
 * waits for.
 *
 * Any stream works: the default streams, a stream that is being captured, and a stream of a context
 * that is not current. All calls are thread-safe, and leave the current context as it was.
 *
 * Each call returns a CUresult value:
 *   0 on success;
 *   1 (CUDA_ERROR_INVALID_VALUE), with nothing enqueued, for an invalid argument;
 *   3 (CUDA_ERROR_NOT_INITIALIZED) if there is no driver;
 *   or else the driver's own error, after which some of the copies may be enqueued.
 *
 * Pageable memory may be staged through up to 62 MiB of pinned memory for each GPU, by the caller
 * and by the library's helper threads. Neither the memory nor the threads exist until a copy needs
 * them. The threads take only idle CPUs. A fault in pageable memory is raised on the calling
 * thread.
 *
 * In the environment, COPYTUNE_KERNEL=0 turns the copy kernel off, and COPYTUNE_STAGED=0 turns
 * staging off. COPYTUNE_THREADS=N limits the threads that copy, the callers included.
 * COPYTUNE_SUMMARY=1 prints a table of the copies at exit, and COPYTUNE_LOG=1 prints each choice
 * with its reason.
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

/*
 * Enqueues one copy, in any direction. A pageable source is read in stream order.
 *
 * dst, src: device, pinned, managed or pageable memory
 * size: in bytes; with 0 the pointers are ignored
 * stream: a cudaStream_t or CUstream
 *
 * Returns: 0, or an error as above. A NULL pointer with a size gives 1.
 * Since: 1.0
 */
int copytune_memcpy_async(void *dst, const void *src, size_t size, struct CUstream_st *stream);

/*
 * Enqueues a batch of copies, which may go in different directions.
 *
 * dsts, srcs, sizes: arrays in host memory, with one entry for each copy. An entry of size 0 is
 *   skipped, whatever its pointers.
 * count: the length of each array; with 0 the arrays are ignored
 * stream: a cudaStream_t or CUstream
 *
 * Returns: 0, or an error as above. A NULL array, or a NULL pointer with a size, gives 1.
 * Since: 1.0
 */
int copytune_memcpy_batch_async(void *const *dsts, const void *const *srcs, const size_t *sizes,
				size_t count, struct CUstream_st *stream);

/*
 * copytune_memcpy_batch_async() with options. The other parameters are the same.
 *
 * options: the goal, a promised route, and flags; or NULL for the defaults
 *
 * Returns: 0, or an error as above. An option that this release does not know gives 1.
 * Since: 1.0
 */
int copytune_memcpy_batch_async_ex(void *const *dsts, const void *const *srcs, const size_t *sizes,
				   size_t count, struct CUstream_st *stream,
				   const struct copytune_options *options);

/*
 * Enqueues a 2D copy, like cudaMemcpy2DAsync, at any alignment. It never writes between the rows. A
 * copy to pageable memory returns only when it is done.
 *
 * dst, src: the first row on each side
 * dst_pitch, src_pitch: the bytes from the start of one row to the start of the next
 * width, height: the bytes in each row, and the number of rows; either may be 0
 * stream: a cudaStream_t or CUstream
 *
 * Returns: 0, or an error as above. A pitch below the width, or sizes that overflow, give 1.
 * Since: 1.1
 */
int copytune_memcpy_2d_async(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
			     size_t width, size_t height, struct CUstream_st *stream);

/*
 * Since 1.1. Blocks of one size at the same offsets in each of several layers, as in a KV cache.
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
 * Enqueues copies of blocks by index. For each layer and each i, it copies block src_indices[i] of
 * that layer's source to block dst_indices[i] of its destination.
 *
 * Indices in host memory, pinned or not, are read during the call. Indices in device or managed
 * memory are read in stream order, so a graph can be replayed with new ones. If such an index is
 * out of range, its block is skipped in every layer.
 *
 * Only the copy kernel can read indices on the device without a wait, so the first such call loads
 * the kernel. If the kernel is ruled out, or cannot reach the blocks (as in pageable memory), the
 * call waits for the stream instead.
 *
 * blocks: the layers and the indices
 * stream: a cudaStream_t or CUstream
 * options: as for copytune_memcpy_batch_async_ex(), or NULL
 *
 * Returns: 0, or an error as above. An index in host memory that is out of range gives 1. A call
 *   that would have to wait under capture gives 900 (CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED).
 * Since: 1.1
 */
int copytune_copy_blocks_async(const struct copytune_blocks *blocks, struct CUstream_st *stream,
			       const struct copytune_options *options);

/*
 * Loads the copy kernel now. That waits for every running kernel, and takes 2 MiB each of device
 * and pinned memory. Call it before capturing batches, and again after cudaDeviceReset().
 *
 * Calls with COPYTUNE_NO_LOAD never load the kernel themselves. Calls under COPYTUNE_GOAL_BUSY load
 * it only if they have no other way to copy.
 *
 * stream: any stream of the context that is to have the kernel
 *
 * Returns: 0, also if COPYTUNE_KERNEL=0 makes it do nothing; or an error as above. After an error,
 *   copies work without the kernel.
 * Since: 1.0
 */
int copytune_load_kernel(struct CUstream_st *stream);

/*
 * Allocates pinned host memory, like cuMemHostAlloc but several times faster from 2 MiB up. The
 * pages are made on idle CPUs, as huge pages where Linux gives them, and are then registered. The
 * memory is used like the driver's, but is freed only by copytune_host_free(). The driver allocates
 * it where the policy says that is as fast, for write-combined memory, after any failure, and if
 * COPYTUNE_PINNING is 0.
 *
 * The memory belongs to the current context. If the thread has none, that is the primary context of
 * device 0, which must be in use. It becomes invalid when the context ends. Its pages are then
 * released by copytune_host_free(), or by the first allocation in a new context.
 *
 * memory: gets the address
 * size: in bytes
 * flags: 0, or CU_MEMHOSTALLOC_* bits, which equal those of cudaHostAlloc
 *
 * Returns: 0, or an error as above, which is the one that cuMemHostAlloc gives.
 * Since: 1.2
 */
int copytune_host_alloc(void **memory, size_t size, unsigned flags);

/*
 * Frees memory from copytune_host_alloc(). Like cuMemFreeHost, it waits for the GPU's work, and is
 * an error during a capture that is not relaxed.
 *
 * memory: the address that was returned, or NULL to do nothing
 *
 * Returns: 0, or an error as above. Memory that is not allocated, or whose context has ended, gives
 *   an error.
 * Since: 1.2
 */
int copytune_host_free(void *memory);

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
