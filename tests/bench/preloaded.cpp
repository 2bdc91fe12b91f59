/* SPDX-License-Identifier: Apache-2.0 */
// What `copytune run` adds to the calls that it passes on: each wrapper against the driver's own.
#include <dlfcn.h>

#include "tests/bench/timing.hpp"

constexpr double race_seconds = 0.1;

// In a train the code is in the cache, as it is for a program that makes many small copies.
constexpr int train_calls = 8;

template <typename Call> static Call *unwrapped(Call *wrapper)
{
	void *unwrap = dlsym(RTLD_DEFAULT, "copytune_preload_unwrap");

	if (!unwrap)
		throw std::runtime_error("start this under 'copytune run'");
	return reinterpret_cast<Call *(*)(Call *)>(unwrap)(wrapper);
}

template <typename Dst, typename Src>
static Contestant train(CUresult (*call)(Dst, Src, size_t, CUstream), bool is_legacy)
{
	return { "a train of copies", [=](Batch &batch, cudaStream_t stream) {
			int failure = 0;

			for (int i = 0; i < train_calls; i++)
				failure |= call(Dst(batch.dsts[0]), Src(batch.srcs[0]),
						batch.sizes[0], is_legacy ? nullptr : stream);
			return failure;
		} };
}

template <typename Call>
static void print_row(Timer &timer, const char *name, Call *wrapper, Route route)
{
	printf("%-18s %-13s", name, route.name());
	for (bool is_legacy : { true, false }) {
		const Contestant ways[] = { train(wrapper, is_legacy),
					    train(unwrapped(wrapper), is_legacy) };
		std::vector<double> call_us[2];

		for (double end_us = now_us() + 1e6 * race_seconds; now_us() < end_us;) {
			for (int i : { 0, 1, 1, 0 }) {
				Timing timing =
					timer.time_once(single_copy(route, 64), ways[i], false);

				CHECK(cudaStreamSynchronize(nullptr));
				call_us[i].push_back(timing.submit_us / train_calls);
			}
		}
		printf("   %5.2f %+5.2f", median(call_us[1]),
		       median(call_us[0]) - median(call_us[1]));
	}
	printf("\n");
}

static int measure(const std::vector<std::string> &)
{
	const char *kernel = getenv("COPYTUNE_KERNEL");
	std::vector<Workload> workloads;

	for (Route route : all_routes)
		workloads.push_back(single_copy(route, 64));

	Timer timer(workloads);

	print_setting();
	printf("COPYTUNE_KERNEL=%s\n", kernel ? kernel : "");
	printf("A call on 64 bytes, in us: the driver's time, and what is added\n%-32s %13s %13s\n",
	       "", "legacy stream", "its own");
	print_row(timer, "cuMemcpyDtoDAsync", DRIVER(cuMemcpyDtoDAsync), d2d);
	for (Route route : { h2d, pageable_h2d })
		print_row(timer, "cuMemcpyHtoDAsync", DRIVER(cuMemcpyHtoDAsync), route);
	for (Route route : { d2h, pageable_d2h })
		print_row(timer, "cuMemcpyDtoHAsync", DRIVER(cuMemcpyDtoHAsync), route);
	for (Route route : all_routes)
		print_row(timer, "cuMemcpyAsync", DRIVER(cuMemcpyAsync), route);
	return 0;
}

int main(int argc, char **argv)
{
	return run_on_gpu(measure, argc, argv);
}
