/* SPDX-License-Identifier: Apache-2.0 */
// What every client of the CUDA runtime here needs: checked calls, memory, streams and batches.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include <copytune_cuda.h>

constexpr size_t KiB = 1024, MiB = 1024 * KiB, GiB = 1024 * MiB;

__attribute__((format(printf, 1, 2))) std::string format(const char *pattern, ...);

// Throws unless `call`, to the runtime, the driver or copytune, returns 0.
#define CHECK(call) check_status((call), #call, __FILE__, __LINE__)
void check_status(int status, const char *call, const char *file, int line);

// Runs `program`, and returns its exit status: 69 where there is no GPU, 1 if it throws.
int run_on_gpu(int (*program)(const std::vector<std::string> &arguments), int argc, char **argv);

// Whether `name` contains one of `parts`, or there are none.
bool is_selected(const std::string &name, const std::vector<std::string> &parts);

// A driver function, found at run time so that the programs link where there is no driver.
#define DRIVER(name) reinterpret_cast<decltype(&name)>(driver_function(#name))
void *driver_function(const char *name, unsigned version = 12000);

int device_attribute(cudaDeviceAttr attribute);

using Random = std::mt19937_64;

// Both include their bounds, and draw the same numbers under every standard library.
size_t uniform(Random &random, size_t least, size_t most);
size_t log_uniform(Random &random, size_t least, size_t most);
std::vector<size_t> shuffled_indices(Random &random, size_t count);

enum class Kind {
	device,
	pinned,
	pageable,
	managed
};

using Memory = std::shared_ptr<unsigned char>;
Memory allocate(Kind kind, size_t bytes);

struct Route {
	copytune_route id;
	Kind src, dst;

	const char *name() const;
	bool is_pageable() const;
};

constexpr Route d2d = { COPYTUNE_ROUTE_D2D, Kind::device, Kind::device };
constexpr Route h2d = { COPYTUNE_ROUTE_H2D, Kind::pinned, Kind::device };
constexpr Route d2h = { COPYTUNE_ROUTE_D2H, Kind::device, Kind::pinned };
constexpr Route pageable_h2d = { COPYTUNE_ROUTE_PAGEABLE_H2D, Kind::pageable, Kind::device };
constexpr Route pageable_d2h = { COPYTUNE_ROUTE_PAGEABLE_D2H, Kind::device, Kind::pageable };
constexpr Route direct_routes[] = { d2d, h2d, d2h };
constexpr Route all_routes[] = { d2d, h2d, d2h, pageable_h2d, pageable_d2h };

// One that does not synchronise with the legacy stream.
class Stream
{
      public:
	Stream();
	Stream(const Stream &) = delete;
	~Stream();

	operator cudaStream_t() const
	{
		return stream;
	}

      private:
	cudaStream_t stream = nullptr;
};

struct Batch {
	std::vector<void *> dsts;
	std::vector<const void *> srcs;
	std::vector<size_t> sizes;

	void add(void *dst, const void *src, size_t bytes);
};

// cudaMemcpyBatchAsync.
cudaError_t runtime_batch(Batch &batch, unsigned flags, cudaStream_t stream,
			  cudaMemcpySrcAccessOrder order = cudaMemcpySrcAccessOrderStream);

enum class Form {
	sync,
	async,
	sync_2d,
	async_2d,
	batch,
	sync_3d,
	async_3d,
	batch_3d
};

// One call to the runtime. It copies `count` rows or entries, of `width` bytes each.
struct Copy {
	Form form;
	size_t width, count, dst_pitch, src_pitch;
	cudaMemcpyKind direction = cudaMemcpyDefault;
	cudaMemcpySrcAccessOrder order = cudaMemcpySrcAccessOrderStream;
	unsigned flags = 0;
	size_t depth =
		1; // a 3D form has this many slices of `count` rows, and skips the last row of each

	// A batch begins with the entries in `batch`.
	cudaError_t call(unsigned char *dst, const unsigned char *src, cudaStream_t stream,
			 Batch batch = {}) const;
};

// libcopytune-cuda, with no hints but the goal.
int copytune_batch(const Batch &batch, cudaStream_t stream,
		   copytune_goal goal = COPYTUNE_GOAL_DEFAULT);
