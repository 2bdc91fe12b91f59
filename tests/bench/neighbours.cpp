/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/bench/neighbours.hpp"

#include <dlfcn.h>
#include <library_types.h>

#include "tests/gpu/kernels.hpp"

// Found at run time, so that the benchmark builds with a toolkit that lacks it.
template <typename... Arguments> static void cublas(const char *name, Arguments... arguments)
{
	static void *library =
		dlopen(format("libcublas.so.%d", CUDART_VERSION / 1000).c_str(), RTLD_NOW);

	if (!library)
		throw std::runtime_error("cuBLAS is not installed");
	check_status(reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...),
		     name, __FILE__, __LINE__);
}

Neighbour product(int size)
{
	constexpr int plain = 0, transposed = 1, compute_32f = 68, default_algorithm = -1;
	static const float one = 1, zero = 0;
	static void *handle;
	size_t bytes = size_t(2) * size * size;
	Memory memory = allocate(Kind::device, 3 * bytes);
	std::vector<uint16_t> numbers(bytes);
	Random random;

	// Signs and mantissas at random, between 1/2 and 1: zeros would draw less power than real
	// data.
	for (uint16_t &number : numbers)
		number = 0x3f00 | (random() & 0x807f);
	CHECK(cudaMemcpy(memory.get(), numbers.data(), 2 * bytes, cudaMemcpyDefault));
	if (!handle)
		cublas("cublasCreate_v2", &handle);

	auto enqueue = [=](cudaStream_t stream) {
		unsigned char *a = memory.get();

		cublas("cublasSetStream_v2", handle, stream);
		cublas("cublasGemmEx", handle, transposed, plain, size, size, size, &one, a,
		       CUDA_R_16BF, size, a + bytes, CUDA_R_16BF, size, &zero, a + 2 * bytes,
		       CUDA_R_16BF, size, compute_32f, default_algorithm);
	};

	return { format("products of %d", size), enqueue, true };
}

static Neighbour transfers(const char *name, Route route)
{
	constexpr size_t bytes = 32 * MiB;
	Memory dst = allocate(route.dst, bytes), src = allocate(route.src, bytes);

	return { name, [=](cudaStream_t on) {
			CHECK(cudaMemcpyAsync(dst.get(), src.get(), bytes, cudaMemcpyDefault, on));
		} };
}

std::vector<Neighbour> all_neighbours()
{
	constexpr size_t scaled_bytes = 512 * MiB;
	Memory scaled = allocate(Kind::device, scaled_bytes);
	std::vector<Neighbour> neighbours;

	try {
		neighbours = { product(4096), product(8192) };
		neighbours.push_back({ "the same stream's products of 4096", neighbours[0].enqueue,
				       false, true });
	} catch (const std::exception &error) {
		printf("Warning: no products: %s\n", error.what());
	}
	neighbours.push_back({ "a memory-bound kernel", [=](cudaStream_t on) {
				      CHECK(launch_scale(scaled.get(), scaled_bytes, on));
			      } });
	neighbours.push_back(transfers("uploads of 32 MiB", h2d));
	neighbours.push_back(transfers("downloads of 32 MiB", d2h));
	return neighbours;
}
