/* SPDX-License-Identifier: Apache-2.0 */
// For the programs that turns.py starts. It describes their input and output.
#pragma once

#include <cstring>
#include <numeric>

#include "tests/bench/timing.hpp"

inline void require(bool holds, const char *failure)
{
	if (!holds)
		throw std::runtime_error(failure);
}

inline void wait_for_turn()
{
	printf("ready\n");
	getchar();
}

inline double time_ms(const std::function<void()> &work)
{
	double start_us = now_us();

	work();
	return (now_us() - start_us) / 1e3;
}

inline void print_row(const std::string &name, const std::vector<double> &times_ms)
{
	printf("%s\t%.4f\n", name.c_str(), median(times_ms));
}

inline std::string size_name(size_t bytes)
{
	if (bytes < MiB)
		return format("%zu KiB", bytes / KiB);
	return bytes < GiB ? format("%zu MiB", bytes / MiB) : format("%zu GiB", bytes / GiB);
}

inline Memory numbered(Memory memory, size_t bytes)
{
	auto *words = reinterpret_cast<uint64_t *>(memory.get());

	std::iota(words, words + bytes / sizeof(*words), 1);
	return memory;
}

inline void require_equal(const Memory &left, const Memory &right, size_t bytes)
{
	require(memcmp(left.get(), right.get(), bytes) == 0, "the bytes are wrong");
}
