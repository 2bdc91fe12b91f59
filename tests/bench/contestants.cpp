/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/bench/contestants.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "tests/bench/cub.hpp"

int copy_in_loop(Batch &batch, cudaStream_t stream)
{
	int status = 0;

	for (size_t i = 0; i < batch.sizes.size() && !status; i++)
		status = cudaMemcpyAsync(batch.dsts[i], batch.srcs[i], batch.sizes[i],
					 cudaMemcpyDefault, stream);
	return status;
}

int copy_by_fixed_rule(Batch &batch, cudaStream_t stream)
{
	bool small = std::all_of(batch.sizes.begin(), batch.sizes.end(),
				 [](size_t bytes) { return bytes <= 128 * KiB; });

	return runtime_batch(batch, small ? cudaMemcpyFlagPreferOverlapWithCompute : 0, stream);
}

static int copy_by_tuned_flags(Batch &batch, cudaStream_t stream)
{
	return runtime_batch(batch, copytune_flags(0, batch.sizes.data(), batch.sizes.size()),
			     stream);
}

// CUB at its best: nothing is allocated in the call, and its table goes up in one pinned copy.
static Contestant make_cub(size_t count)
{
	size_t column_bytes = count * sizeof(void *), scratch_bytes = 0;
	Memory staging = allocate(Kind::pinned, 3 * column_bytes);
	Memory table = allocate(Kind::device, 3 * column_bytes);

	CHECK(cub_batched(nullptr, scratch_bytes, table.get(), count, nullptr));

	Memory scratch = allocate(Kind::device, scratch_bytes);
	auto submit = [=](Batch &batch, cudaStream_t stream) mutable {
		memcpy(staging.get(), batch.srcs.data(), column_bytes);
		memcpy(staging.get() + column_bytes, batch.dsts.data(), column_bytes);
		memcpy(staging.get() + 2 * column_bytes, batch.sizes.data(), column_bytes);

		cudaError_t status = cudaMemcpyAsync(table.get(), staging.get(), 3 * column_bytes,
						     cudaMemcpyHostToDevice, stream);

		return status ? status
			      : cub_batched(scratch.get(), scratch_bytes, table.get(), count,
					    stream);
	};

	return { "cub", submit };
}

static Contestant with_flags(const char *name, unsigned flags)
{
	return { name,
		 [=](Batch &batch, cudaStream_t on) { return runtime_batch(batch, flags, on); } };
}

static decltype(&copytune_memcpy_batch_async_ex) other_release;

void load_other_release(const std::string &path, cudaStream_t stream)
{
	void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);

	if (!library)
		throw std::runtime_error(dlerror());
	other_release = reinterpret_cast<decltype(other_release)>(
		dlsym(library, "copytune_memcpy_batch_async_ex"));
	if (!other_release)
		throw std::runtime_error(path + " is no libcopytune-cuda");
	CHECK(reinterpret_cast<decltype(&copytune_load_kernel)>(
		dlsym(library, "copytune_load_kernel"))(stream));
}

bool has_other_release()
{
	return other_release;
}

static Contestant of_other_release(copytune_goal goal)
{
	copytune_options options = COPYTUNE_OPTIONS_INIT;

	options.goal = goal;
	return { "other", [=](Batch &batch, cudaStream_t on) {
			return other_release(batch.dsts.data(), batch.srcs.data(),
					     batch.sizes.data(), batch.sizes.size(), on, &options);
		} };
}

static std::vector<Contestant> with_the_driver(copytune_goal goal)
{
	return {
		{ "copytune",
		  [=](Batch &batch, cudaStream_t on) { return copytune_batch(batch, on, goal); } },
		{ "loop", copy_in_loop },
		with_flags("batch", 0),
		with_flags("overlap", cudaMemcpyFlagPreferOverlapWithCompute),
		{ "rule", copy_by_fixed_rule },
	};
}

std::vector<Contestant> make_pageable_contestants()
{
	return with_the_driver(COPYTUNE_GOAL_DEFAULT);
}

std::vector<Contestant> make_contestants(size_t count, bool busy)
{
	copytune_goal goal = busy ? COPYTUNE_GOAL_BUSY : COPYTUNE_GOAL_DEFAULT;
	std::vector<Contestant> contestants = with_the_driver(goal);

	contestants.push_back(make_cub(count));
	if (!busy)
		contestants.push_back({ "flags", copy_by_tuned_flags });
	if (other_release)
		contestants.push_back(of_other_release(goal));
	return contestants;
}
