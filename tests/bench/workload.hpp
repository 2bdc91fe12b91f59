/* SPDX-License-Identifier: Apache-2.0 */
// The batches to time, and the memory that they move through.
#pragma once

#include <map>

#include "tests/gpu/client.hpp"

struct Workload {
	struct Entry {
		size_t dst_offset, src_offset, bytes;
	};

	std::string name;
	Route route;
	std::vector<Entry> entries;
	size_t span_bytes; // of the sources or the destinations, gaps included

	size_t total_bytes() const;
	size_t largest_bytes() const;
};

Workload single_copy(Route route, size_t bytes, size_t dst_offset = 0, size_t src_offset = 0);
Workload even_batch(Route route, size_t count, size_t bytes);

// Sizes are log-uniform, and both ends unaligned.
Workload ragged_batch(Route route, size_t count, size_t least_bytes, size_t most_bytes);

// A row's sizes and places depend only on `seed` and its name. See workloads.csv for the columns.
std::vector<Workload> read_workloads(const std::string &path, unsigned seed);

// Hands each batch the memory after the last one's, so that none finds its bytes in a cache.
class Arena
{
      public:
	explicit Arena(const std::vector<Workload> &workloads);

	Batch next(const Workload &workload);

	// Overwrites the destinations of the batch that next() last gave.
	void poison(const Workload &workload, cudaStream_t stream);

      private:
	struct Ring {
		Memory memory;
		size_t bytes, used_bytes;

		unsigned char *take(size_t span_bytes);
	};

	std::map<Kind, Ring> srcs, dsts;
	unsigned char *last_dst = nullptr;
	unsigned seed = 0;
};
