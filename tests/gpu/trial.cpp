/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/gpu/trial.hpp"

#include <algorithm>
#include <cstring>

// With the slack, entries fall on every 16-byte word of a cache line.
constexpr size_t guard_bytes = 16, most_slack_bytes = 48;

Area Area::of(Kind kind, size_t bytes)
{
	return { allocate(kind, bytes), bytes, kind == Kind::pinned || kind == Kind::pageable };
}

Area Area::window(size_t offset, size_t window_bytes) const
{
	return { Memory(memory, memory.get() + offset), window_bytes, on_host };
}

std::vector<Shape> random_shapes(Random &random, size_t count, size_t most_bytes)
{
	std::vector<Shape> shapes;

	while (count--) {
		size_t most_shift = 15 * uniform(random, 0, 1);

		shapes.push_back({ log_uniform(random, 1, most_bytes),
				   uniform(random, 0, most_shift),
				   uniform(random, 0, most_shift) });
	}
	return shapes;
}

static size_t slot_bytes(const Shape &shape)
{
	return (15 + shape.bytes + guard_bytes + 15) / 16 * 16;
}

static size_t room_for(const std::vector<Shape> &shapes)
{
	size_t bytes = guard_bytes;

	for (const Shape &shape : shapes)
		bytes += most_slack_bytes + slot_bytes(shape);
	return bytes;
}

// A source's bytes are odd and a destination's even, so none is right by chance.
static std::vector<unsigned char> random_bytes(Random &random, size_t count, bool odd)
{
	constexpr uint64_t low_bits = 0x0101010101010101;
	std::vector<unsigned char> bytes(count + 7);
	uint64_t state = random();

	for (size_t i = 0; i < count; i += 8) {
		uint64_t word = state = state * 6364136223846793005 + 1442695040888963407;

		word = ((word ^ word >> 32) & ~low_bits) | (odd ? low_bits : 0);
		memcpy(&bytes[i], &word, 8);
	}
	bytes.resize(count);
	return bytes;
}

Trial::Trial(Area dst_area, Area src_area, Random &random)
    : dst(dst_area), src(src_area), dst_bytes(random_bytes(random, dst.bytes, false)),
      src_bytes(random_bytes(random, src.bytes, true))
{
	transfer(dst, dst.memory.get(), dst_bytes.data());
	transfer(src, src.memory.get(), src_bytes.data());
}

Trial::Trial(Route route, const std::vector<Shape> &shapes, Random &random)
    : Trial(Area::of(route.dst, room_for(shapes)), Area::of(route.src, room_for(shapes)), random)
{
	scatter(shapes, random);
}

void Trial::scatter(const std::vector<Shape> &shapes, Random &random)
{
	auto place = [&](size_t Entry::*offset, size_t Shape::*shift) {
		size_t position = guard_bytes;

		for (size_t i : shuffled_indices(random, shapes.size())) {
			position += 16 * uniform(random, 0, most_slack_bytes / 16);
			entries[i].*offset = position + shapes[i].*shift;
			entries[i].bytes = shapes[i].bytes;
			position += slot_bytes(shapes[i]);
		}
	};

	if (room_for(shapes) > std::min(dst.bytes, src.bytes))
		throw std::logic_error("the test's areas are too small for its entries");
	entries.resize(shapes.size());
	place(&Entry::dst_offset, &Shape::dst_shift);
	place(&Entry::src_offset, &Shape::src_shift);
}

Batch Trial::batch() const
{
	Batch copies;

	for (const Entry &entry : entries)
		copies.add(dst.memory.get() + entry.dst_offset, src.memory.get() + entry.src_offset,
			   entry.bytes);
	return copies;
}

void Trial::transfer(const Area &area, void *to, const void *from)
{
	if (area.on_host) {
		memcpy(to, from, area.bytes);
		return;
	}
	CHECK(cudaMemcpyAsync(to, from, area.bytes, cudaMemcpyDefault, own_stream));
	CHECK(cudaStreamSynchronize(own_stream));
}

Trial::Bytes Trial::read(const Area &area)
{
	Bytes bytes(area.bytes);

	transfer(area, bytes.data(), area.memory.get());
	return bytes;
}

std::string Trial::describe(size_t dst_offset) const
{
	auto distance = [&](const Entry &entry) {
		return dst_offset < entry.dst_offset
			       ? entry.dst_offset - dst_offset
			       : std::max(dst_offset + 1 - entry.dst_offset, entry.bytes) -
					 entry.bytes;
	};
	auto nearest = std::min_element(entries.begin(), entries.end(), [&](Entry a, Entry b) {
		return distance(a) < distance(b);
	});

	if (nearest == entries.end())
		return format("byte %zu of the area", dst_offset);
	return format("%s %td of entry %td of %zu (%zu bytes, to %p from %p)",
		      distance(*nearest) ? "guard byte" : "byte",
		      ptrdiff_t(dst_offset - nearest->dst_offset), nearest - entries.begin(),
		      entries.size(), nearest->bytes, dst.memory.get() + nearest->dst_offset,
		      src.memory.get() + nearest->src_offset);
}

void Trial::compare(const Bytes &expected)
{
	Bytes found = read(dst);
	size_t first = 0, wrong = 0;

	transfer(dst, dst.memory.get(), dst_bytes.data());
	if (read(src) != src_bytes)
		throw std::runtime_error("the source was changed");
	if (found == expected)
		return;
	for (size_t i = 0; i < found.size(); i++)
		if (found[i] != expected[i] && wrong++ == 0)
			first = i;
	throw std::runtime_error(format("%zu wrong bytes; %s is %#x%s, not %#x", wrong,
					describe(first).c_str(), found[first],
					found[first] == dst_bytes[first] ? " as before" : "",
					expected[first]));
}

void Trial::check()
{
	Bytes expected = dst_bytes;

	for (const Entry &entry : entries)
		memcpy(&expected[entry.dst_offset], &src_bytes[entry.src_offset], entry.bytes);
	compare(expected);
}

void Trial::check_untouched()
{
	compare(dst_bytes);
}

void Trial::run(cudaStream_t stream)
{
	CHECK(copytune_batch(batch(), stream));
	CHECK(cudaStreamSynchronize(stream));
	check();
}

void Trial::reread_source()
{
	src_bytes = read(src);
}

Batch mix(const std::vector<Batch> &batches, Random &random)
{
	Batch joined, mixed;

	for (const Batch &batch : batches)
		for (size_t i = 0; i < batch.sizes.size(); i++)
			joined.add(batch.dsts[i], batch.srcs[i], batch.sizes[i]);
	for (size_t i : shuffled_indices(random, joined.sizes.size()))
		mixed.add(joined.dsts[i], joined.srcs[i], joined.sizes[i]);
	return mixed;
}
