/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/bench/workload.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "tests/gpu/kernels.hpp"

// As cudaMalloc aligns. It leaves a gap too, so the driver cannot join neighbours.
static size_t slot_bytes(size_t bytes)
{
	return (bytes + 255) / 256 * 256 + 256;
}

size_t Workload::total_bytes() const
{
	size_t bytes = 0;

	for (const Entry &entry : entries)
		bytes += entry.bytes;
	return bytes;
}

size_t Workload::largest_bytes() const
{
	size_t bytes = 0;

	for (const Entry &entry : entries)
		bytes = std::max(bytes, entry.bytes);
	return bytes;
}

Workload single_copy(Route route, size_t bytes, size_t dst_offset, size_t src_offset)
{
	return { "single", route, { { dst_offset, src_offset, bytes } }, slot_bytes(bytes) };
}

static void scatter(Workload &workload, size_t Workload::Entry::*offset, bool aligned,
		    Random &random)
{
	workload.span_bytes = 0;
	for (size_t i : shuffled_indices(random, workload.entries.size())) {
		Workload::Entry &entry = workload.entries[i];

		entry.*offset = workload.span_bytes + (aligned ? 0 : uniform(random, 0, 15));
		workload.span_bytes += slot_bytes(entry.bytes);
	}
}

static bool parse_row(const std::string &line, unsigned seed, Workload &workload)
{
	char name[64], route_name[16], aligned[4];
	long count, least, most, plus;

	if (sscanf(line.c_str(), "%63[^,],%15[^,],%9ld,%12ld,%12ld,%12ld,%3[a-z]", name, route_name,
		   &count, &least, &most, &plus, aligned) != 7 ||
	    count < 1 || least < 1 || most < least || plus < 0 ||
	    (strcmp(aligned, "yes") != 0 && strcmp(aligned, "no") != 0))
		return false;
	workload.name = name;
	for (const Route &route : all_routes)
		if (strcmp(route.name(), route_name) == 0)
			workload.route = route;

	std::string key = workload.name + std::to_string(seed);
	std::seed_seq sequence(key.begin(), key.end());
	Random random(sequence);

	while (count--)
		workload.entries.push_back({ 0, 0, log_uniform(random, least, most) });
	if (plus)
		workload.entries.push_back({ 0, 0, size_t(plus) });
	scatter(workload, &Workload::Entry::dst_offset, *aligned == 'y', random);
	scatter(workload, &Workload::Entry::src_offset, *aligned == 'y', random);
	return workload.route.id != COPYTUNE_ROUTE_UNKNOWN;
}

Workload even_batch(Route route, size_t count, size_t bytes)
{
	Workload workload = {
		format("%s-%zux%zuk", route.name(), count, bytes / KiB), route, {}, 0
	};

	for (; count--; workload.span_bytes += bytes + 256)
		workload.entries.push_back({ workload.span_bytes, workload.span_bytes, bytes });
	return workload;
}

Workload ragged_batch(Route route, size_t count, size_t least_bytes, size_t most_bytes)
{
	Workload workload = {};

	parse_row(
		format("ragged,%s,%zu,%zu,%zu,0,no", route.name(), count, least_bytes, most_bytes),
		1, workload);
	return workload;
}

std::vector<Workload> read_workloads(const std::string &path, unsigned seed)
{
	const std::string columns = "name,route,count,min_bytes,max_bytes,plus_bytes,aligned";
	std::vector<Workload> workloads;
	std::ifstream file(path);
	std::string line;

	if (!getline(file, line) || line.rfind(columns, 0) != 0)
		throw std::runtime_error(path + ": cannot read a first line of " + columns);
	for (int number = 2; getline(file, line); number++) {
		if (line.empty() || line[0] == '#' || line[0] == '\r')
			continue;
		if (!parse_row(line, seed, workloads.emplace_back()))
			throw std::runtime_error(format("%s: line %d: write a name, a route, "
							"four numbers, and yes or no",
							path.c_str(), number));
	}
	return workloads;
}

static void fill(Kind kind, unsigned char *start, size_t bytes, unsigned seed, cudaStream_t stream)
{
	if (kind != Kind::pageable)
		return CHECK(launch_fill(start, bytes, seed, stream));
	for (uint64_t i = 0, word = seed; i + sizeof(word) <= bytes; i += sizeof(word)) {
		word = word * 6364136223846793005 + 1442695040888963407;
		memcpy(start + i, &word, sizeof(word));
	}
}

Arena::Arena(const std::vector<Workload> &workloads)
{
	for (const Workload &workload : workloads) {
		for (auto [rings, kind] :
		     { std::pair(&srcs, workload.route.src), { &dsts, workload.route.dst } }) {
			size_t &bytes = (*rings)[kind].bytes;
			size_t least_bytes = (kind == Kind::pinned ? 4 : 8) *
					     size_t(device_attribute(cudaDevAttrL2CacheSize));

			bytes = std::max({ bytes, least_bytes, workload.span_bytes });
		}
	}
	for (auto *rings : { &srcs, &dsts }) {
		for (auto &[kind, ring] : *rings) {
			ring.memory = allocate(kind, ring.bytes);
			fill(kind, ring.memory.get(), ring.bytes, ++seed, nullptr);
		}
	}
	CHECK(cudaDeviceSynchronize());
}

unsigned char *Arena::Ring::take(size_t span_bytes)
{
	if (used_bytes + span_bytes > bytes)
		used_bytes = 0;
	used_bytes += span_bytes;
	return memory.get() + used_bytes - span_bytes;
}

Batch Arena::next(const Workload &workload)
{
	unsigned char *src = srcs.at(workload.route.src).take(workload.span_bytes);
	Batch batch;

	last_dst = dsts.at(workload.route.dst).take(workload.span_bytes);
	for (const Workload::Entry &entry : workload.entries)
		batch.add(last_dst + entry.dst_offset, src + entry.src_offset, entry.bytes);
	return batch;
}

void Arena::poison(const Workload &workload, cudaStream_t stream)
{
	fill(workload.route.dst, last_dst, workload.span_bytes, ++seed, stream);
}
