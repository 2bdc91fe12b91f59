/* SPDX-License-Identifier: Apache-2.0 */
// Strided copies: every byte, and none of the padding.
#include "tests/gpu/harness.hpp"
#include "tests/gpu/kernels.hpp"
#include "tests/gpu/observe.hpp"
#include "tests/gpu/trial.hpp"

struct Rectangle {
	size_t dst_offset, dst_pitch, src_offset, src_pitch, width, height;

	size_t area_bytes() const
	{
		return std::max(dst_offset + height * dst_pitch, src_offset + height * src_pitch) +
		       64;
	}

	int copy(Trial &trial, cudaStream_t stream) const
	{
		trial.entries.clear();
		for (size_t row = 0; row < height; row++)
			trial.entries.push_back({ dst_offset + row * dst_pitch,
						  src_offset + row * src_pitch, width });
		return copytune_memcpy_2d_async(trial.dst.memory.get() + dst_offset, dst_pitch,
						trial.src.memory.get() + src_offset, src_pitch,
						width, height, stream);
	}

	void run(Trial &trial, cudaStream_t stream) const
	{
		variant(format("%zu rows of %zu, to %zu by %zu, from %zu by %zu", height, width,
			       dst_offset, dst_pitch, src_offset, src_pitch),
			[&] {
				CHECK(copy(trial, stream));
				CHECK(cudaStreamSynchronize(stream));
				trial.check();
			});
	}
};

// All of it is a multiple of one word size, and a third of the sides have no gaps.
static Rectangle random_rectangle(Random &random, size_t area_bytes)
{
	size_t word = size_t(1) << uniform(random, 0, 4);
	size_t width = word * log_uniform(random, 1, area_bytes / 8 / word);
	auto pitch = [&] {
		return width + (uniform(random, 0, 2) ? word * uniform(random, 1, 40) : 0);
	};
	Rectangle it = { word * uniform(random, 0, 20),
			 pitch(),
			 word * uniform(random, 0, 20),
			 pitch(),
			 width,
			 0 };

	it.height =
		log_uniform(random, 1, (area_bytes - KiB) / std::max(it.dst_pitch, it.src_pitch));
	return it;
}

static void copy_random_rectangles(Route route, size_t area_bytes, int count, Random &random)
{
	Trial trial(Area::of(route.dst, area_bytes), Area::of(route.src, area_bytes), random);
	Stream stream;

	while (count--)
		random_rectangle(random, area_bytes).run(trial, stream);
}

CASE(strided_random_rectangles)
{
	for (copytune_strategy strategy : { COPYTUNE_STRATEGY_KERNEL, COPYTUNE_STRATEGY_LOOP }) {
		force_strategy(strategy);
		for (Route route : all_routes)
			variant(format("%s, %s", copytune_strategy_name(strategy), route.name()),
				[&] {
					copy_random_rectangles(
						route, 512 * KiB,
						strategy == COPYTUNE_STRATEGY_KERNEL ? 100 : 20,
						random);
				});
	}
}

CASE(strided_through_staging)
{
	for (copytune_strategy link : { COPYTUNE_STRATEGY_KERNEL, COPYTUNE_STRATEGY_BATCH }) {
		force_staging("1KiB 4 x 128KiB", link);
		for (Route route : { pageable_h2d, pageable_d2h })
			variant(format("%s, %s", copytune_strategy_name(link), route.name()),
				[&] { copy_random_rectangles(route, 3 * MiB, 25, random); });
	}
}

// Under compute-sanitizer, a load or store beyond either end is a fault.
CASE(strided_exact_allocations)
{
	Stream stream;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	for (size_t width : { 1, 2, 12, 24, 48, 129, 1030, 2049, 40000 }) {
		Rectangle it = { 0, 2 * width, 0, 3 * width, width, 37 };
		Trial trial(Area::of(Kind::device, 36 * it.dst_pitch + width),
			    Area::of(Kind::device, 36 * it.src_pitch + width), random);

		it.run(trial, stream);
	}
}

CASE(strided_on_default_streams_and_in_graphs)
{
	const Rectangle it = { 4, 64, 8, 100, 12, 3000 };
	Stream stream;

	for_each_strategy([&](copytune_strategy strategy) {
		for (Route route : all_routes) {
			Trial trial(Area::of(route.dst, it.area_bytes()),
				    Area::of(route.src, it.area_bytes()), random);
			Graph graph(stream, [&] { return it.copy(trial, stream); });

			CHECK(graph.status);
			EXPECT(graph.count(cudaGraphNodeTypeKernel) ==
			       (strategy == COPYTUNE_STRATEGY_KERNEL && !route.is_pageable()));
			trial.check_untouched();
			graph.launch_and_wait(stream);
			trial.check();
			it.run(trial, cudaStreamLegacy);
			it.run(trial, cudaStreamPerThread);
		}
	});
}

CASE(strided_in_managed_memory)
{
	const Rectangle it = { 1, 77, 2, 99, 50, 1000 };
	Trial trial(Area::of(Kind::managed, it.area_bytes()),
		    Area::of(Kind::device, it.area_bytes()), random);
	Stream stream;

	for_each_strategy([&](copytune_strategy) { it.run(trial, stream); });
}

// Too large for a trial, so the GPU compares.
CASE(strided_beyond_32_bits)
{
	constexpr size_t width = 4 * GiB + 3, pitch = width + 10;
	size_t free_bytes, total_bytes;

	CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
	if (free_bytes < 5 * pitch)
		throw Skip{ "this GPU has too little memory" };

	Memory dst = allocate(Kind::device, 2 * pitch), src = allocate(Kind::device, 2 * pitch);
	Memory shared = allocate(Kind::pinned, 2 * sizeof(Comparison) + sizeof(size_t));
	Comparison *rows = reinterpret_cast<Comparison *>(shared.get());
	size_t *differs = reinterpret_cast<size_t *>(rows + 2);
	Stream stream;

	rows[0] = { dst.get(), src.get() + 1, width };
	rows[1] = { dst.get() + pitch, src.get() + pitch, width };
	CHECK(launch_fill(src.get(), 2 * pitch, 1, stream));
	for (copytune_strategy strategy : { COPYTUNE_STRATEGY_KERNEL, COPYTUNE_STRATEGY_LOOP }) {
		force_strategy(strategy);
		*differs = 0;
		CHECK(cudaMemsetAsync(dst.get(), 0, 2 * pitch, stream));
		CHECK(copytune_memcpy_2d_async(dst.get(), pitch, src.get() + 1, pitch - 1, width, 2,
					       stream));
		CHECK(launch_compare(rows, 2, differs, stream));
		CHECK(cudaStreamSynchronize(stream));
		EXPECT(*differs == 0);
	}
}
