/* SPDX-License-Identifier: Apache-2.0 */
// Pageable memory: the staged strategy, and the order in which every strategy uses it.
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <filesystem>
#include <future>
#include <thread>

#include "tests/gpu/harness.hpp"
#include "tests/gpu/kernels.hpp"
#include "tests/gpu/observe.hpp"
#include "tests/gpu/trial.hpp"

constexpr Route pageable_routes[] = { pageable_h2d, pageable_d2h };
constexpr unsigned delay_us = 3000;

static void stage_on_four_threads()
{
	force_staging("1KiB 4 x 128KiB, 8MiB 8 x 2MiB", COPYTUNE_STRATEGY_KERNEL);
}

static int copy_with(const Batch &batch, unsigned flags, cudaStream_t stream)
{
	copytune_options options = COPYTUNE_OPTIONS_INIT;

	options.flags = flags;
	return copytune_memcpy_batch_async_ex(batch.dsts.data(), batch.srcs.data(),
					      batch.sizes.data(), batch.sizes.size(), stream,
					      &options);
}

static void on_host(cudaStream_t stream, const std::function<void()> &work)
{
	CHECK(cudaLaunchHostFunc(
		stream,
		[](void *argument) {
			std::unique_ptr<std::function<void()>> own(
				static_cast<std::function<void()> *>(argument));

			(*own)();
		},
		new std::function<void()>(work)));
}

// On an idle stream, and queued behind a kernel.
static void run_both_ways(Trial &trial, cudaStream_t stream)
{
	trial.run(stream);
	CHECK(launch_gate(nullptr, delay_us / 10, stream));
	trial.run(stream);
}

CASE(staged_random_batches)
{
	Stream stream;

	for (const char *row : { "1KiB 1 x 128KiB", "1KiB 6 x 128KiB", "1KiB 3 x 2MiB" })
		for (auto link : { COPYTUNE_STRATEGY_KERNEL, COPYTUNE_STRATEGY_BATCH })
			for (Route route : pageable_routes)
				variant(format("%s by %s, %s", row, copytune_strategy_name(link),
					       route.name()),
					[&] {
						force_staging(row, link);
						for (auto [count, most_bytes] :
						     { std::pair(1, 8 * MiB),
						       { 40, MiB },
						       { 1500, KiB } }) {
							Trial trial(route,
								    random_shapes(random, count,
										  most_bytes),
								    random);

							run_both_ways(trial, stream);
						}
					});
}

// More than all the slots hold; queued, the download's end is left to the driver.
CASE(staged_large_copies)
{
	Stream stream;

	stage_on_four_threads();
	for (Route route : pageable_routes) {
		for (size_t bytes : { 40 * MiB + 3, 70 * MiB + 1 }) {
			Trial trial(route, { { bytes, 5, 9 }, { 77, 1, 0 } }, random);

			variant(route.name(), [&] { run_both_ways(trial, stream); });
		}
	}
}

CASE(staged_into_untouched_pages)
{
	Trial trial(pageable_d2h, { { 20 * MiB + 5, 3, 0 } }, random);
	Batch batch = trial.batch();
	Memory fresh = allocate(Kind::pageable, 64 * MiB);
	Stream stream;

	stage_on_four_threads();
	CHECK(copytune_memcpy_async(fresh.get() + 7, batch.srcs[0], batch.sizes[0], stream));
	CHECK(cudaStreamSynchronize(stream));
	EXPECT(fresh.get()[6] == 0 && fresh.get()[7 + batch.sizes[0]] == 0);
	memcpy(batch.dsts[0], fresh.get() + 7, batch.sizes[0]);
	trial.check();
}

CASE(staged_from_eight_threads_beside_allocation)
{
	std::vector<std::future<void>> workers;
	std::atomic<bool> is_over = false;

	stage_on_four_threads();

	std::future<void> churn = std::async(std::launch::async, [&] {
		while (!is_over) {
			allocate(Kind::device, 4 * MiB);
			allocate(Kind::pinned, MiB);
			std::this_thread::sleep_for(std::chrono::milliseconds(2));
		}
	});

	for (int i = 0; i < 8; i++)
		workers.push_back(
			std::async(std::launch::async, [i, own = Random(random())]() mutable {
				Trial trial(pageable_routes[i % 2], random_shapes(own, 60, 2 * MiB),
					    own);
				Stream stream;

				for (int round = 0; round < 5; round++)
					run_both_ways(trial, stream);
			}));
	for (std::future<void> &worker : workers)
		worker.wait();
	is_over = true;
	churn.get();
	for (std::future<void> &worker : workers)
		worker.get();
}

// `writer` is a stream that `copier` follows: itself, or one that it synchronises with.
static void expect_stream_order(cudaStream_t writer, cudaStream_t copier, unsigned flags,
				size_t bytes)
{
	Memory device = allocate(Kind::device, bytes);
	std::vector<unsigned char> source(bytes, 1), destination(bytes, 0), seen;
	Batch up, down;

	up.add(device.get(), source.data(), bytes);
	down.add(destination.data(), device.get(), bytes);
	CHECK(launch_gate(nullptr, delay_us, writer));
	on_host(writer, [&] { std::fill(source.begin(), source.end(), 2); });

	int status = copy_with(up, flags, copier);

	CHECK(launch_gate(nullptr, delay_us, writer));
	on_host(writer, [&] { std::fill(destination.begin(), destination.end(), 3); });
	status |= copy_with(down, flags, copier);
	on_host(copier, [&] { seen = destination; });
	CHECK(cudaDeviceSynchronize());
	CHECK(status);
	EXPECT(seen == std::vector<unsigned char>(bytes, 2));
}

