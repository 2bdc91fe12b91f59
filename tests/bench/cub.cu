/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/bench/cub.hpp"

#include <cub/device/device_memcpy.cuh>

cudaError_t cub_batched(void *scratch, size_t &scratch_bytes, void *table, size_t count,
			cudaStream_t stream)
{
	void **srcs = static_cast<void **>(table), **dsts = srcs + count;
	size_t *sizes = reinterpret_cast<size_t *>(dsts + count);

	return cub::DeviceMemcpy::Batched(scratch, scratch_bytes, srcs, dsts, sizes, count, stream);
}
