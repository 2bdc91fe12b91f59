/* SPDX-License-Identifier: Apache-2.0 */
// libcopytune-cuda against its peers, on the batches of a workloads file.
#include <sysexits.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "tests/bench/contestants.hpp"
#include "tests/gpu/policy.hpp"

static const char usage[] =
	"usage: bench WORKLOADS.csv [--only NAME]... [--idle | --busy] [--seed N] [--seconds S]\n"
	"             [--force STRATEGY] [--against LIBRARY]\n"
	"  --only     the rows whose names contain NAME\n"
	"  --seconds  spent on each row, beyond its first nine rounds (0.12)\n"
	"  --force    a strategy, in place of the policy in force\n"
	"  --against  another release's libcopytune-cuda, to run in the same rounds\n";

struct Options {
	std::string path, against;
	std::vector<std::string> names;
	bool idle = true, busy = true;
	unsigned seed = 1;
	double seconds = 0.12;
	const copytune_strategy *forced = nullptr;
};

struct Limits {
	double launch_us;
	std::map<copytune_route, double> bytes_per_us;
};

struct Summary {
	double log_over_rule = 0, log_over_peer = 0, log_flags_over_rule = 0, log_over_limit = 0,
	       log_over_other = 0;
	double worst_excess = -INFINITY;
	std::string worst_row;
	size_t rows = 0, slower_rows = 0;
};

static bool parse_value(const std::string &name, const std::string &value, Options &options)
{
	char extra;

	if (name == "--only") {
		options.names.push_back(value);
		return true;
	}
	if (name == "--against")
		return !(options.against = value).empty();
	if (name == "--seed")
		return sscanf(value.c_str(), "%u%c", &options.seed, &extra) == 1;
	if (name == "--seconds")
		return sscanf(value.c_str(), "%lf%c", &options.seconds, &extra) == 1;
	for (const copytune_strategy &strategy : all_strategies) {
		if (name == "--force" && value == copytune_strategy_name(strategy)) {
			options.forced = &strategy;
			return true;
		}
	}
	return false;
}

static bool parse_options(const std::vector<std::string> &words, Options &options)
{
	for (size_t i = 0; i < words.size(); i++) {
		if (words[i] == "--idle")
			options.busy = false;
		else if (words[i] == "--busy")
			options.idle = false;
		else if (words[i][0] != '-')
			options.path = words[i];
		else if (++i == words.size() || !parse_value(words[i - 1], words[i], options))
			return false;
	}
	return !options.path.empty() && (options.idle || options.busy);
}

static std::vector<Workload> select_workloads(const Options &options)
{
	std::vector<Workload> selected;

	for (const Workload &workload : read_workloads(options.path, options.seed))
		if (is_selected(workload.name, options.names) && !workload.route.is_pageable())
			selected.push_back(workload);
	if (selected.empty())
		throw std::runtime_error(options.path + ": no row to run");
	return selected;
}

static std::vector<Workload> peak_workloads()
{
	return { single_copy(d2d, GiB), single_copy(h2d, 64 * MiB), single_copy(d2h, 64 * MiB) };
}

static Limits measure_limits(Timer &timer)
{
	Limits limits = { timer.empty_launch_us(), {} };

	printf("An empty launch takes %.1f us. Peak GB/s:", limits.launch_us);
	for (const Workload &copy : peak_workloads()) {
		double copy_us = timer.race(copy, { { "loop", copy_in_loop } }, 0.02)[0].latency_us;
		double bytes_per_us = copy.total_bytes() / (copy_us - limits.launch_us);

		limits.bytes_per_us[copy.route.id] = bytes_per_us;
		printf(" %s %.1f", copy.route.name(), bytes_per_us / 1000);
	}
	printf("\nTimes are medians in us, from the call to the stream's synchronisation.\n"
	       "submit: copytune's call alone. limit: an empty launch, plus the bytes at peak "
	       "rate.\n"
	       "rule: the fixed 128 KiB rule. flags: the batch call under copytune_flags().\n");
	return limits;
}

