/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/bench/changes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/bench/contestants.hpp"
#include "tests/gpu/kernels.hpp"

using Submit = std::function<int(Batch &, cudaStream_t)>;

static int copy_with_no_hint(Batch &batch, cudaStream_t stream)
{
	return copytune_batch(batch, stream);
}

static double time_us(const Submit &submit, Batch batch, cudaStream_t stream)
{
	double start_us = now_us();

	CHECK(submit(batch, stream));
	CHECK(cudaStreamSynchronize(stream));
	return now_us() - start_us;
}

void print_first_call(Arena &arena)
{
	Memory started = allocate(Kind::pinned, sizeof(int));
	Batch batch = arena.next(even_batch(d2d, 128, 4 * KiB));
	Stream stream, other;
	double start_us, call_us;

	CHECK(launch_load(1, 500000, reinterpret_cast<int *>(started.get()), other));
	spin_us(20000);
	start_us = now_us();
	CHECK(copytune_batch(batch, stream));
	call_us = now_us() - start_us;
	CHECK(cudaStreamSynchronize(stream));
	printf("The first call, beside a 500 ms kernel: returns in %.0f us, copied in %.0f us\n",
	       call_us, now_us() - start_us);
	CHECK(cudaStreamSynchronize(other));
}

void print_loading(Arena &arena)
{
	const Workload workload = even_batch(d2d, 2048, 4 * KiB);
	std::vector<double> times_us;
	Stream stream;

	for (int call = 0; call < 64; call++)
		times_us.push_back(time_us(copy_with_no_hint, arena.next(workload), stream));

	auto slowest = std::max_element(times_us.begin(), times_us.end());

	printf("Of 64 batches %s, the first takes %.0f us, the slowest (number %td) %.0f us, the "
	       "last %.0f us\n",
	       workload.name.c_str(), times_us.front(), slowest - times_us.begin() + 1, *slowest,
	       times_us.back());
}

void print_both_ways(Arena &arena)
{
	constexpr int pairs = 30;
	const Workload uploads = even_batch(h2d, 256, 64 * KiB),
		       downloads = even_batch(d2h, 256, 64 * KiB);
	const Submit ways[] = { copy_with_no_hint, copy_by_fixed_rule };
	std::vector<double> pair_us[2];
	Stream up, down;

	for (int round = 0; round < 22; round++) {
		Batch upload = arena.next(uploads), download = arena.next(downloads);
		double start_us = now_us();

		for (int pair = 0; pair < pairs; pair++) {
			CHECK(ways[round % 2](upload, up));
			CHECK(ways[round % 2](download, down));
		}
		CHECK(cudaDeviceSynchronize());
		pair_us[round % 2].push_back((now_us() - start_us) / pairs);
	}
	printf("\n256 x 64 KiB up and down at once, back to back: %.0f us a pair with no hint, "
	       "%.0f by the fixed rule\n",
	       median(pair_us[0]), median(pair_us[1]));
}

// Another stream uploads 200 MB at a time, by the driver's own call.
class Bursts
{
      public:
	// A burst begins `gap_us` after the last one was seen to have ended.
	void keep_up(double gap_us)
	{
		if (cudaStreamQuery(stream) != cudaSuccess)
			return;
		if (ended_us == 0)
			ended_us = now_us();
		if (now_us() - ended_us < gap_us)
			return;
		CHECK(cudaMemcpyAsync(dst.get(), src.get(), bytes, cudaMemcpyDefault, stream));
		ended_us = 0;
		count++;
	}

	int count = 0;

      private:
	static constexpr size_t bytes = 200000000;
	const Memory dst = allocate(Kind::device, bytes), src = allocate(Kind::pinned, bytes);
	const Stream stream;
	double ended_us = 0;
};

struct Pace {
	double call_gap_us, burst_gap_us;
};

// The calls before the first burst let the sampling slow down, as in a program that has run a
// while.
static void print_bursts(const Submit &submit, const Workload &workload, Pace pace, Bursts &bursts,
			 Arena &arena, cudaStream_t stream)
{
	constexpr int idle_calls = 40, rounds = 60;
	constexpr double long_wait_us = 500;
	std::vector<double> idle_us, all_us;
	int waits[2] = {};

	for (int call = 0; call < idle_calls; call++) {
		spin_us(pace.call_gap_us);
		idle_us.push_back(time_us(submit, arena.next(workload), stream));
	}
	for (bursts.count = 0; bursts.count < rounds;) {
		spin_us(pace.call_gap_us);
		bursts.keep_up(pace.burst_gap_us);
		all_us.push_back(time_us(submit, arena.next(workload), stream));
		waits[bursts.count > rounds / 2] += all_us.back() > long_wait_us;
	}
	CHECK(cudaDeviceSynchronize());
	printf(" %7.1f %7.0f %3d %3d", median(idle_us),
	       std::accumulate(all_us.begin(), all_us.end(), 0.0) / all_us.size(), waits[0],
	       waits[1]);
}

