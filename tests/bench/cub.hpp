/* SPDX-License-Identifier: Apache-2.0 */
// cub::DeviceMemcpy::Batched, apart because it is slow to compile.
#pragma once

#include <cuda_runtime_api.h>

// `table` is on the device: `count` sources, then as many destinations, then as many sizes.
// With a null `scratch` it only sets `scratch_bytes`.
cudaError_t cub_batched(void *scratch, size_t &scratch_bytes, void *table, size_t count,
			cudaStream_t stream);
