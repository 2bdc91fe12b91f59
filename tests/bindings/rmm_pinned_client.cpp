/* SPDX-License-Identifier: Apache-2.0 */
// Uses examples/rmm/pinned_resource.hpp over the stand-in driver, and prints what each step gave.
#include <cuda.h>

#include <rmm/error.hpp>

#include <cstdio>
#include <cstring>

#include "pinned_resource.hpp"

// The stand-in exports this without the _v2 that cuda.h adds.
#undef cuCtxPushCurrent
extern "C" CUresult cuCtxPushCurrent(CUcontext context);

// The CUDA runtime cannot start on the stand-in, so these do the little that the resource needs.
cudaError_t cudaFree(void *)
{
	CUcontext context;

	if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent(context))
		return cudaErrorInitializationError;
	return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
	return static_cast<cudaError_t>(cuStreamSynchronize(stream));
}

static const char *kind_of(void *memory)
{
	CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
	unsigned type = 0;
	void *result = &type;

	cuPointerGetAttributes(1, &attribute, &result, reinterpret_cast<CUdeviceptr>(memory));
	return type == CU_MEMORYTYPE_HOST ? "pinned" : "unpinned";
}

static void use(cuda::mr::resource_ref<cuda::mr::host_accessible> resource, size_t bytes,
		size_t alignment)
{
	cuda::stream_ref stream{ cudaStream_t{} };

	try {
		void *memory = resource.allocate(stream, bytes, alignment);

		if (memory)
			std::memset(memory, 1, bytes);
		std::printf("%s, ", memory ? kind_of(memory) : "null");
		resource.deallocate(stream, memory, bytes, alignment);
		std::puts(memory ? kind_of(memory) : "null");
	} catch (const rmm::out_of_memory &) {
		std::puts("out_of_memory");
	} catch (const rmm::bad_alloc &) {
		std::puts("bad_alloc");
	}
}

int main()
{
	copytune_pinned_resource resource;

	use(resource, 0, 256);
	use(resource, 100, 256);
	use(resource, 8 << 20, 256);
	use(resource, 100, 4096);
	use(resource, size_t{ 1 } << 60, 256);
}
