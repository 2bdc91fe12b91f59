/* SPDX-License-Identifier: Apache-2.0 */
// A CUDA program drawn from a seed: copies among kernels, host functions and events.
#pragma once

#include <optional>

#include "tests/gpu/client.hpp"

// A program needs an arena of this size for each of device, pinned and pageable memory.
constexpr size_t arena_bytes = 256 * MiB;

// On both sides of each buffer, and hashed with it.
constexpr size_t guard_bytes = 256;

// Streams are numbered. The others are non-blocking.
constexpr size_t legacy_stream = 0, blocking_stream = 1, stream_count = 5;

struct Buffer {
	Kind kind;
	size_t offset, bytes;
};

// What holds a stream back.
enum class Hold {
	warp,
	warp_then_kernel,
	all_sms,
	host_function
};

enum class Action {
	copy,
	kernel,        // fills `dst`
	host_function, // likewise
	event          // the stream waits for `awaited_stream`
};

struct Step {
	Action action;
	size_t stream, awaited_stream;
	Buffer dst, src;
	Copy copy;
	std::optional<std::pair<Buffer, Buffer>> extra_entry; // of a batch: destination, source
	bool rewrites_source;                                 // the caller does, after the call
	std::string words;
};

// Two steps share a buffer only if their streams order them.
struct Program {
	explicit Program(unsigned seed);

	std::vector<std::pair<size_t, Hold>> gates;
	std::string gate_words;
	std::vector<Buffer> buffers;
	std::vector<Step> steps;
};