CASE(host_functions_see_pageable_memory_in_stream_order)
{
	cudaStream_t blocking;
	Stream stream;

	CHECK(cudaStreamCreate(&blocking));

	const std::tuple<const char *, cudaStream_t, cudaStream_t> pairs[] = {
		{ "one stream", stream, stream },
		{ "the legacy stream", cudaStreamLegacy, cudaStreamLegacy },
		{ "after the legacy stream", cudaStreamLegacy, blocking },
		{ "before the legacy stream", blocking, cudaStreamLegacy },
		{ "per-thread after legacy", cudaStreamLegacy, cudaStreamPerThread },
	};

	for (auto [name, writer, copier] : pairs)
		variant(name, [&, writer = writer, copier = copier] {
			auto check = [&](copytune_strategy = {}) {
				expect_stream_order(writer, copier, 0, 3000);
				expect_stream_order(writer, copier, COPYTUNE_MAY_BLOCK, 300 * KiB);
			};

			// The driver's batch call itself reads a source before the legacy stream
			// has ended.
			if (writer == cudaStreamLegacy && copier != writer) {
				for (auto strategy :
				     { COPYTUNE_STRATEGY_LOOP, COPYTUNE_STRATEGY_STAGED })
					variant(copytune_strategy_name(strategy), [&] {
						force_strategy(strategy);
						check();
					});
				return;
			}
			for_each_strategy(check);
			remove_policy();
			check();
		});
	CHECK(cudaStreamDestroy(blocking));
}

CASE(read_now_lets_the_source_go)
{
	Stream stream;

	for (size_t bytes : { size_t(100), 900 * KiB }) {
		Trial trial(pageable_h2d, { { bytes, 0, 3 }, { 50, 1, 0 } }, random);
		Trial other(d2d, random_shapes(random, 5, KiB), random);
		Batch batch = mix({ trial.batch(), other.batch() }, random);
		unsigned char *source = trial.src.memory.get();
		const std::vector<unsigned char> kept(source, source + trial.src.bytes);

		for_each_strategy([&](copytune_strategy) {
			{
				Gate gate(stream);

				CHECK(copy_with(batch, COPYTUNE_READ_NOW, stream));
				EXPECT(gate.is_holding());
				memset(source, 0, kept.size());
			}
			CHECK(cudaStreamSynchronize(stream));
			memcpy(source, kept.data(), kept.size());
			trial.check();
			other.check();
		});
	}
}

FRESH_CASE(growing_waits_for_no_stream_and_spoils_no_capture)
{
	Trial up(pageable_h2d, { { 3 * MiB, 0, 0 } }, random);
	Trial down(pageable_d2h, { { 9 * MiB, 0, 0 } }, random);
	Stream held, stream, captured;

	force_staging("1KiB 4 x 128KiB", COPYTUNE_STRATEGY_BATCH);

	Gate gate(held);
	Graph graph(captured, [&] {
		return std::async(std::launch::async,
				  [&] {
					  return copytune_batch(up.batch(), stream) |
						 copytune_batch(down.batch(), stream) |
						 copytune_batch(down.batch(), held);
				  })
			.get();
	});

	CHECK(graph.status);
	CHECK(cudaStreamSynchronize(stream));
	EXPECT(gate.is_holding());
	up.check();
	down.check();
}

static long thread_count()
{
	return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// No two threads fill a link.
FRESH_CASE(staged_copies_take_more_threads_while_the_link_runs_dry)
{
	Trial trial(pageable_h2d, { { 128 * MiB, 0, 0 } }, random);
	Stream stream;
	cpu_set_t cpus;

	CHECK(sched_getaffinity(0, sizeof(cpus), &cpus));
	force_staging("1KiB 2 x 1MiB", COPYTUNE_STRATEGY_BATCH);

	long before = thread_count();

	trial.run(stream);
	EXPECT(thread_count() - before >= std::min(CPU_COUNT(&cpus) - 1, 2));
	EXPECT(thread_count() - before < std::min(CPU_COUNT(&cpus), 16));
}

FRESH_CASE(staging_survives_a_reset_and_a_fork)
{
	int status;

	for (int life = 0; life < 3; life++) {
		stage_on_four_threads();
		for (Route route : pageable_routes) {
			Trial trial(route, { { 5 * MiB, 1, 2 } }, random);

			run_both_ways(trial, Stream());
		}
		CHECK(cudaDeviceReset());
		CHECK(cudaSetDevice(0));
	}
	fflush(stdout);
	if (fork() == 0)
		_exit(7);
	EXPECT(wait(&status) > 0 && WEXITSTATUS(status) == 7);
}

// The library takes the 2 MiB around a pageable address to hold no device memory.
CASE(no_host_memory_fits_beside_device_memory)
{
	for (size_t bytes : { size_t(1), 700 * KiB, 3 * MiB + 1 }) {
		Memory device = allocate(Kind::device, bytes);
		uintptr_t first = uintptr_t(device.get()), last = first + bytes - 1;

		for (uintptr_t page :
		     { first & ~(2 * MiB - 1), (last | (2 * MiB - 1)) + 1 - getpagesize() })
			EXPECT(mmap(reinterpret_cast<void *>(page), 1, PROT_READ,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
				    0) != reinterpret_cast<void *>(page));
	}
}

CASE(a_blocking_stream_is_not_idle_while_the_legacy_stream_works)
{
	Trial trial(pageable_d2h, { { 300 * KiB, 0, 0 } }, random);

	for_each_strategy([&](copytune_strategy) {
		{
			Gate gate(cudaStreamLegacy);

			CHECK(copytune_batch(trial.batch(), cudaStreamPerThread));
			EXPECT(gate.is_holding());
		}
		CHECK(cudaDeviceSynchronize());
		trial.check();
	});
}
