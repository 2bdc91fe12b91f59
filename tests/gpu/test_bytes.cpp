/* SPDX-License-Identifier: Apache-2.0 */
// Whatever the batch and the strategy, the right bytes move and no others.
#include <deque>
#include <future>

#include "tests/gpu/harness.hpp"
#include "tests/gpu/kernels.hpp"
#include "tests/gpu/observe.hpp"
#include "tests/gpu/trial.hpp"

static std::vector<Shape> random_batch(Random &random, size_t most_bytes)
{
	size_t count = log_uniform(random, 1, 1500);

	return random_shapes(random, count, log_uniform(random, 16, most_bytes / count));
}

static std::vector<Shape> every_alignment(const std::vector<size_t> &sizes)
{
	std::vector<Shape> shapes;

	for (size_t bytes : sizes)
		for (size_t shifts = 0; shifts < 16 * 16; shifts++)
			shapes.push_back({ bytes, shifts / 16, shifts % 16 });
	return shapes;
}

static Area vast_area()
{
	size_t bytes = 4 * GiB + 4 * MiB, free_bytes, total_bytes;

	CHECK(cudaMemGetInfo(&free_bytes, &total_bytes));
	if (free_bytes < bytes + GiB)
		throw Skip{ "it needs 9 GiB of free device memory" };
	return Area::of(Kind::device, bytes);
}

// Without this, every other case could pass with the kernel never run.
CASE(the_forced_kernel_is_used)
{
	for_each_direct_route([&](Route route) {
		Trial trial(route, random_shapes(random, 20, 4 * KiB), random);

		for_each_strategy([&](copytune_strategy strategy) {
			EXPECT(goes_to_kernel(trial.batch()) ==
			       (strategy == COPYTUNE_STRATEGY_KERNEL));
		});
	});
}

CASE(random_batches)
{
	Stream stream;

	for (Route route : all_routes) {
		Trial trial(Area::of(route.dst, 2 * MiB), Area::of(route.src, 2 * MiB), random);
		auto run_batches = [&](int batches) {
			while (batches--) {
				trial.scatter(random_batch(random, MiB + MiB / 2), random);
				trial.run(stream);
			}
		};

		variant(route.name(), [&] {
			for_each_strategy([&](copytune_strategy strategy) {
				run_batches(strategy == COPYTUNE_STRATEGY_KERNEL ? 60 : 10);
			});
			remove_policy();
			run_batches(10);
		});
	}
}

CASE(long_entries)
{
	Stream stream;

	for_each_direct_route([&](Route route) {
		std::vector<Shape> shapes = random_shapes(random, 30, MiB);

		shapes.insert(shapes.begin() + 9, { { 5 * MiB + 1, 3, 9 }, { 3 * MiB, 0, 0 } });

		Trial trial(route, shapes, random);

		for_each_strategy([&](copytune_strategy) { trial.run(stream); });
	});
}

CASE(alignments_of_every_strategy)
{
	Stream stream;

	for_each_direct_route([&](Route route) {
		Trial trial(route, every_alignment({ 1, 37, 2049 }), random);

		for_each_strategy([&](copytune_strategy) { trial.run(stream); });
	});
}

// The kernel's heads, tails and pieces change at small sizes and at multiples of 2 KiB.
CASE(alignments_of_the_kernel)
{
	Stream stream;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	for_each_direct_route([&](Route route) {
		Trial trial(Area::of(route.dst, 5 * MiB), Area::of(route.src, 5 * MiB), random);
		auto run_sizes = [&](size_t least, size_t most, size_t step) {
			std::vector<size_t> sizes;

			for (size_t bytes = least; bytes <= most; bytes += step)
				sizes.push_back(bytes);
			trial.scatter(every_alignment(sizes), random);
			trial.run(stream);
		};

		run_sizes(0, 80, 1);
		run_sizes(81, 300, 5);
		for (size_t least = 2 * KiB - 36; least < 2 * KiB + 36; least += 8)
			run_sizes(least, least + 7, 1);
		for (size_t edge : { 512, 1024, 4096, 6144, 8192, 16384 })
			for (int beyond : { -129, -17, -16, -1, 0, 1, 15, 16, 17, 33, 127 })
				run_sizes(edge + beyond, edge + beyond, 1);
	});
}

// Every count up to the largest table's and beyond, so every table is tried full and one over.
CASE(every_count)
{
	Trial trial(d2d, random_shapes(random, 2800, 8), random);
	Stream stream;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	for (; !trial.entries.empty(); trial.entries.pop_back())
		trial.run(stream);
}

// Such entries need longer records, of which a table holds fewer.
CASE(every_count_more_than_4_gib_apart)
{
	Area dst = vast_area(), src = vast_area();
	size_t bytes = 192 * KiB, far_offset = 4 * GiB + MiB;
	Trial near(dst.window(0, bytes), src.window(far_offset, bytes), random);
	Trial far(dst.window(far_offset, 8 * KiB), src.window(0, 8 * KiB), random);
	Stream stream;
	auto run_both = [&] {
		CHECK(copytune_batch(mix({ near.batch(), far.batch() }, random), stream));
		CHECK(cudaStreamSynchronize(stream));
		near.check();
		far.check();
	};

	near.scatter(random_shapes(random, 1700, 8), random);
	far.scatter({ { 5000, 1, 6 } }, random);
	for_each_strategy([&](copytune_strategy) { run_both(); });
	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	for (; !near.entries.empty(); near.entries.pop_back())
		run_both();
}

