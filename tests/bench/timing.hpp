/* SPDX-License-Identifier: Apache-2.0 */
// Times ways of copying a batch, side by side.
#pragma once

#include <functional>

#include "tests/bench/workload.hpp"

struct Contestant {
	const char *name;
	std::function<int(Batch &, cudaStream_t)> submit;
	std::function<void(Batch &)> prepare = nullptr; // before the clock starts
};

// Medians of wall time from the call: to its return, and to that of the stream's synchronisation.
struct Timing {
	double submit_us, latency_us;
};

double now_us();
double median(std::vector<double> values);
void spin_us(double duration_us);

// The GPU, the driver and the policy in force.
void print_setting();

class Timer
{
      public:
	explicit Timer(const std::vector<Workload> &workloads);

	// Checks each contestant's bytes, then times them in rounds, each round in a new order, for
	// about `seconds`. With `busy`, each batch is submitted beside a running load.
	std::vector<Timing> race(const Workload &workload,
				 const std::vector<Contestant> &contestants, double seconds,
				 bool busy = false);

	// The same with no check, for contestants that copy something else than the workload.
	std::vector<Timing> time_rounds(const Workload &workload,
					const std::vector<Contestant> &contestants, double seconds,
					bool busy = false);

	Timing time_once(const Workload &workload, const Contestant &contestant, bool busy);
	double empty_launch_us();

	// The mean for a batch, of all the process's threads, from the call until they are at rest.
	double cpu_us(const Workload &workload, const Contestant &contestant, int rounds);

	const Stream stream;

      private:
	void verify(const Workload &workload, const Contestant &contestant);
	void start_load();

	const Stream load_stream;
	const Memory flag = allocate(Kind::pinned, sizeof(size_t));
	Arena arena;
	Random random;
};
