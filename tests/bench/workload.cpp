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
	for (const Route &route : direct_routes)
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
			throw std::runtime_error(
				format("%s: line %d: write a name, d2d, h2d or d2h, "
				       "four numbers, and yes or no",
				       path.c_str(), number));
	}
	return workloads;
}

Arena::Arena(const std::vector<Workload> &workloads)
{
	for (Ring *rings : { srcs, dsts }) {
		for (bool pinned : { false, true }) {
			Kind kind = pinned ? Kind::pinned : Kind::device;
			size_t bytes = (pinned ? 4 : 8) * device_attribute(cudaDevAttrL2CacheSize);

			for (const Workload &workload : workloads)
				if ((rings == srcs ? workload.route.src : workload.route.dst) ==
				    kind)
					bytes = std::max(bytes, workload.span_bytes);
			rings[pinned] = { allocate(kind, bytes), bytes, 0 };
			CHECK(launch_fill(rings[pinned].memory.get(), bytes, ++seed, nullptr));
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
	unsigned char *src = srcs[workload.route.src == Kind::pinned].take(workload.span_bytes);
	Batch batch;

	last_dst = dsts[workload.route.dst == Kind::pinned].take(workload.span_bytes);
	for (const Workload::Entry &entry : workload.entries)
		batch.add(last_dst + entry.dst_offset, src + entry.src_offset, entry.bytes);
	return batch;
}

void Arena::poison(const Workload &workload, cudaStream_t stream)
{
	CHECK(launch_fill(last_dst, workload.span_bytes, ++seed, stream));
}
