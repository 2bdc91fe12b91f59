/* SPDX-License-Identifier: Apache-2.0 */
// Streams, graphs and contexts.
#include <deque>
#include <future>

#include "tests/gpu/harness.hpp"
#include "tests/gpu/kernels.hpp"
#include "tests/gpu/observe.hpp"
#include "tests/gpu/trial.hpp"

int copy_on_per_thread_stream_0(void *dst, const void *src, size_t bytes);

constexpr unsigned delay_us = 2000;

static void for_each_stream(const std::function<void(cudaStream_t)> &part)
{
	Stream created;

	variant("a created stream", [&] { part(created); });
	variant("stream 0", [&] { part(nullptr); });
	variant("the legacy stream", [&] { part(cudaStreamLegacy); });
	variant("the per-thread stream", [&] { part(cudaStreamPerThread); });
}

static CUcontext current_context()
{
	CUcontext context;

	CHECK(DRIVER(cuCtxGetCurrent)(&context));
	return context;
}

// A second context on device 0, which is not current.
static std::shared_ptr<CUctx_st> create_context()
{
	// Later versions of the call take more arguments.
	auto create = reinterpret_cast<CUresult (*)(CUcontext *, unsigned, CUdevice)>(
		driver_function("cuCtxCreate", 11030));
	CUcontext context;

	CHECK(create(&context, 0, 0));
	CHECK(DRIVER(cuCtxPopCurrent)(&context));
	return { context, DRIVER(cuCtxDestroy) };
}

static std::shared_ptr<void> enter(CUcontext context)
{
	CHECK(DRIVER(cuCtxPushCurrent)(context));
	return { nullptr, [pop = DRIVER(cuCtxPopCurrent)](void *) {
			CUcontext popped;

			pop(&popped);
		} };
}

CASE(sources_are_read_in_stream_order)
{
	for_each_direct_route([&](Route route) {
		for (size_t count : { 1, 20 }) {
			Trial trial(route, random_shapes(random, count, 8 * KiB), random);

			for_each_strategy([&](copytune_strategy) {
				for_each_stream([&](cudaStream_t stream) {
					CHECK(launch_gate(nullptr, delay_us, stream));
					CHECK(launch_fill(trial.src.memory.get(), trial.src.bytes,
							  random(), stream));
					CHECK(copytune_batch(trial.batch(), stream));
					CHECK(cudaStreamSynchronize(stream));
					trial.reread_source();
					trial.check();
				});
			});
		}
	});
}

CASE(pageable_memory_is_used_in_stream_order)
{
	Trial trial(d2d, { { 3000, 0, 0 } }, random);
	Memory between = allocate(Kind::pageable, 3000);
	Batch batch = trial.batch();

	for_each_strategy([&](copytune_strategy) {
		for_each_stream([&](cudaStream_t stream) {
			std::fill_n(between.get(), 3000, 0);
			CHECK(launch_gate(nullptr, delay_us, stream));
			CHECK(copytune_memcpy_async(between.get(), batch.srcs[0], 3000, stream));
			CHECK(copytune_memcpy_async(batch.dsts[0], between.get(), 3000, stream));
			CHECK(cudaStreamSynchronize(stream));
			trial.check();
		});
	});
}

static bool waits_for_stream(Trial &trial, const std::function<int(Batch &, cudaStream_t)> &copy)
{
	Batch batch = trial.batch();
	Stream stream;
	bool waited;

	{
		Gate gate(stream);

		CHECK(copy(batch, stream));
		waited = !gate.is_holding();
	}
	trial.check();
	return waited;
}

// With pageable memory the driver's batch call may itself wait, and only then may copytune.
CASE(the_call_does_not_wait)
{
	auto by_driver = [](Batch &batch, cudaStream_t on) { return runtime_batch(batch, 0, on); };
	auto by_copytune = [](Batch &batch, cudaStream_t on) { return copytune_batch(batch, on); };

	for (Route route : all_routes) {
		Trial trial(route, random_shapes(random, 20, 8 * KiB), random);

		if (route.is_pageable() && waits_for_stream(trial, by_driver)) {
			printf("note: on %s, cudaMemcpyBatchAsync itself waits for the stream\n",
			       route.name());
			continue;
		}
		variant(route.name(), [&] {
			for_each_strategy([&](copytune_strategy) {
				EXPECT(!waits_for_stream(trial, by_copytune));
			});
		});
	}
}

// More long batches than there are buffers for their tables, none of which can start yet.
CASE(long_batches_wait_side_by_side)
{
	std::deque<Trial> trials;
	Stream stream;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	CHECK(copytune_load_kernel(stream));
	for (size_t i = 0; i < 9; i++)
		trials.emplace_back(direct_routes[i % 3],
				    random_shapes(random, 1100 + 500 * i, 300), random);
	for (int round = 0; round < 2; round++) {
		{
			Gate gate(stream);

			for (Trial &trial : trials)
				CHECK(copytune_batch(trial.batch(), stream));
			EXPECT(gate.is_holding());
		}
		for (Trial &trial : trials)
			trial.check();
	}
}

// The graph must not depend on a buffer that later batches use, nor they spoil its capture.
CASE(a_long_batch_is_captured_beside_others)
{
	Trial captured(d2d, random_shapes(random, 5000, 300), random);
	Trial other(d2d, random_shapes(random, 5000, 300), random);
	Stream capturing, stream;
	cudaGraphExec_t runnable;
	cudaGraph_t graph;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	other.run(stream);
	CHECK(cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal));
	CHECK(copytune_batch(captured.batch(), capturing));
	CHECK(copytune_batch(other.batch(), stream));
	CHECK(cudaStreamEndCapture(capturing, &graph));
	CHECK(cudaStreamSynchronize(stream));
	other.check();
	CHECK(cudaGraphInstantiate(&runnable, graph));
	for (int round = 0; round < 2; round++) {
		other.run(stream);
		CHECK(cudaGraphLaunch(runnable, capturing));
		CHECK(cudaStreamSynchronize(capturing));
		captured.check();
	}
	CHECK(cudaGraphExecDestroy(runnable));
	CHECK(cudaGraphDestroy(graph));
}

