/* SPDX-License-Identifier: Apache-2.0 */
// libcopytune-cuda beside real neighbours, on the batches of a workloads file.
#include <sysexits.h>

#include <algorithm>
#include <cmath>

#include "tests/bench/bare_kernel.h"
#include "tests/bench/changes.hpp"
#include "tests/bench/contestants.hpp"

constexpr int warm_rounds = 4, fewest_rounds = 15, most_rounds = 101;
constexpr double seconds_a_case = 0.6;

// Those from RULE to KERNEL are the ways that a caller could take for itself.
enum Way {
	NO_HINT,
	BUSY_GOAL,
	LATENCY_GOAL,
	RULE,
	OTHER_FLAG,
	KERNEL,
	NOTHING,
	WAYS
};

struct Cost {
	double own_us, p99_us, lost_us;

	double total_us() const
	{
		return own_us + std::max(lost_us, 0.0);
	}
};

static unsigned measured_link_blocks()
{
	copytune_question question = {};
	copytune_answer answer = {};

	question.size = sizeof(question);
	question.goal = COPYTUNE_GOAL_BUSY;
	answer.size = sizeof(answer);
	copytune_ask(&question, &answer);
	return answer.link_blocks;
}

class Race
{
      public:
	Race(const Neighbour &its_neighbour, Arena &its_arena)
	    : neighbour(its_neighbour), arena(its_arena)
	{
		for (cudaEvent_t *event : { &start, &end })
			CHECK(cudaEventCreate(event));
		for (int round = 0; round < 3; round++)
			unit_us = run(single_copy(d2d, 1), NOTHING, 9, 0).train_us /
				  (neighbour.shares_stream ? 1 : 8);
	}

	std::vector<Cost> costs(const Workload &workload)
	{
		std::vector<double> own_us[WAYS], train_us[WAYS];
		std::vector<Cost> found;
		double end_us = 0;
		// The neighbour outlasts the driver's ways.
		int units =
			3 + int(std::ceil(std::min(run_alone_us(workload), run_alone_us(workload)) /
					  unit_us));

		for (int round = -warm_rounds;
		     round < fewest_rounds || (round < most_rounds && now_us() < end_us); round++) {
			// Every way meets the same moments of a unit, spread evenly.
			double phase = std::fmod(0.5 + 0.6180339887 * (round + warm_rounds), 1);

			for (size_t way : shuffled_indices(random, WAYS)) {
				Run once = run(workload, Way(way), units, phase);

				if (round >= 0) {
					own_us[way].push_back(once.own_us);
					train_us[way].push_back(once.train_us);
				}
			}
			if (round == -1)
				end_us = now_us() + 1e6 * seconds_a_case;
		}
		for (int way = 0; way < NOTHING; way++)
			found.push_back(cost_of(own_us[way], train_us[way], train_us[NOTHING]));
		return found;
	}

	double unit_us = 0;

      private:
	struct Run {
		double own_us, train_us;
	};

	Cost cost_of(std::vector<double> own_us, std::vector<double> train_us,
		     const std::vector<double> &alone_us) const
	{
		std::transform(train_us.begin(), train_us.end(), alone_us.begin(), train_us.begin(),
			       std::minus());
		if (neighbour.shares_stream)
			own_us = train_us;
		std::sort(own_us.begin(), own_us.end());
		return { median(own_us), own_us[size_t(std::ceil(0.99 * own_us.size())) - 1],
			 neighbour.shares_stream ? 0 : median(train_us) };
	}

	int submit(Batch &batch, Route route, Way way, cudaStream_t stream) const
	{
		bool is_small =
			*std::max_element(batch.sizes.begin(), batch.sizes.end()) <= 128 * KiB;

		switch (way) {
		case NO_HINT:
			return copytune_batch(batch, stream);
		case BUSY_GOAL:
			return copytune_batch(batch, stream, COPYTUNE_GOAL_BUSY);
		case LATENCY_GOAL:
			return copytune_batch(batch, stream, COPYTUNE_GOAL_LATENCY);
		case RULE:
			return copy_by_fixed_rule(batch, stream);
		case OTHER_FLAG:
			return runtime_batch(batch,
					     is_small ? 0 : cudaMemcpyFlagPreferOverlapWithCompute,
					     stream);
		case KERNEL:
			return bare_kernel(batch.dsts.data(), batch.srcs.data(), batch.sizes.data(),
					   batch.sizes.size(), route.id, link_blocks, stream);
		default:
			return 0;
		}
	}

	double run_alone_us(const Workload &workload)
	{
		Batch batch = arena.next(workload);
		double start_us = now_us();

		CHECK(copy_by_fixed_rule(batch, streams[RULE]));
		CHECK(cudaStreamSynchronize(streams[RULE]));
		return now_us() - start_us;
	}

