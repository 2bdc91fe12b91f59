/* SPDX-License-Identifier: Apache-2.0 */
// A batch between two areas of random bytes, and the check of every byte in them afterwards.
#pragma once

#include "tests/gpu/client.hpp"

struct Area {
	Memory memory;
	size_t bytes;
	bool on_host;

	static Area of(Kind kind, size_t bytes);
	Area window(size_t offset, size_t window_bytes) const;
};

struct Shape {
	size_t bytes;
	size_t dst_shift, src_shift; // from a multiple of 16
};

// Sizes are log-uniform. Half the entries are aligned, and the rest anyhow.
std::vector<Shape> random_shapes(Random &random, size_t count, size_t most_bytes);

class Trial
{
      public:
	struct Entry {
		size_t dst_offset, src_offset, bytes;
	};

	Trial(Area dst, Area src, Random &random);
	Trial(Route route, const std::vector<Shape> &shapes, Random &random);

	// Lays entries out in a random order, with guard bytes around each.
	void scatter(const std::vector<Shape> &shapes, Random &random);

	Batch batch() const;

	// Expects the entries' bytes in the destination, and nothing else changed. It does not wait
	// for any other stream. Then it undoes the copy, ready for another.
	void check();
	void check_untouched();

	// Copies through libcopytune-cuda, waits, and checks.
	void run(cudaStream_t stream);

	// For when the test itself has changed the source.
	void reread_source();

	const Area dst, src;
	std::vector<Entry> entries;

      private:
	using Bytes = std::vector<unsigned char>;

	void transfer(const Area &area, void *to, const void *from);
	Bytes read(const Area &area);
	std::string describe(size_t dst_offset) const;
	void compare(const Bytes &expected);

	const Stream own_stream;
	Bytes dst_bytes, src_bytes;
};

// The entries of all the batches, in a random order.
Batch mix(const std::vector<Batch> &batches, Random &random);
