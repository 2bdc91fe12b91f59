/* SPDX-License-Identifier: Apache-2.0 */
// Copies beside other work: loading the kernel, sampling the waits, graphs and contexts.
#include <pthread.h>

#include <future>
#include <thread>

#include "tests/gpu/harness.hpp"
#include "tests/gpu/kernels.hpp"
#include "tests/gpu/observe.hpp"
#include "tests/gpu/trial.hpp"

// An H100's figures, with the kernel for batches of up to 64 KiB a copy.
static void use_policy_with_times()
{
	std::string times, best;

	for (Route route : direct_routes) {
		bool is_d2d = route.id == COPYTUNE_ROUTE_D2D;

		times += format("      %s:\n        kernel: start 10, loss 1, 1KiB 0.02, 1MiB %s\n "
				"       overlap: start 7, 4KiB 0.6, 1MiB %s\n",
				route.name(), is_d2d ? "0.7" : "20", is_d2d ? "11" : "20");
		best += format("      %s: {latency: {2: kernel <= 64KiB < flag}}\n", route.name());
	}
	use_policy("    times:\n" + times + "    best:\n" + best);
}

// A green context with a part of the SMs, and a stream in it.
class Green
{
      public:
	Green()
	{
		CUdevResource all, part;
		CUdevResourceDesc description;
		unsigned parts = 1;

		CHECK(call<decltype(cuDeviceGetDevResource)>("cuDeviceGetDevResource")(
			0, &all, CU_DEV_RESOURCE_TYPE_SM));
		CHECK(call<decltype(cuDevSmResourceSplitByCount)>("cuDevSmResourceSplitByCount")(
			&part, &parts, &all, nullptr, 0, 16));
		CHECK(call<decltype(cuDevResourceGenerateDesc)>("cuDevResourceGenerateDesc")(
			&description, &part, 1));
		CHECK(call<decltype(cuGreenCtxCreate)>("cuGreenCtxCreate")(
			&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
		CHECK(call<decltype(cuGreenCtxStreamCreate)>("cuGreenCtxStreamCreate")(
			&stream, context, CU_STREAM_NON_BLOCKING, 0));
	}

	~Green()
	{
		cudaStreamDestroy(stream);
		call<decltype(cuGreenCtxDestroy)>("cuGreenCtxDestroy")(context);
	}

	CUstream stream;

      private:
	template <typename Function> static Function *call(const char *name)
	{
		return reinterpret_cast<Function *>(driver_function(name, 12080));
	}

	CUgreenCtx context;
};

// Each way of holding another stream up, around `part`, which must not wait for it.
static void beside_each_obstacle(const std::function<void()> &part)
{
	Stream held, other;

	variant("beside a kernel, and a wait for it", [&] {
		Gate gate(held);
		cudaEvent_t after;

		CHECK(cudaEventCreate(&after));
		CHECK(cudaEventRecord(after, held));
		CHECK(cudaStreamWaitEvent(other, after));
		part();
		EXPECT(gate.is_holding());
		CHECK(cudaEventDestroy(after));
	});
	variant("beside a host function", [&] {
		std::promise<void> release;
		std::future<void> released = release.get_future();
		auto hold = [](void *it) {
			static_cast<std::future<void> *>(it)->wait_for(std::chrono::seconds(1));
		};
		bool was_held;

		CHECK(cudaLaunchHostFunc(held, hold, &released));
		part();
		was_held = is_pending(held);
		release.set_value();
		CHECK(cudaStreamSynchronize(held));
		EXPECT(was_held);
	});
}

FRESH_CASE(first_copies_wait_for_no_other_stream)
{
	Trial trial(h2d, random_shapes(random, 2000, 300), random);
	Stream stream;

	use_policy_with_times();
	beside_each_obstacle([&] {
		CHECK(copytune_batch(trial.batch(), stream));
		CHECK(cudaStreamSynchronize(stream));
	});
	trial.check();
	EXPECT(!goes_to_kernel(trial.batch()));
}

// Under the busy goal the first call sends a canary, which needs a stream and memory of its own.
FRESH_CASE(the_first_canary_waits_for_no_other_stream)
{
	Trial trial(h2d, random_shapes(random, 200, 300), random);
	Stream stream;

	use_policy_with_times();
	CHECK(copytune_load_kernel(stream));
	beside_each_obstacle([&] {
		CHECK(copytune_batch(trial.batch(), stream, COPYTUNE_GOAL_BUSY));
		CHECK(cudaStreamSynchronize(stream));
	});
	trial.check();
}

FRESH_CASE(long_batches_load_the_kernel_in_the_end)
{
	Trial trial(d2d, random_shapes(random, 2000, 300), random),
		other(d2d, random_shapes(random, 20, 300), random);
	Stream stream;

	use_policy_with_times();
	for (int call = 0; call < 20; call++)
		trial.run(stream);
	EXPECT(goes_to_kernel(other.batch()));
}

FRESH_CASE(green_contexts_share_the_kernel_and_take_no_memory)
{
	Trial trial(d2d, random_shapes(random, 1100, 300), random);
	auto growth_bytes = [&](const std::function<int(Batch &, cudaStream_t)> &copy) {
		size_t before, after, total;

		CHECK(cudaMemGetInfo(&before, &total));
		for (int round = 0; round < 8; round++) {
			Batch batch = trial.batch();
			Green green;

			beside_each_obstacle([&] {
				CHECK(copy(batch, green.stream));
				CHECK(cudaStreamSynchronize(green.stream));
			});
			trial.check();
		}
		CHECK(cudaMemGetInfo(&after, &total));
		return double(before) - double(after);
	};
	auto by_driver = [](Batch &batch, cudaStream_t on) { return runtime_batch(batch, 0, on); };
	auto by_copytune = [](Batch &batch, cudaStream_t on) {
		return copytune_load_kernel(on) + copytune_batch(batch, on);
	};

	use_policy_with_times();
	CHECK(copytune_load_kernel(Green().stream));
	growth_bytes(by_driver);

	double drivers_own = growth_bytes(by_driver), with_copytune = growth_bytes(by_copytune);

	if (drivers_own > 0)
		printf("note: the driver itself keeps %.1f MiB of each green context; with "
		       "copytune, %.1f\n",
		       drivers_own / 8 / MiB, with_copytune / 8 / MiB);
	EXPECT(with_copytune <= drivers_own + 4 * MiB);
	EXPECT(goes_to_kernel(trial.batch()));
}

// Samples and canaries are under way throughout, while another stream is being captured.
CASE(bytes_and_captures_survive_a_load)
{
	use_policy_with_times();
	CHECK(copytune_load_kernel(nullptr));
	for_each_direct_route([&](Route route) {
		Trial trial(route, random_shapes(random, 16, 8 * KiB), random);
		Stream capturing, stream;

		for (int round = 0; round < 3; round++) {
			{
				Load load(30, 1000);
				Graph graph(capturing, [&] {
					int status = launch_empty(capturing);

					for (int call = 0; call < 40 && !status; call++) {
						status = copytune_batch(trial.batch(), stream);
						std::this_thread::sleep_for(
							std::chrono::microseconds(500));
					}
					return status;
				});

				CHECK(graph.status);
				EXPECT(graph.count(cudaGraphNodeTypeKernel) == 1);
			}
			CHECK(cudaStreamSynchronize(stream));
			trial.check();
			for (int call = 0; call < 10; call++)
				trial.run(stream);
		}
	});
}

CASE(a_graph_is_updated_with_other_sizes)
{
	use_policy_with_times();
	CHECK(copytune_load_kernel(nullptr));
	for_each_direct_route([&](Route route) {
		for (size_t count : { 1, 2, 3, 40, 41, 2000 }) {
			size_t large_bytes = count > 100 ? 20000 : 300000;
			Trial small(route, std::vector<Shape>(count, { 100, 1, 2 }), random);
			Trial large(route, std::vector<Shape>(count, { large_bytes, 0, 0 }),
				    random);
			Trial &first = count % 2 ? large : small,
			      &second = count % 2 ? small : large;
			Stream stream;
			Graph graph(stream, [&] { return copytune_batch(first.batch(), stream); });

			graph.launch_and_wait(stream);
			first.check();
			graph.update(Graph(stream,
					   [&] { return copytune_batch(second.batch(), stream); }));
			graph.launch_and_wait(stream);
			second.check();
		}
	});
}

FRESH_CASE(a_thread_with_a_small_stack)
{
	Trial trial(d2d, random_shapes(random, 2000, 300), random),
		fewer(d2d, random_shapes(random, 1000, 300), random);
	struct Job {
		Batch batch;
		cudaStream_t stream;
		int status;
	};
	Stream stream;

	for_each_strategy([&](copytune_strategy) {
		for (Trial *it : { &trial, &fewer }) {
			Job job = { it->batch(), stream, -1 };
			auto copy = [](void *given) -> void * {
				Job &its = *static_cast<Job *>(given);

				its.status = copytune_batch(its.batch, its.stream);
				return nullptr;
			};
			pthread_attr_t attributes;
			pthread_t thread;

			CHECK(pthread_attr_init(&attributes));
			CHECK(pthread_attr_setstacksize(
				&attributes, std::max<size_t>(32 * KiB, PTHREAD_STACK_MIN)));
			CHECK(pthread_create(&thread, &attributes, copy, &job));
			CHECK(pthread_join(thread, nullptr));
			CHECK(job.status);
			CHECK(cudaStreamSynchronize(stream));
			it->check();
		}
	});
}