	// The copy comes during the second unit, or between the first two on a shared stream.
	Run run(const Workload &workload, Way way, int units, double phase)
	{
		cudaStream_t stream = streams[way == NOTHING ? RULE : way];
		cudaStream_t beside = neighbour.shares_stream ? stream : other;
		Batch batch = arena.next(workload);
		double start_us, own_us = 0;
		float train_ms;

		neighbour.enqueue(beside);
		CHECK(cudaEventRecord(start, beside));
		if (neighbour.shares_stream)
			CHECK(submit(batch, workload.route, way, stream));
		for (int unit = 1; unit < (neighbour.shares_stream ? 2 : units); unit++)
			neighbour.enqueue(beside);
		CHECK(cudaEventRecord(end, beside));
		if (!neighbour.shares_stream) {
			CHECK(cudaEventSynchronize(start));
			spin_us(phase * unit_us);
			start_us = now_us();
			CHECK(submit(batch, workload.route, way, stream));
			CHECK(cudaStreamSynchronize(stream));
			own_us = now_us() - start_us;
		}
		CHECK(cudaDeviceSynchronize());
		CHECK(cudaEventElapsedTime(&train_ms, start, end));
		return { own_us, 1e3 * train_ms };
	}

	const Neighbour &neighbour;
	Arena &arena;
	// One for each way, so that all find theirs as cold, and none teaches the library for
	// another.
	const Stream streams[NOTHING], other;
	const unsigned link_blocks = measured_link_blocks();
	cudaEvent_t start, end;
	Random random;
};

struct Summary {
	double log_sums[NOTHING] = {}, log_best = 0, worst_ratio = 0;
	size_t cases = 0, slower_cases = 0;

	void add(const std::vector<Cost> &costs)
	{
		double rule_us = costs[RULE].total_us();

		for (int way = 0; way < NOTHING; way++)
			log_sums[way] += std::log(rule_us / costs[way].total_us());
		log_best += std::log(rule_us / std::min({ rule_us, costs[OTHER_FLAG].total_us(),
							  costs[KERNEL].total_us() }));
		worst_ratio = std::max(worst_ratio, costs[NO_HINT].total_us() / rule_us);
		slower_cases += costs[NO_HINT].total_us() > 1.25 * rule_us + 10;
		cases++;
	}

	void print(const char *title) const
	{
		auto mean = [&](double log_sum) { return std::exp(log_sum / cases); };

		printf("%s, times the fixed rule's speed: no hint %.2f, busy %.2f, latency %.2f, "
		       "best way %.2f; no hint has %.0f%% of the best. At worst %.2fx the rule's "
		       "time; %zu of %zu over 25%% + 10 us\n",
		       title, mean(log_sums[NO_HINT]), mean(log_sums[BUSY_GOAL]),
		       mean(log_sums[LATENCY_GOAL]), mean(log_best),
		       100 * mean(log_sums[NO_HINT] - log_best), worst_ratio, slower_cases, cases);
	}
};

static void print_table(const Neighbour &neighbour, const std::vector<Workload> &workloads,
			Arena &arena, Summary &products)
{
	Race race(neighbour, arena);
	Summary summary;

	printf("\nBeside %s, %.0f us each\n%-14s", neighbour.name.c_str(), race.unit_us,
	       "own + lost");
	for (const char *name : { "no hint", "busy", "latency", "rule", "other flag", "kernel" })
		printf(" %11s", name);
	printf(" %8s %8s\n", "p99", "rule p99");
	for (const Workload &workload : workloads) {
		std::vector<Cost> costs = race.costs(workload);

		printf("%-14s", workload.name.c_str());
		for (const Cost &cost : costs)
			printf(" %11s",
			       format("%.0f+%.0f", cost.own_us, std::max(cost.lost_us, 0.0))
				       .c_str());
		printf(" %8.0f %8.0f\n", costs[NO_HINT].p99_us, costs[RULE].p99_us);
		summary.add(costs);
		if (neighbour.is_product)
			products.add(costs);
	}
	summary.print("Geometric means");
}

static int beside(const std::vector<std::string> &arguments)
{
	if (arguments.empty() || arguments[0][0] == '-') {
		fputs("usage: beside WORKLOADS.csv [PART-OF-A-NEIGHBOUR'S-NAME | bursts | "
		      "changes]...\n",
		      stderr);
		return EX_USAGE;
	}

	const std::vector<std::string> names(arguments.begin() + 1, arguments.end());
	std::vector<Workload> workloads = read_workloads(arguments[0], 1);
	Arena arena(workloads);
	Summary products;

	print_first_call(arena);
	print_setting();
	print_loading(arena);
	printf("Times are medians in us: the copy's own, from the call to its synchronisation, and "
	       "what the neighbour loses.\n");
	for (const Neighbour &neighbour : all_neighbours())
		if (is_selected(neighbour.name, names))
			print_table(neighbour, workloads, arena, products);
	if (products.cases)
		products.print("\nBeside products");
	if (is_selected("bursts", names))
		print_bursts();
	if (is_selected("changes", names)) {
		print_both_ways(arena);
		print_following(arena);
	}
	return 0;
}

int main(int argc, char **argv)
{
	return run_on_gpu(beside, argc, argv);
}
