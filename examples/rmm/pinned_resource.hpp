/* SPDX-License-Identifier: Apache-2.0 */
// A replacement for rmm::mr::pinned_host_memory_resource that allocates by copytune_host_alloc().
#pragma once

#include <copytune_cuda.h>
#include <cuda_runtime_api.h>

#include <rmm/aligned.hpp>
#include <rmm/error.hpp>

#include <cuda/memory_resource>
#include <cuda/stream>

#include <cstddef>
#include <string>

class copytune_pinned_resource
{
      public:
	void *allocate_sync(std::size_t bytes, std::size_t alignment = max_alignment)
	{
		void *memory = nullptr;

		if (bytes == 0)
			return nullptr;
		if (alignment > max_alignment)
			throw rmm::bad_alloc("pinned memory is aligned to at most 256 bytes");
		// copytune needs a context, and this has the runtime make one current.
		int status = cudaFree(nullptr);

		if (status == 0)
			status = copytune_host_alloc(&memory, bytes, cudaHostAllocDefault);
		if (status == 0)
			return memory;
		auto message = "allocating " + std::to_string(bytes) +
			       " bytes of pinned memory failed with CUDA error " +
			       std::to_string(status);

		if (status == cudaErrorMemoryAllocation)
			throw rmm::out_of_memory(message);
		throw rmm::bad_alloc(message);
	}

	void deallocate_sync(void *memory, std::size_t, std::size_t = max_alignment) noexcept
	{
		if (memory)
			copytune_host_free(memory);
	}

	void *allocate(cuda::stream_ref, std::size_t bytes, std::size_t alignment = max_alignment)
	{
		return allocate_sync(bytes, alignment);
	}

	void deallocate(cuda::stream_ref stream, void *memory, std::size_t bytes,
			std::size_t alignment = max_alignment) noexcept
	{
		cudaStreamSynchronize(stream.get());
		deallocate_sync(memory, bytes, alignment);
	}

	// Any instance can free the memory of another.
	bool operator==(const copytune_pinned_resource &) const = default;

	friend constexpr void get_property(const copytune_pinned_resource &,
					   cuda::mr::host_accessible) noexcept
	{
	}

	friend constexpr void get_property(const copytune_pinned_resource &,
					   cuda::mr::device_accessible) noexcept
	{
	}

      private:
	static constexpr std::size_t max_alignment = rmm::CUDA_ALLOCATION_ALIGNMENT;
};

static_assert(cuda::mr::resource_with<copytune_pinned_resource, cuda::mr::host_accessible,
				      cuda::mr::device_accessible>);
