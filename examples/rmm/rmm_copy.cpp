/* SPDX-License-Identifier: Apache-2.0 */
// Copies between rmm::device_buffers from a pool: once by the runtime's own batch call with
// copytune's flags, and once by copytune's batch call. Checks the bytes, then times each way.
// The bytes are read back into pinned memory from a pool over copytune_pinned_resource.
#include <copytune_cuda.h>
#include <cuda_runtime.h>

#include <rmm/cuda_stream.hpp>
#include <rmm/device_buffer.hpp>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "pinned_resource.hpp"

struct batch {
	std::vector<void *> dsts;
	std::vector<const void *> srcs;
	std::vector<size_t> sizes;
};

// Takes a cudaError_t or a CUresult.
static void check(int status, const std::string &call)
{
	if (status != 0)
		throw std::runtime_error(call + " failed with CUDA error " +
					 std::to_string(status));
}

static void copy_by_flags(const batch &copies, cudaStream_t stream)
{
	cudaMemcpyAttributes attributes{};
	int device = rmm::get_current_cuda_device().value();

	attributes.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
	attributes.flags = copytune_flags(device, copies.sizes.data(), copies.sizes.size());
	check(cudaMemcpyBatchAsync(copies.dsts.data(), copies.srcs.data(), copies.sizes.data(),
				   copies.sizes.size(), attributes, stream),
	      "cudaMemcpyBatchAsync");
}

static void copy_by_batch_call(const batch &copies, cudaStream_t stream)
{
	check(copytune_memcpy_batch_async(copies.dsts.data(), copies.srcs.data(),
					  copies.sizes.data(), copies.sizes.size(), stream),
	      "copytune_memcpy_batch_async");
}

using copier = void (*)(const batch &, cudaStream_t);

static double median_us(copier copy, const batch &copies, const rmm::cuda_stream &stream)
{
	std::vector<double> times_us(51);

	for (double &time_us : times_us) {
		auto start = std::chrono::steady_clock::now();

		copy(copies, stream.value());
		stream.synchronize();
		std::chrono::duration<double, std::micro> time =
			std::chrono::steady_clock::now() - start;
		time_us = time.count();
	}
	std::ranges::sort(times_us);
	return times_us[times_us.size() / 2];
}

static void run(const char *name, copier copy, rmm::mr::pool_memory_resource &pool,
		rmm::mr::pool_memory_resource &pinned_pool, const rmm::cuda_stream &stream)
{
	std::mt19937 random(1);
	std::vector<std::vector<unsigned char>> contents(256);
	std::vector<rmm::device_buffer> srcs, dsts;
	batch copies;

	for (auto &bytes : contents) {
		bytes.resize(1 + random() % 65536);
		std::ranges::generate(bytes, std::ref(random));
		copies.sizes.push_back(bytes.size());
		copies.srcs.push_back(
			srcs.emplace_back(bytes.data(), bytes.size(), stream, pool).data());
		copies.dsts.push_back(dsts.emplace_back(bytes.size(), stream, pool).data());
		// The pool may hand back memory that holds the previous run's result.
		check(cudaMemsetAsync(copies.dsts.back(), 0, bytes.size(), stream.value()),
		      "cudaMemsetAsync");
	}

	copy(copies, stream.value());
	stream.synchronize();
	for (size_t i = 0; i < contents.size(); i++) {
		rmm::device_buffer bytes(dsts[i], stream, pinned_pool);

		stream.synchronize();
		if (std::memcmp(bytes.data(), contents[i].data(), bytes.size()) != 0)
			throw std::runtime_error("buffer " + std::to_string(i) + " differs");
	}
	std::printf("%-18s %zu buffers checked, %.1f us\n", name, contents.size(),
		    median_us(copy, copies, stream));
}

int main()
{
	try {
		rmm::cuda_stream stream;
		rmm::mr::pool_memory_resource pool{ rmm::mr::cuda_memory_resource{}, 64 << 20 };
		rmm::mr::pool_memory_resource pinned_pool{ copytune_pinned_resource{}, 64 << 20 };
		int device = rmm::get_current_cuda_device().value();

		std::printf("threshold: %zu bytes (%s)\n", copytune_threshold(device),
			    copytune_source_name(copytune_threshold_source(device)));
		// Or the first batches would go without the kernel, until its load had paid.
		copytune_load_kernel(stream.value());
		run("by flags:", copy_by_flags, pool, pinned_pool, stream);
		run("by the batch call:", copy_by_batch_call, pool, pinned_pool, stream);
	} catch (const std::exception &error) {
		std::fprintf(stderr, "rmm_copy: %s\n", error.what());
		return 1;
	}
}