CASE(one_copy_above_4_gib)
{
	Area dst = vast_area(), src = vast_area();
	Memory results = allocate(Kind::pinned, sizeof(Comparison) + sizeof(size_t));
	Comparison *pair = reinterpret_cast<Comparison *>(results.get());
	size_t *differs = reinterpret_cast<size_t *>(pair + 1);
	size_t start = MiB + 3, bytes = 4 * GiB + 70001;
	Stream stream;
	Batch vast;

	CHECK(launch_fill(src.memory.get(), src.bytes, 1, stream));
	CHECK(cudaStreamSynchronize(stream));
	vast.add(dst.memory.get() + start, src.memory.get() + 9, bytes);
	*pair = { dst.memory.get() + start, src.memory.get() + 9, bytes };

	// These two border on the copy, so they guard it.
	Trial before(dst.window(0, start), Area::of(Kind::device, MiB), random);
	Trial after(dst.window(start + bytes, MiB), Area::of(Kind::pinned, MiB), random);

	before.scatter(random_shapes(random, 50, 16 * KiB), random);
	after.scatter(random_shapes(random, 50, 16 * KiB), random);
	for_each_strategy([&](copytune_strategy) {
		*differs = 0;
		CHECK(cudaMemsetAsync(vast.dsts[0], 0, bytes, stream));
		CHECK(copytune_batch(mix({ before.batch(), vast, after.batch() }, random), stream));
		CHECK(launch_compare(pair, 1, differs, stream));
		CHECK(cudaStreamSynchronize(stream));
		before.check();
		after.check();
		EXPECT(*differs == 0);
	});
}

CASE(fifty_two_thousand_entries)
{
	Stream stream;

	for (Route route : { d2d, d2h }) {
		Trial trial(route, random_shapes(random, 52000, KiB), random);

		variant(route.name(),
			[&] { for_each_strategy([&](copytune_strategy) { trial.run(stream); }); });
	}
}

CASE(mixed_routes)
{
	Stream stream;

	for (size_t most_copies : { 1, 12, 200 }) {
		std::deque<Trial> trials;
		std::vector<Batch> batches;

		for (Route route : all_routes) {
			size_t count = uniform(random, 1, most_copies);

			trials.emplace_back(route, random_shapes(random, count, 16 * KiB), random);
			batches.push_back(trials.back().batch());
		}
		for_each_strategy([&](copytune_strategy) {
			CHECK(copytune_batch(mix(batches, random), stream));
			CHECK(cudaStreamSynchronize(stream));
			for (size_t i = 0; i < trials.size(); i++)
				variant(all_routes[i].name(), [&] { trials[i].check(); });
		});
	}
}

FRESH_CASE(eight_threads)
{
	std::deque<Trial> trials;
	auto copy_batches = [](Trial &trial, Random own_random) {
		Stream stream;

		for (int i = 0; i < 10; i++) {
			trial.scatter(random_batch(own_random, 256 * KiB), own_random);
			trial.run(stream);
		}
	};
	auto run_threads = [&](copytune_strategy) {
		std::vector<std::future<void>> threads;

		for (Trial &trial : trials)
			threads.push_back(std::async(std::launch::async, copy_batches,
						     std::ref(trial), Random(random())));
		for (std::future<void> &thread : threads)
			thread.get();
	};

	for (size_t i = 0; i < 8; i++) {
		Route route = direct_routes[i % 3];

		trials.emplace_back(Area::of(route.dst, MiB / 2), Area::of(route.src, MiB / 2),
				    random);
	}
	for_each_strategy(run_threads);
}

// Guard bytes cannot show a read outside an entry. compute-sanitizer can, where the entry ends with
// its allocation.
CASE(exact_allocations)
{
	constexpr size_t sizes[] = { 1, 15, 16, 17, 31, 33, 47, 48, 100, 2047, 2048, 2065, 4099 };
	Stream stream;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	for_each_direct_route([&](Route route) {
		std::deque<Trial> trials;
		std::vector<Batch> batches;

		for (size_t i = 0; i < (route.id == d2d.id ? 256 : 16); i++) {
			size_t bytes = sizes[i % std::size(sizes)];
			size_t dst_shift = i / 16, src_shift = i % 16;

			trials.emplace_back(Area::of(route.dst, dst_shift + bytes),
					    Area::of(route.src, src_shift + bytes), random);
			trials.back().entries = { { dst_shift, src_shift, bytes } };
			batches.push_back(trials.back().batch());
		}
		EXPECT(goes_to_kernel(mix(batches, random)));
		CHECK(copytune_batch(mix(batches, random), stream));
		CHECK(cudaStreamSynchronize(stream));
		for (Trial &trial : trials)
			trial.check();
		Trial(route, random_shapes(random, 3000, 3 * KiB), random).run(stream);
	});
}