void print_bursts()
{
	const Pace paces[] = { { 3000, 0 }, { 1000, 3000 }, { 50, 3000 } };
	const Workload workload = single_copy(h2d, 128 * KiB);
	Arena arena({ workload });
	Bursts bursts;

	printf("\nAn upload of 128 KiB beside 60 bursts of 200 MB: its median before them, its "
	       "mean "
	       "beside them,\nand how many calls waited in the first and the last 30\n"
	       "%-22s %23s %23s\n",
	       "us between calls, bursts", "no hint", "rule");
	for (Pace pace : paces) {
		printf("%11.0f %12.0f", pace.call_gap_us, pace.burst_gap_us);
		for (auto submit : { copy_with_no_hint, copy_by_fixed_rule })
			print_bursts(submit, workload, pace, bursts, arena, Stream());
		putchar('\n');
	}
}

// The choice shows in the time: the copy engine's is the same with the products as without.
static void print_following(const Workload &workload, const Neighbour &neighbour, Arena &arena)
{
	constexpr int calls = 48, phases = 8, gap_us = 500, in_a_row = 4;
	auto by_engine = [](Batch &batch, cudaStream_t on) {
		return runtime_batch(batch, cudaMemcpyFlagPreferOverlapWithCompute, on);
	};
	std::vector<double> all_us, engine_us;
	int most_calls[2] = {};
	double most_us[2] = {};
	Stream stream, other;
	Random random;

	for (int call = 0; call < calls; call++) {
		spin_us(gap_us);
		engine_us.push_back(time_us(by_engine, arena.next(workload), stream));
		time_us(copy_with_no_hint, arena.next(workload), stream);
	}
	for (int phase = 1; phase <= phases; phase++) {
		int is_loaded = phase % 2, agreeing = 0, followed_at = calls;
		std::vector<double> began_us;

		for (int unit = 0; is_loaded && unit < 2 * calls; unit++)
			neighbour.enqueue(other);
		for (int call = 0; call < calls; call++) {
			spin_us(uniform(random, gap_us / 2, 3 * gap_us / 2));
			began_us.push_back(now_us());
			all_us.push_back(time_us(copy_with_no_hint, arena.next(workload), stream));

			bool was_on_engine =
				std::abs(std::log(all_us.back() / median(engine_us))) < 0.9;

			agreeing = was_on_engine == bool(is_loaded) ? agreeing + 1 : 0;
			if (agreeing == in_a_row)
				followed_at = std::min(followed_at, call + 1 - in_a_row);
		}
		CHECK(cudaStreamSynchronize(other));
		began_us.push_back(now_us());
		most_calls[is_loaded] = std::max(most_calls[is_loaded], followed_at);
		most_us[is_loaded] =
			std::max(most_us[is_loaded], began_us[followed_at] - began_us[0]);
	}
	std::sort(all_us.begin(), all_us.end());
	printf("%s follows a start within %d calls (%.1f ms), and a stop within %d (%.1f ms); "
	       "median %.0f us, p99 %.0f\n",
	       workload.name.c_str(), most_calls[1], most_us[1] / 1e3, most_calls[0],
	       most_us[0] / 1e3, median(all_us), all_us[all_us.size() * 99 / 100]);
}

void print_following(Arena &arena)
{
	copytune_question question = {};
	copytune_answer answer = {};

	question.size = sizeof(question);
	question.route = COPYTUNE_ROUTE_D2D;
	question.strategies = 1U << COPYTUNE_STRATEGY_OVERLAP;
	question.count = question.total_bytes = question.largest_bytes = 1;
	answer.size = sizeof(answer);
	copytune_ask(&question, &answer);
	if (answer.queue != COPYTUNE_QUEUE_CE) {
		puts("Under this driver no d2d copy can avoid the SMs, so there is no choice to "
		     "follow.");
		return;
	}
	try {
		Neighbour neighbour = product(8192);

		printf("\nBeside %s that come and go, with calls 0.5 ms apart:\n",
		       neighbour.name.c_str());
		for (const Workload &workload :
		     { even_batch(d2d, 1, 8 * MiB), even_batch(d2d, 128, 4 * KiB) })
			print_following(workload, neighbour, arena);
	} catch (const std::exception &error) {
		printf("Warning: no products: %s\n", error.what());
	}
}
