/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/gpu/client.hpp"

#include <sysexits.h>

#include <algorithm>
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <numeric>

std::string format(const char *pattern, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(text, sizeof(text), pattern, arguments);
	va_end(arguments);
	return text;
}

void check_status(int status, const char *call, const char *file, int line)
{
	// The runtime and the driver number their errors alike.
	if (status)
		throw std::runtime_error(format("%s:%d: %s gave %d (%s)", file, line, call, status,
						cudaGetErrorName(cudaError_t(status))));
}

int run_on_gpu(int (*program)(const std::vector<std::string> &arguments), int argc, char **argv)
{
	cudaError_t status = cudaSetDevice(0);

	setvbuf(stdout, nullptr, _IOLBF, 0);
	if (status) {
		fprintf(stderr, "%s: no usable GPU: %s\n", argv[0], cudaGetErrorString(status));
		return EX_UNAVAILABLE;
	}
	try {
		return program({ argv + 1, argv + argc });
	} catch (const std::exception &error) {
		fprintf(stderr, "%s: %s\n", argv[0], error.what());
		return 1;
	}
}

bool is_selected(const std::string &name, const std::vector<std::string> &parts)
{
	for (const std::string &part : parts)
		if (name.find(part) != name.npos)
			return true;
	return parts.empty();
}

void *driver_function(const char *name, unsigned version)
{
	void *function = nullptr;

	CHECK(cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault));
	if (!function)
		throw std::runtime_error(format("the driver lacks %s", name));
	return function;
}

int device_attribute(cudaDeviceAttr attribute)
{
	int value;

	CHECK(cudaDeviceGetAttribute(&value, attribute, 0));
	return value;
}

size_t uniform(Random &random, size_t least, size_t most)
{
	return least + random() % (most - least + 1);
}

size_t log_uniform(Random &random, size_t least, size_t most)
{
	double fraction = std::ldexp(random() >> 11, -53);

	return std::clamp<size_t>(least * std::pow((most + 1.0) / least, fraction), least, most);
}

std::vector<size_t> shuffled_indices(Random &random, size_t count)
{
	std::vector<size_t> indices(count);

	std::iota(indices.begin(), indices.end(), 0);
	for (size_t i = 1; i < count; i++)
		std::swap(indices[i], indices[uniform(random, 0, i)]);
	return indices;
}

Memory allocate(Kind kind, size_t bytes)
{
	void *start = nullptr;

	switch (kind) {
	case Kind::device:
		CHECK(cudaMalloc(&start, bytes));
		return Memory(static_cast<unsigned char *>(start), cudaFree);
	case Kind::managed:
		CHECK(cudaMallocManaged(&start, bytes));
		return Memory(static_cast<unsigned char *>(start), cudaFree);
	case Kind::pinned:
		CHECK(cudaMallocHost(&start, bytes));
		return Memory(static_cast<unsigned char *>(start), cudaFreeHost);
	case Kind::pageable:
		break;
	}
	// Whole pages of any size, so that it can be registered.
	if (posix_memalign(&start, 64 * KiB, bytes))
		throw std::bad_alloc();
	return Memory(static_cast<unsigned char *>(start), free);
}

const char *Route::name() const
{
	return copytune_route_name(id);
}

bool Route::is_pageable() const
{
	return src == Kind::pageable || dst == Kind::pageable;
}

Stream::Stream()
{
	CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

Stream::~Stream()
{
	cudaStreamDestroy(stream);
}

void Batch::add(void *dst, const void *src, size_t bytes)
{
	dsts.push_back(dst);
	srcs.push_back(src);
	sizes.push_back(bytes);
}

cudaError_t runtime_batch(Batch &batch, unsigned flags, cudaStream_t stream,
			  cudaMemcpySrcAccessOrder order)
{
	cudaMemcpyAttributes attributes = {};
	size_t first = 0;

	attributes.srcAccessOrder = order;
	attributes.flags = flags;
#if CUDART_VERSION < 13000
	size_t failed;

	return cudaMemcpyBatchAsync(batch.dsts.data(), const_cast<void **>(batch.srcs.data()),
				    batch.sizes.data(), batch.sizes.size(), &attributes, &first, 1,
				    &failed, stream);
#else
	return cudaMemcpyBatchAsync(batch.dsts.data(), batch.srcs.data(), batch.sizes.data(),
				    batch.sizes.size(), &attributes, &first, 1, stream);
#endif
}

static cudaError_t runtime_batch_3d(const cudaMemcpy3DParms &volume, cudaMemcpySrcAccessOrder order,
				    unsigned flags, cudaStream_t stream)
{
	cudaMemcpy3DBatchOp operation = {};

	operation.src.type = operation.dst.type = cudaMemcpyOperandTypePointer;
	operation.src.op.ptr = { volume.srcPtr.ptr, volume.srcPtr.pitch, volume.srcPtr.ysize, {} };
	operation.dst.op.ptr = { volume.dstPtr.ptr, volume.dstPtr.pitch, volume.dstPtr.ysize, {} };
	operation.extent = volume.extent;
	operation.srcAccessOrder = order;
	operation.flags = flags;
#if CUDART_VERSION >= 13000
	return cudaMemcpy3DBatchAsync(1, &operation, 0, stream);
#else
	size_t failed;

	return cudaMemcpy3DBatchAsync(1, &operation, &failed, 0, stream);
#endif
}

cudaError_t Copy::call(unsigned char *dst, const unsigned char *src, cudaStream_t stream,
		       Batch batch) const
{
	cudaMemcpy3DParms volume = {};

	volume.srcPtr = { const_cast<unsigned char *>(src), src_pitch, width, count };
	volume.dstPtr = { dst, dst_pitch, width, count };
	volume.extent = { width, std::max<size_t>(count - 1, 1), depth };
	volume.kind = direction;
	switch (form) {
	case Form::sync:
		return cudaMemcpy(dst, src, width, direction);
	case Form::async:
		return cudaMemcpyAsync(dst, src, width, direction, stream);
	case Form::sync_2d:
		return cudaMemcpy2D(dst, dst_pitch, src, src_pitch, width, count, direction);
	case Form::async_2d:
		return cudaMemcpy2DAsync(dst, dst_pitch, src, src_pitch, width, count, direction,
					 stream);
	case Form::sync_3d:
		return cudaMemcpy3D(&volume);
	case Form::async_3d:
		return cudaMemcpy3DAsync(&volume, stream);
	case Form::batch_3d:
		return runtime_batch_3d(volume, order, flags, stream);
	case Form::batch:
		break;
	}
	for (size_t i = 0; i < count; i++)
		batch.add(dst + i * dst_pitch, src + i * src_pitch, width);
	return runtime_batch(batch, flags, stream, order);
}

int copytune_batch(const Batch &batch, cudaStream_t stream, copytune_goal goal)
{
	copytune_options options = COPYTUNE_OPTIONS_INIT;

	if (goal == COPYTUNE_GOAL_DEFAULT)
		return copytune_memcpy_batch_async(batch.dsts.data(), batch.srcs.data(),
						   batch.sizes.data(), batch.sizes.size(), stream);
	options.goal = goal;
	return copytune_memcpy_batch_async_ex(batch.dsts.data(), batch.srcs.data(),
					      batch.sizes.data(), batch.sizes.size(), stream,
					      &options);
}
