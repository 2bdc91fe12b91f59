/* SPDX-License-Identifier: Apache-2.0 */
// libcopytune-cuda against the driver on pageable memory, with pinned memory as the limit.
#include <sysexits.h>

#include <algorithm>
#include <cmath>

#include "tests/bench/contestants.hpp"
#include "tests/bench/hardships.hpp"

constexpr double row_seconds = 0.15, cpu_seconds = 0.05;

static Workload pinned_twin(Workload workload)
{
	workload.route = workload.route.src == Kind::pageable ? h2d : d2h;
	return workload;
}

static const char *pick_for(const Workload &workload)
{
	copytune_question question = {};
	copytune_answer answer = {};

	question.size = sizeof(question);
	question.route = workload.route.id;
	question.strategies = ~0U;
	question.may_block = true;
	question.count = workload.entries.size();
	question.total_bytes = workload.total_bytes();
	question.largest_bytes = workload.largest_bytes();
	answer.size = sizeof(answer);
	copytune_ask(&question, &answer);
	return copytune_strategy_name(answer.strategy);
}

// A call pins only a few buffers, so it takes several to have them all.
static void print_first_calls(Timer &timer)
{
	const Workload workload = single_copy(pageable_h2d, 256 * MiB);
	const Contestant product = make_pageable_contestants()[PRODUCT];

	printf("The process's first uploads of 256 MiB, in us:");
	for (int call = 0; call < 3; call++)
		printf(" %.0f", timer.time_once(workload, product, false).latency_us);
	puts("\n");
}

static void print_table(Timer &timer, const std::vector<Workload> &workloads)
{
	const std::vector<Contestant> contestants = make_pageable_contestants();
	double log_over_rule = 0, log_over_driver = 0;
	size_t slower_rows = 0;

	printf("Times are medians in us, from the call to the stream's synchronisation.\n"
	       "pinned: copytune on pinned memory. cpu: the mean CPU time of all threads.\n\n"
	       "%-15s %-7s %8s",
	       "row", "pick", "pinned");
	for (const Contestant &contestant : contestants)
		printf(" %8s", contestant.name);
	printf(" %7s %8s %8s %8s %8s\n", "x rule", "x driver", "% pinned", "cpu", "rule cpu");
	for (const Workload &workload : workloads) {
		std::vector<Timing> timings = timer.race(workload, contestants, row_seconds);
		double pinned_us =
			timer.race(pinned_twin(workload), { contestants[PRODUCT] }, 0.01)[0]
				.latency_us;
		double product_us = timings[PRODUCT].latency_us,
		       rule_us = timings[FIXED_RULE].latency_us;
		double driver_us = std::min({ timings[LOOP].latency_us, timings[BATCH].latency_us,
					      timings[OVERLAP].latency_us });
		int cpu_rounds = 3 + cpu_seconds * 1e6 / (rule_us + 1000);
		bool is_slower = product_us > 1.05 * driver_us + 1;

		printf("%-15s %-7s %8.1f", workload.name.c_str(), pick_for(workload), pinned_us);
		for (const Timing &timing : timings)
			printf(" %8.1f", timing.latency_us);
		printf(" %7.2f %8.2f %8.0f", rule_us / product_us, driver_us / product_us,
		       100 * pinned_us / product_us);
		for (int who : { PRODUCT, FIXED_RULE })
			printf(" %8.0f", timer.cpu_us(workload, contestants[who], cpu_rounds));
		puts(is_slower ? " slower" : "");
		log_over_rule += std::log(rule_us / product_us);
		log_over_driver += std::log(driver_us / product_us);
		slower_rows += is_slower;
	}
	printf("Geometric means: %.2fx the speed of the fixed rule, %.2fx that of the driver's "
	       "best\n"
	       "Rows more than 5%% + 1 us slower than the driver's best: %zu of %zu\n",
	       std::exp(log_over_rule / workloads.size()),
	       std::exp(log_over_driver / workloads.size()), slower_rows, workloads.size());
}

static int bench(const std::vector<std::string> &arguments)
{
	if (arguments.empty() || arguments[0][0] == '-') {
		fputs("usage: pageable WORKLOADS.csv [PART-OF-A-NAME]...\n", stderr);
		return EX_USAGE;
	}

	const std::vector<std::string> names(arguments.begin() + 1, arguments.end());
	std::vector<Workload> workloads, all = hardship_workloads();

	for (const Workload &workload : read_workloads(arguments[0], 1)) {
		if (workload.route.is_pageable() && is_selected(workload.name, names)) {
			workloads.push_back(workload);
			all.insert(all.end(), { workload, pinned_twin(workload) });
		}
	}
	print_setting();

	Timer timer(all);

	if (int status = copytune_load_kernel(timer.stream))
		printf("Warning: the copy kernel did not load (CUDA error %d)\n", status);
	print_first_calls(timer);
	if (!workloads.empty())
		print_table(timer, workloads);
	print_hardships(timer, names);
	return 0;
}

int main(int argc, char **argv)
{
	return run_on_gpu(bench, argc, argv);
}