CASE(long_batches_from_eight_threads)
{
	std::vector<std::future<void>> threads;
	std::deque<Trial> trials;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	for (size_t i = 0; i < 8; i++)
		trials.emplace_back(d2d, random_shapes(random, 2000 + 100 * i, 100), random);
	for (Trial &trial : trials) {
		threads.push_back(std::async(std::launch::async, [&trial] {
			Stream stream;

			for (int round = 0; round < 20; round++)
				trial.run(stream);
		}));
	}
	for (std::future<void> &thread : threads)
		thread.get();
}

CASE(stream_0_of_a_per_thread_build)
{
	Trial trial(d2d, { { 5000, 1, 2 } }, random);
	Batch batch = trial.batch();

	for_each_strategy([&](copytune_strategy) {
		Graph graph(cudaStreamPerThread, [&] {
			return copy_on_per_thread_stream_0(batch.dsts[0], batch.srcs[0], 5000);
		});

		CHECK(graph.status);
		graph.launch_and_wait(cudaStreamPerThread);
		trial.check();
	});
}

static void capture_and_replay(Trial &trial)
{
	Stream stream;
	Batch batch = trial.batch();
	Graph graph(stream, [&] { return copytune_batch(batch, stream); });

	CHECK(graph.status);
	std::fill(batch.dsts.begin(), batch.dsts.end(), nullptr);
	std::fill(batch.srcs.begin(), batch.srcs.end(), nullptr);
	std::fill(batch.sizes.begin(), batch.sizes.end(), SIZE_MAX);
	CHECK(cudaDeviceSynchronize());
	trial.check_untouched();
	for (unsigned replay = 0; replay < 2; replay++) {
		CHECK(launch_fill(trial.src.memory.get(), trial.src.bytes, replay, stream));
		graph.launch_and_wait(stream);
		trial.reread_source();
		trial.check();
	}
}

CASE(graphs_replay)
{
	for_each_direct_route([&](Route route) {
		Trial few(route, random_shapes(random, 20, 64 * KiB), random);
		Trial many(route, random_shapes(random, 6000, 256), random);

		remove_policy();
		variant("no policy", [&] { capture_and_replay(few); });
		for_each_strategy([&](copytune_strategy) { capture_and_replay(few); });
		force_strategy(COPYTUNE_STRATEGY_KERNEL);
		variant("several tables", [&] { capture_and_replay(many); });
	});
}

FRESH_CASE(the_first_copy_is_captured)
{
	Trial trial(d2d, random_shapes(random, 20, 8 * KiB), random);

	force_strategy_unloaded(COPYTUNE_STRATEGY_KERNEL);
	capture_and_replay(trial);
	EXPECT(!goes_to_kernel(trial.batch()));
	CHECK(copytune_load_kernel(nullptr));
	EXPECT(goes_to_kernel(trial.batch()));
}

CASE(a_thread_with_no_context)
{
	Trial trial(h2d, random_shapes(random, 20, 8 * KiB), random);
	auto get_context = DRIVER(cuCtxGetCurrent);
	auto copy = [&](cudaStream_t stream) {
		CUcontext context;

		CHECK(copytune_batch(trial.batch(), stream));
		CHECK(get_context(&context));
		EXPECT(context == nullptr);
		CHECK(cudaSetDevice(0));
		CHECK(cudaStreamSynchronize(stream));
	};

	for_each_strategy([&](copytune_strategy) {
		for_each_stream([&](cudaStream_t stream) {
			std::async(std::launch::async, copy, stream).get();
			trial.check();
		});
	});
}

CASE(a_stream_of_another_context)
{
	CUcontext primary = current_context();
	auto second = create_context();
	auto in_second = enter(second.get());
	Trial trial(d2d, random_shapes(random, 20, 8 * KiB), random);
	Stream stream;

	for_each_strategy([&](copytune_strategy) {
		{
			auto in_primary = enter(primary);

			CHECK(copytune_batch(trial.batch(), stream));
			EXPECT(current_context() == primary);
		}
		CHECK(cudaStreamSynchronize(stream));
		trial.check();
	});
	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	EXPECT(goes_to_kernel(trial.batch()));
}

CASE(memory_of_another_context)
{
	auto second = create_context();

	for_each_direct_route([&](Route route) {
		Trial trial(route, random_shapes(random, 20, 8 * KiB), random);

		for_each_strategy([&](copytune_strategy) {
			{
				auto in_second = enter(second.get());
				Stream stream;

				CHECK(copytune_batch(trial.batch(), stream));
				CHECK(cudaStreamSynchronize(stream));
			}
			trial.check();
		});
	});
}

CASE(a_second_gpu)
{
	int devices;

	CHECK(cudaGetDeviceCount(&devices));
	if (devices < 2)
		throw Skip{ "it needs two GPUs" };
	CHECK(cudaSetDevice(1));

	Stream its_stream;
	Area dst = Area::of(Kind::device, MiB), src = Area::of(Kind::device, MiB);

	CHECK(cudaSetDevice(0));

	CUcontext first = current_context();
	Trial trial(dst, src, random);
	Stream stream;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	trial.scatter(random_shapes(random, 20, 8 * KiB), random);
	trial.run(its_stream);
	EXPECT(current_context() == first);
	EXPECT(!goes_to_kernel(trial.batch()));
	trial.run(stream);
}
