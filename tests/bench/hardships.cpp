/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/bench/hardships.hpp"

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "tests/bench/contestants.hpp"
#include "tests/gpu/kernels.hpp"

constexpr size_t large_bytes = 256 * MiB;
constexpr unsigned earlier_work_us = 100;

struct Result {
	double product_us, driver_us;
};

using Preparation = std::function<void(Batch &)>;

std::vector<Workload> hardship_workloads()
{
	return { single_copy(pageable_h2d, large_bytes), single_copy(pageable_d2h, large_bytes) };
}

// Against the better of `rivals`.
static Result race(Timer &timer, const Workload &workload, const std::vector<int> &rivals,
		   const Preparation &prepare = nullptr)
{
	std::vector<Contestant> all = make_pageable_contestants(), chosen = { all[PRODUCT] };

	for (int rival : rivals)
		chosen.push_back(all[rival]);
	for (Contestant &contestant : chosen)
		contestant.prepare = prepare;

	std::vector<Timing> timings = timer.race(workload, chosen, 0.1);

	return { timings[0].latency_us,
		 std::min(timings[1].latency_us, timings.back().latency_us) };
}

// As malloc gives a large block: a new mapping, with no advice about huge pages.
static Result into_untouched_pages(Timer &timer)
{
	Memory fresh;

	return race(timer, single_copy(pageable_d2h, large_bytes), { LOOP }, [&](Batch &batch) {
		void *start = mmap(nullptr, large_bytes, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (start == MAP_FAILED)
			throw std::bad_alloc();
		fresh.reset(static_cast<unsigned char *>(start),
			    [](void *old) { munmap(old, large_bytes); });
		batch.dsts[0] = start;
	});
}

static cpu_set_t own_cpus()
{
	cpu_set_t cpus;

	CHECK(sched_getaffinity(0, sizeof(cpus), &cpus));
	return cpus;
}

// The first and the last, which are the least likely to share a core.
static Result on_two_cpus(Timer &timer)
{
	cpu_set_t all = own_cpus(), two = {};
	std::vector<int> cpus;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &all))
			cpus.push_back(cpu);
	CPU_SET(cpus.front(), &two);
	CPU_SET(cpus.back(), &two);
	CHECK(sched_setaffinity(0, sizeof(two), &two));

	Result result = race(timer, single_copy(pageable_h2d, large_bytes), { LOOP });

	CHECK(sched_setaffinity(0, sizeof(all), &all));
	return result;
}

// The wall time of a read, where each thread has its own stream.
static double read_back_us(const Contestant &contestant)
{
	constexpr int thread_count = 8, reads = 500;
	Memory source = allocate(Kind::device, 4);
	std::vector<std::thread> threads;
	std::atomic<int> failure = 0;
	Stream streams[thread_count];
	double start_us = now_us();

	for (Stream &stream : streams)
		threads.emplace_back([&] {
			Batch batch;
			int value;

			batch.add(&value, source.get(), sizeof(value));
			for (int i = 0; i < reads; i++)
				failure |= contestant.submit(batch, stream) |
					   cudaStreamSynchronize(stream);
		});
	for (std::thread &thread : threads)
		thread.join();
	CHECK(failure);
	return (now_us() - start_us) / reads;
}

static int submit_blocking(Batch &batch, cudaStream_t stream)
{
	copytune_options options = COPYTUNE_OPTIONS_INIT;

	options.flags = COPYTUNE_MAY_BLOCK;
	return copytune_memcpy_batch_async_ex(batch.dsts.data(), batch.srcs.data(),
					      batch.sizes.data(), batch.sizes.size(), stream,
					      &options);
}

static Result from_eight_threads(bool may_block)
{
	std::vector<Contestant> contestants = make_pageable_contestants();
	std::vector<double> product_us, loop_us;

	if (may_block)
		contestants[PRODUCT].submit = submit_blocking;
	for (int round = 0; round < 5; round++) {
		product_us.push_back(read_back_us(contestants[PRODUCT]));
		loop_us.push_back(read_back_us(contestants[LOOP]));
	}
	return { median(product_us), median(loop_us) };
}

// The loop would block the caller, so only the batch call is a rival.
static Result behind_earlier_work(Timer &timer, const Workload &workload)
{
	return race(timer, workload, { FIXED_RULE },
		    [&](Batch &) { CHECK(launch_gate(nullptr, earlier_work_us, timer.stream)); });
}

void print_hardships(Timer &timer, const std::vector<std::string> &names)
{
	const Preparation sleep = [](Batch &) {
		std::this_thread::sleep_for(std::chrono::milliseconds(2));
	};
	// The batch call of CUDA 13.2 has crashed on this shape.
	const auto ragged = [](Route route) {
		return [=](Timer &on) {
			return race(on, ragged_batch(route, 2000, 100, 200 * KiB), { LOOP });
		};
	};
	const auto queued = [](size_t count, size_t bytes) {
		return [=](Timer &on) {
			return behind_earlier_work(on, even_batch(pageable_d2h, count, bytes));
		};
	};
	const std::pair<const char *, std::function<Result(Timer &)>> cases[] = {
		{ "256 MiB down into untouched pages", into_untouched_pages },
		{ "4 MiB up with the threads asleep",
		  [&](Timer &on) {
			  return race(on, single_copy(pageable_h2d, 4 * MiB), { LOOP, BATCH },
				      sleep);
		  } },
		{ "256 MiB up on two CPUs", on_two_cpus },
		{ "2,000 unaligned pieces up", ragged(pageable_h2d) },
		{ "2,000 unaligned pieces down", ragged(pageable_d2h) },
		{ "4 bytes down from eight threads",
		  [](Timer &) { return from_eight_threads(false); } },
		{ "4 bytes, eight threads, may block",
		  [](Timer &) { return from_eight_threads(true); } },
		{ "256 x 4 KiB down behind a kernel", queued(256, 4 * KiB) },
		{ "1 MiB down behind a kernel", queued(1, MiB) },
		{ "4 MiB down behind a kernel", queued(1, 4 * MiB) },
		{ "16 MiB down behind a kernel", queued(1, 16 * MiB) },
	};

	printf("\n%-36s %9s %9s %8s\n", "case", "copytune", "driver", "x driver");
	for (const auto &[name, run] : cases) {
		if (!is_selected(name, names))
			continue;

		Result result = run(timer);

		printf("%-36s %9.1f %9.1f %8.2f\n", name, result.product_us, result.driver_us,
		       result.driver_us / result.product_us);
	}
}
