/* SPDX-License-Identifier: Apache-2.0 */
// The clients' own kernels. Each function enqueues one, and returns the launch's status.
#pragma once

#include <cuda_runtime_api.h>

struct Comparison {
	const unsigned char *left, *right;
	size_t bytes;
};

cudaError_t launch_empty(cudaStream_t stream);

// Non-zero bytes that depend on `seed` and do not repeat at any power of two.
cudaError_t launch_fill(void *start, size_t bytes, unsigned seed, cudaStream_t stream);

// Sets `*differs` to 1 + the index of some pair that differs, if any does.
cudaError_t launch_compare(const Comparison *pairs, size_t count, size_t *differs,
			   cudaStream_t stream);

// Reads and writes `bytes`, a multiple of 16 KiB, in many short blocks.
cudaError_t launch_scale(void *start, size_t bytes, cudaStream_t stream);

// A 2D copy as anyone would write it: a thread for each word, of 16, 4 or 1 bytes.
cudaError_t launch_plain_2d(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
			    size_t width, size_t height, cudaStream_t stream);

// Fills the GPU `waves` times over with blocks that spin for `block_us`. The first sets `*started`.
cudaError_t launch_load(unsigned waves, unsigned block_us, volatile int *started,
			cudaStream_t stream);

// One thread that spins until `*open` is set, or for `limit_us`. `open` may be null.
cudaError_t launch_gate(const volatile int *open, unsigned limit_us, cudaStream_t stream);

// The same with one warp, or with as many blocks as the SMs hold. The first sets `*started`.
// Those that are pending together must share `open`.
cudaError_t launch_hold(bool fills_sms, const volatile int *open, unsigned limit_us,
			volatile int *started, cudaStream_t stream);
