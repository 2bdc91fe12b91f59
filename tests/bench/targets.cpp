/* SPDX-License-Identifier: Apache-2.0 */
// What single copies show: the kernel's rate, and what the library adds to a driver call.
#include "tests/bench/timing.hpp"
#include "tests/gpu/policy.hpp"

constexpr double race_seconds = 0.06;

static const Contestant product = { "copytune", [](Batch &batch, cudaStream_t stream) {
					   return copytune_batch(batch, stream);
				   } };

static Contestant driver_copy()
{
	auto copy = DRIVER(cuMemcpyAsync);

	return { "cuMemcpyAsync", [=](Batch &batch, cudaStream_t stream) {
			return copy(CUdeviceptr(batch.dsts[0]), CUdeviceptr(batch.srcs[0]),
				    batch.sizes[0], stream);
		} };
}

static Contestant driver_batch(unsigned flags)
{
	using Version12 = CUresult(void *, void *, size_t *, size_t, CUmemcpyAttributes *, size_t *,
				   size_t, size_t *, CUstream);
	using Version13 = CUresult(void *, void *, size_t *, size_t, CUmemcpyAttributes *, size_t *,
				   size_t, CUstream);
	constexpr bool is_13 = CUDA_VERSION >= 13000;
	void *call = driver_function("cuMemcpyBatchAsync", is_13 ? 13000 : 12080);
	auto submit = [=](Batch &batch, cudaStream_t stream) {
		CUmemcpyAttributes attributes = {};
		size_t first = 0, failed;

		attributes.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
		attributes.flags = flags;
		if (is_13)
			return reinterpret_cast<Version13 *>(call)(
				batch.dsts.data(), batch.srcs.data(), batch.sizes.data(), 1,
				&attributes, &first, 1, stream);
		return reinterpret_cast<Version12 *>(call)(batch.dsts.data(), batch.srcs.data(),
							   batch.sizes.data(), 1, &attributes,
							   &first, 1, &failed, stream);
	};

	return { "cuMemcpyBatchAsync", submit };
}

static Workload large_copy(Route route, size_t dst_offset, size_t src_offset)
{
	return single_copy(route, route.id == d2d.id ? GiB : 64 * MiB, dst_offset, src_offset);
}

static void print_threshold_cost(Timer &)
{
	constexpr int calls = 10000000;
	double start_us = now_us();

	for (int i = 0; i < calls; i++)
		copytune_threshold(0);
	printf("copytune_threshold(0): %.1f ns\n", (now_us() - start_us) * 1000 / calls);
}

static void print_large_copies(Timer &timer)
{
	const std::pair<size_t, size_t> offsets[] = { { 0, 0 }, { 5, 5 }, { 0, 4 }, { 3, 9 } };

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	CHECK(copytune_load_kernel(timer.stream));
	printf("One large copy by the kernel, in GB/s and as a share of the driver's aligned "
	       "rate;\n"
	       "columns are by the offsets of destination and source\n%-12s %7s",
	       "", "driver");
	for (auto [dst, src] : offsets)
		printf(" %14s", format("+%zu, +%zu", dst, src).c_str());
	for (Route route : direct_routes) {
		size_t bytes = large_copy(route, 0, 0).total_bytes();
		double driver_us =
			timer.race(large_copy(route, 0, 0), { driver_copy() }, 0.02)[0].latency_us;

		printf("\n%s %4zu MiB %7.1f", route.name(), bytes / MiB, bytes / driver_us / 1000);
		for (auto [dst, src] : offsets) {
			double kernel_us =
				timer.race(large_copy(route, dst, src), { product }, 0.02)[0]
					.latency_us;

			printf(" %7.1f %5.1f%%", bytes / kernel_us / 1000,
			       100 * driver_us / kernel_us);
		}
	}
	printf("\n");
}

static void print_pair(Timer &timer, const char *label, const Workload &workload,
		       const Contestant &first, const Contestant &second)
{
	std::vector<Timing> timings = timer.race(workload, { first, second }, race_seconds);
	Timing a = timings[0], b = timings[1];

	printf("%s %6zu B %-7s submit %5.2f - %5.2f = %+5.2f   latency %5.2f - %5.2f = %+5.2f\n",
	       workload.route.name(), workload.total_bytes(), label, a.submit_us, b.submit_us,
	       a.submit_us - b.submit_us, a.latency_us, b.latency_us, a.latency_us - b.latency_us);
}

// Against the driver call that the policy picks, made directly.
static void print_own_costs(Timer &timer)
{
	for (Route route : { d2d, h2d }) {
		for (size_t bytes : { size_t(8), 4 * KiB }) {
			copytune_strategy pick =
				copytune_choose(0, route.id, COPYTUNE_GOAL_DEFAULT, 1, bytes, 0);
			unsigned flags =
				pick == COPYTUNE_STRATEGY_OVERLAP ? COPYTUNE_FLAG_OVERLAP : 0;

			if (pick == COPYTUNE_STRATEGY_KERNEL)
				printf("%s %6zu B kernel  has no driver call to compare with\n",
				       route.name(), bytes);
			else
				print_pair(timer, copytune_strategy_name(pick),
					   single_copy(route, bytes), product,
					   pick == COPYTUNE_STRATEGY_LOOP ? driver_copy()
									  : driver_batch(flags));
		}
	}
}

static void print_own_cost(Timer &timer)
{
	printf("The call's own cost on one copy, in us: copytune less the same driver call\n"
	       "Under the policy in force:\n");
	print_own_costs(timer);
	printf("At worst, under a policy that needs both pointers queried:\n");
	force_strategy(COPYTUNE_STRATEGY_LOOP);
	print_own_costs(timer);
}

static void print_driver_against_runtime(Timer &timer)
{
	printf("cuMemcpyBatchAsync less cudaMemcpyBatchAsync on one copy, in us;\n"
	       "the noise is the first less itself\n");
	for (unsigned flags : { 0U, COPYTUNE_FLAG_OVERLAP }) {
		Contestant runtime = { "cudaMemcpyBatchAsync", [=](Batch &batch, cudaStream_t on) {
					      return runtime_batch(batch, flags, on);
				      } };
		Workload copy = single_copy(d2d, 128 * KiB);

		print_pair(timer, flags ? "overlap" : "batch", copy, driver_batch(flags), runtime);
		print_pair(timer, "noise", copy, driver_batch(flags), driver_batch(flags));
	}
}

static int measure(const std::vector<std::string> &)
{
	Timer timer({ large_copy(d2d, 0, 0), large_copy(h2d, 0, 0), large_copy(d2h, 0, 0) });
	int status = 0;

	printf("\n");
	print_setting();
	// Those that need the policy in force come before any that forces another.
	for (auto section : { print_threshold_cost, print_own_cost, print_large_copies,
			      print_driver_against_runtime }) {
		try {
			section(timer);
		} catch (const std::exception &error) {
			printf("FAILED: %s\n", error.what());
			status = 1;
		}
		printf("\n");
	}
	return status;
}

int main(int argc, char **argv)
{
	return run_on_gpu(measure, argc, argv);
}