static void print_row(const Workload &workload, const std::vector<Timing> &timings, bool busy,
		      const Limits &limits, Summary &summary)
{
	double limit_us = limits.launch_us +
			  workload.total_bytes() / limits.bytes_per_us.at(workload.route.id);
	double product_us = timings[PRODUCT].latency_us, rule_us = timings[FIXED_RULE].latency_us;
	double peer_us = INFINITY;
	copytune_strategy pick = copytune_choose_uneven(
		0, workload.route.id, busy ? COPYTUNE_GOAL_BUSY : COPYTUNE_GOAL_DEFAULT,
		workload.entries.size(), workload.total_bytes(), workload.largest_bytes(), 0);

	for (int peer = LOOP; peer <= CUB; peer++)
		peer_us = std::min(peer_us, timings[peer].latency_us);

	double excess = product_us / (peer_us * 1.05 + 0.5);

	printf("%-7s %7.1f %7.1f", copytune_strategy_name(pick), limit_us,
	       timings[PRODUCT].submit_us);
	for (const Timing &timing : timings)
		printf(" %8.1f", timing.latency_us);
	printf(" %7.2f %6.2f%s\n", rule_us / product_us, peer_us / product_us,
	       excess > 1 ? " slower" : "");

	summary.rows++;
	summary.slower_rows += excess > 1;
	summary.log_over_rule += std::log(rule_us / product_us);
	summary.log_over_peer += std::log(peer_us / product_us);
	summary.log_over_limit += std::log(product_us / limit_us);
	if (!busy)
		summary.log_flags_over_rule += std::log(rule_us / timings[FLAGS].latency_us);
	if (has_other_release())
		summary.log_over_other += std::log(timings.back().latency_us / product_us);
	if (excess > summary.worst_excess) {
		summary.worst_excess = excess;
		summary.worst_row = format("%s, %.1f us against %.1f", workload.name.c_str(),
					   product_us, peer_us);
	}
}

static void print_summary(const Summary &summary, bool busy)
{
	auto mean = [&](double log_sum) { return std::exp(log_sum / summary.rows); };

	printf("Geometric means: %.2fx the speed of the fixed rule, %.2fx that of the best peer; "
	       "%.2fx the limit's time\n",
	       mean(summary.log_over_rule), mean(summary.log_over_peer),
	       mean(summary.log_over_limit));
	if (!busy)
		printf("copytune_flags() alone: %.2fx the speed of the fixed rule\n",
		       mean(summary.log_flags_over_rule));
	if (has_other_release())
		printf("Against the other release: %.3fx its speed\n",
		       mean(summary.log_over_other));
	printf("Rows more than 5%% + 0.5 us slower than their best peer: %zu of %zu; the worst is "
	       "%s\n",
	       summary.slower_rows, summary.rows, summary.worst_row.c_str());
}

// Returns whether every row could be timed. A slow row is a result, not a failure.
static bool print_table(Timer &timer, const std::vector<Workload> &workloads, const Limits &limits,
			double seconds, bool busy)
{
	Summary summary;

	printf("\n%s\n%-16s %-7s %7s %7s",
	       busy ? "Busy: beside a 2.9 ms kernel of 50 us blocks, under the busy goal" : "Idle",
	       "row", "pick", "limit", "submit");
	for (const Contestant &contestant : make_contestants(1, busy))
		printf(" %8s", contestant.name);
	printf(" %7s %6s\n", "x rule", "x peer");
	for (const Workload &workload : workloads) {
		printf("%-16s ", workload.name.c_str());
		try {
			auto contestants = make_contestants(workload.entries.size(), busy);

			print_row(workload, timer.race(workload, contestants, seconds, busy), busy,
				  limits, summary);
		} catch (const std::exception &error) {
			printf("FAILED: %s\n", error.what());
		}
	}
	if (summary.rows)
		print_summary(summary, busy);
	return summary.rows == workloads.size();
}

static int bench(const std::vector<std::string> &arguments)
{
	Options options;

	if (!parse_options(arguments, options)) {
		fputs(usage, stderr);
		return EX_USAGE;
	}
	if (options.forced)
		force_strategy(*options.forced);

	std::vector<Workload> workloads = select_workloads(options), all = peak_workloads();

	all.insert(all.end(), workloads.begin(), workloads.end());
	print_setting();

	Timer timer(all);
	Limits limits = measure_limits(timer);
	bool passed = true;

	if (int status = copytune_load_kernel(timer.stream))
		printf("Warning: the copy kernel did not load (CUDA error %d)\n", status);
	if (!options.against.empty())
		load_other_release(options.against, timer.stream);
	if (options.idle)
		passed &= print_table(timer, workloads, limits, options.seconds, false);
	if (options.busy)
		passed &= print_table(timer, workloads, limits, options.seconds, true);
	return passed ? 0 : 1;
}

int main(int argc, char **argv)
{
	return run_on_gpu(bench, argc, argv);
}
