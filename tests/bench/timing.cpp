/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/bench/timing.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "tests/gpu/kernels.hpp"

constexpr int fewest_rounds = 9, most_rounds = 2001;
constexpr unsigned load_waves = 58, load_block_us = 50;

double now_us()
{
	auto now = std::chrono::steady_clock::now().time_since_epoch();

	return std::chrono::duration<double, std::micro>(now).count();
}

void spin_us(double duration_us)
{
	for (double end_us = now_us() + duration_us; now_us() < end_us;) {
	}
}

double median(std::vector<double> values)
{
	std::sort(values.begin(), values.end());
	return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

void print_setting()
{
	const char *reason = copytune_reason(0);
	cudaDeviceProp device;
	int cuda;

	CHECK(cudaGetDeviceProperties(&device, 0));
	CHECK(cudaDriverGetVersion(&cuda));
	printf("%s, CUDA %d.%d; threshold %zu (%s)\n", device.name, cuda / 1000, cuda % 1000 / 10,
	       copytune_threshold(0), copytune_source_name(copytune_threshold_source(0)));
	if (reason)
		printf("Warning: %s\n", reason);
}

Timer::Timer(const std::vector<Workload> &workloads) : arena(workloads)
{
}

// No kernel can read pageable memory.
static size_t compare_on_host(const Batch &batch)
{
	std::vector<unsigned char> left, right;

	for (size_t i = 0; i < batch.sizes.size(); i++) {
		left.resize(batch.sizes[i]);
		right.resize(batch.sizes[i]);
		CHECK(cudaMemcpy(left.data(), batch.dsts[i], left.size(), cudaMemcpyDefault));
		CHECK(cudaMemcpy(right.data(), batch.srcs[i], right.size(), cudaMemcpyDefault));
		if (left != right)
			return i + 1;
	}
	return 0;
}

void Timer::verify(const Workload &workload, const Contestant &contestant)
{
	Batch batch = arena.next(workload);
	std::vector<Comparison> pairs;
	size_t count = batch.sizes.size(), table_bytes = count * sizeof(Comparison);
	size_t *differs = reinterpret_cast<size_t *>(flag.get());
	Memory table = allocate(Kind::device, table_bytes);

	for (size_t i = 0; i < count; i++)
		pairs.push_back({ static_cast<unsigned char *>(batch.dsts[i]),
				  static_cast<const unsigned char *>(batch.srcs[i]),
				  batch.sizes[i] });
	*differs = 0;
	CHECK(cudaMemcpyAsync(table.get(), pairs.data(), table_bytes, cudaMemcpyDefault, stream));
	arena.poison(workload, stream);
	check_status(contestant.submit(batch, stream), contestant.name, __FILE__, __LINE__);
	if (!workload.route.is_pageable())
		CHECK(launch_compare(reinterpret_cast<Comparison *>(table.get()), count, differs,
				     stream));
	CHECK(cudaStreamSynchronize(stream));
	if (workload.route.is_pageable())
		*differs = compare_on_host(batch);
	if (*differs)
		throw std::runtime_error(format("%s copied entry %zu, of %zu bytes, wrongly",
						contestant.name, *differs - 1,
						batch.sizes[*differs - 1]));
}

// Returns at a random moment in the load's fourth wave, so a wait for a block is of mean length.
void Timer::start_load()
{
	volatile int *started = reinterpret_cast<int *>(flag.get());
	double deadline_us = now_us() + 5e6;

	*started = 0;
	CHECK(launch_load(load_waves, load_block_us, started, load_stream));
	while (!*started)
		if (now_us() > deadline_us)
			throw std::runtime_error("the load did not start");
	spin_us(uniform(random, 3 * load_block_us, 4 * load_block_us));
}

Timing Timer::time_once(const Workload &workload, const Contestant &contestant, bool busy)
{
	Batch batch = arena.next(workload);

	if (contestant.prepare)
		contestant.prepare(batch);
	if (busy)
		start_load();

	double start_us = now_us();
	int status = contestant.submit(batch, stream);
	double submitted_us = now_us();
	cudaError_t waited = cudaStreamSynchronize(stream);
	double done_us = now_us();

	check_status(status ? status : waited, contestant.name, __FILE__, __LINE__);
	if (busy)
		CHECK(cudaStreamSynchronize(load_stream));
	return { submitted_us - start_us, done_us - start_us };
}

std::vector<Timing> Timer::race(const Workload &workload,
				const std::vector<Contestant> &contestants, double seconds,
				bool busy)
{
	// This is also the warm-up.
	for (const Contestant &contestant : contestants)
		verify(workload, contestant);
	return time_rounds(workload, contestants, seconds, busy);
}

std::vector<Timing> Timer::time_rounds(const Workload &workload,
				       const std::vector<Contestant> &contestants, double seconds,
				       bool busy)
{
	std::vector<std::vector<double>> submit_us(contestants.size()), latency_us(submit_us);
	std::vector<Timing> medians;
	double end_us = now_us() + seconds * 1e6;

	for (int round = 0; round < fewest_rounds || (round < most_rounds && now_us() < end_us);
	     round++) {
		for (size_t i : shuffled_indices(random, contestants.size())) {
			Timing timing = time_once(workload, contestants[i], busy);

			submit_us[i].push_back(timing.submit_us);
			latency_us[i].push_back(timing.latency_us);
		}
	}
	for (size_t i = 0; i < contestants.size(); i++)
		medians.push_back({ median(submit_us[i]), median(latency_us[i]) });
	return medians;
}

double Timer::empty_launch_us()
{
	const Contestant empty = { "an empty launch",
				   [](Batch &, cudaStream_t on) { return launch_empty(on); } };
	std::vector<double> latency_us;

	for (int round = 0; round < most_rounds; round++)
		latency_us.push_back(time_once(single_copy(d2d, 1), empty, false).latency_us);
	return median(latency_us);
}

static double process_cpu_us()
{
	timespec spent;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &spent);
	return spent.tv_sec * 1e6 + spent.tv_nsec / 1e3;
}

double Timer::cpu_us(const Workload &workload, const Contestant &contestant, int rounds)
{
	const auto rest = [] { std::this_thread::sleep_for(std::chrono::microseconds(500)); };
	double spent_us = 0;

	for (int round = 0; round < rounds; round++) {
		Batch batch = arena.next(workload);
		double before_us = process_cpu_us(), start_us;

		// Sleeping has a cost of its own.
		rest();
		start_us = process_cpu_us();
		CHECK(contestant.submit(batch, stream));
		CHECK(cudaStreamSynchronize(stream));
		rest();
		spent_us += process_cpu_us() - start_us - (start_us - before_us);
	}
	return spent_us / rounds;
}
