/* SPDX-License-Identifier: Apache-2.0 */
// Arguments, options, and when the kernel is loaded.
#include <unistd.h>

#include "tests/gpu/harness.hpp"
#include "tests/gpu/observe.hpp"
#include "tests/gpu/trial.hpp"

static copytune_options options_with(copytune_goal goal, unsigned flags = 0)
{
	copytune_options options = COPYTUNE_OPTIONS_INIT;

	options.goal = goal;
	options.flags = flags;
	return options;
}

static void run_with(Trial &trial, const copytune_options &options)
{
	Batch batch = trial.batch();
	Stream stream;

	CHECK(copytune_memcpy_batch_async_ex(batch.dsts.data(), batch.srcs.data(),
					     batch.sizes.data(), batch.sizes.size(), stream,
					     &options));
	CHECK(cudaStreamSynchronize(stream));
	trial.check();
}

CASE(empty_entries_are_skipped)
{
	Trial trial(d2d, { { 8, 0, 0 }, { 0, 0, 0 }, { 8, 0, 0 } }, random);
	Stream stream;
	Batch empties;

	for (int i = 0; i < 1000; i++) {
		empties.add(nullptr, nullptr, 0);
		empties.add(&empties, reinterpret_cast<void *>(-1), 0);
	}
	for_each_strategy([&](copytune_strategy) {
		CHECK(copytune_memcpy_batch_async(nullptr, nullptr, nullptr, 0, stream));
		CHECK(copytune_memcpy_async(nullptr, nullptr, 0, stream));
		CHECK(copytune_batch(empties, stream));
		trial.run(stream);
		CHECK(copytune_batch(mix({ empties, trial.batch() }, random), stream));
		CHECK(cudaStreamSynchronize(stream));
		trial.check();
	});
}

CASE(a_null_pointer_enqueues_nothing)
{
	Trial trial(d2d, random_shapes(random, 6000, 64), random);
	Batch no_dst = trial.batch(), no_src = trial.batch();
	Stream stream;

	no_dst.dsts.back() = nullptr;
	no_src.srcs.back() = nullptr;
	for_each_strategy([&](copytune_strategy) {
		EXPECT(copytune_batch(no_dst, stream) == CUDA_ERROR_INVALID_VALUE);
		EXPECT(copytune_batch(no_src, stream) == CUDA_ERROR_INVALID_VALUE);
		CHECK(cudaStreamSynchronize(stream));
		trial.check_untouched();
	});
}

CASE(a_vouched_route_that_may_block)
{
	for (Route route : all_routes) {
		Trial trial(route, random_shapes(random, 20, 8 * KiB), random);
		copytune_options options = options_with(COPYTUNE_GOAL_DEFAULT, COPYTUNE_MAY_BLOCK);

		options.route = route.id;
		variant(route.name(), [&] {
			for_each_strategy([&](copytune_strategy) { run_with(trial, options); });
			force_strategy(COPYTUNE_STRATEGY_KERNEL);
			EXPECT(goes_to_kernel(trial.batch(), &options) != route.is_pageable());
		});
	}
}

CASE(the_kernel_can_be_refused)
{
	Trial trial(d2d, random_shapes(random, 20, 8 * KiB), random);
	copytune_options options = options_with(COPYTUNE_GOAL_DEFAULT, COPYTUNE_NO_KERNEL);

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	EXPECT(!goes_to_kernel(trial.batch(), &options));
	run_with(trial, options);
	remove_policy();
	EXPECT(!goes_to_kernel(trial.batch()));
}

CASE(the_kernel_overtakes_running_compute)
{
	Trial trial(d2d, random_shapes(random, 20, 8 * KiB), random);
	Stream stream;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	CHECK(copytune_load_kernel(stream));

	Load load(1000, 100);

	CHECK(copytune_batch(trial.batch(), stream, COPYTUNE_GOAL_BUSY));
	CHECK(cudaStreamSynchronize(stream));
	usleep(5000); // at the default priority, a copy ends during the load's last wave
	EXPECT(load.is_running());
	trial.check();
}

// While blocks hold every SM, only a copy engine can finish a copy.
static bool runs_on_copy_engine(const std::function<int(cudaStream_t)> &copy)
{
	Stream stream;

	CHECK(copy(stream));
	CHECK(cudaStreamSynchronize(stream));

	Load load(1, 60000);

	usleep(1000);
	CHECK(copy(stream));
	usleep(20000);
	return !is_pending(stream);
}

FRESH_CASE(a_large_copy_stays_off_the_copy_engine)
{
	Memory dst = allocate(Kind::device, 32 * MiB), src = allocate(Kind::device, 32 * MiB);
	Batch batch;
	auto by_driver = [&](cudaStream_t stream) { return runtime_batch(batch, 0, stream); };
	auto by_copytune = [&](cudaStream_t stream) { return copytune_batch(batch, stream); };

	batch.add(dst.get(), src.get(), 32 * MiB);
	if (runs_on_copy_engine(by_driver))
		throw Skip{ "this driver puts such a copy on a copy engine by default" };
	variant("the policy in force", [&] { EXPECT(!runs_on_copy_engine(by_copytune)); });
	remove_policy();
	variant("no policy", [&] { EXPECT(!runs_on_copy_engine(by_copytune)); });
}

static void expect_busy_to_wait_for_loading(Random &random)
{
	Trial trial(h2d, random_shapes(random, 20, 8 * KiB), random);
	copytune_options busy = options_with(COPYTUNE_GOAL_BUSY);
	Stream compute, stream;

	{
		Gate waiting_kernel(compute);

		CHECK(copytune_batch(trial.batch(), stream, COPYTUNE_GOAL_BUSY));
		CHECK(cudaStreamSynchronize(stream));
		EXPECT(waiting_kernel.is_holding());
	}
	trial.check();
	EXPECT(!goes_to_kernel(trial.batch(), &busy));
	CHECK(copytune_load_kernel(stream));
	{
		// Nor may the first launch have any loading left to do.
		Gate waiting_kernel(compute);

		run_with(trial, busy);
		EXPECT(waiting_kernel.is_holding());
	}
	EXPECT(goes_to_kernel(trial.batch(), &busy));
}

FRESH_CASE(busy_never_loads_the_kernel)
{
	force_strategy_unloaded(COPYTUNE_STRATEGY_KERNEL);
	expect_busy_to_wait_for_loading(random);
	CHECK(cudaDeviceReset());
	variant("after a reset", [&] { expect_busy_to_wait_for_loading(random); });
}

FRESH_CASE(copies_go_on_after_a_reset)
{
	auto copy_every_way = [&] {
		Trial trial(d2d, random_shapes(random, 20, 8 * KiB), random);

		for_each_strategy([&](copytune_strategy strategy) {
			trial.run(Stream());
			EXPECT(goes_to_kernel(trial.batch()) ==
			       (strategy == COPYTUNE_STRATEGY_KERNEL));
		});
	};

	copy_every_way();
	CHECK(cudaDeviceReset());
	variant("after a reset", copy_every_way);
}

FRESH_CASE(the_environment_turns_the_kernel_off)
{
	Trial trial(d2d, random_shapes(random, 20, 8 * KiB), random);
	Stream stream;

	setenv("COPYTUNE_KERNEL", "0", 1);
	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	CHECK(copytune_load_kernel(stream));
	EXPECT(!goes_to_kernel(trial.batch()));
	trial.run(stream);
}
