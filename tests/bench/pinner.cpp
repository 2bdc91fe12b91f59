/* SPDX-License-Identifier: Apache-2.0 */
// An ordinary CUDA program for pinning.py, which starts it with and without `copytune run`.
// It fails if a result is wrong.
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "tests/bench/turns.hpp"

constexpr size_t page_bytes = 4 * KiB, buffer_bytes = 256 * MiB;
constexpr int least_rounds = 3;

static Memory new_pages(size_t bytes)
{
	void *start =
		mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(start != MAP_FAILED, "cannot map memory");
	return Memory(static_cast<unsigned char *>(start),
		      [bytes](void *pages) { munmap(pages, bytes); });
}

static void require_new_pinned(const Memory &memory, size_t bytes)
{
	cudaPointerAttributes attributes;

	CHECK(cudaPointerGetAttributes(&attributes, memory.get() + bytes - 1));
	require(attributes.type == cudaMemoryTypeHost, "the memory is not pinned");
	for (size_t offset = 0; offset < bytes; offset += page_bytes)
		require(memory.get()[offset] == 0, "new memory is not zeroed");
}

static void time_allocations(const std::string &condition)
{
	wait_for_turn();
	for (auto [bytes, rounds] : { std::pair(GiB, 3), { 16 * MiB, 15 }, { 2 * MiB, 51 } }) {
		std::string what = size_name(bytes) + condition;
		std::vector<double> allocate_ms, free_ms;

		for (int i = 0; i < rounds; i++) {
			Memory memory;

			allocate_ms.push_back(time_ms(
				[&, bytes = bytes] { memory = allocate(Kind::pinned, bytes); }));
			require_new_pinned(memory, bytes);
			free_ms.push_back(time_ms([&] { memory.reset(); }));
		}
		if (bytes == GiB)
			print_row("cudaMallocHost of " + what + ", first", { allocate_ms[0] });
		print_row("cudaMallocHost of " + what, allocate_ms);
		print_row("cudaFreeHost of " + what, free_ms);
	}
}

static void allocations()
{
	time_allocations("");
}

static void allocations_without_huge_pages()
{
	require(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0, "cannot turn huge pages off");
	time_allocations(", no huge pages");
}

static void registrations()
{
	Memory touched = new_pages(GiB);

	memset(touched.get(), 0, GiB);
	wait_for_turn();
	for (bool is_touched : { false, true }) {
		std::vector<double> times_ms;

		for (int i = 0; i < least_rounds; i++) {
			Memory memory = is_touched ? touched : new_pages(GiB);

			times_ms.push_back(
				time_ms([&] { CHECK(cudaHostRegister(memory.get(), GiB, 0)); }));
			require_new_pinned(memory, GiB);
			CHECK(cudaHostUnregister(memory.get()));
		}
		print_row(format("cudaHostRegister of 1 GiB, %stouched", is_touched ? "" : "un"),
			  times_ms);
	}
}

// Each copy takes the next part of the buffers, so that its bytes are not in a core's cache.
// With no `dst`, the copies go to pages that do not exist yet.
static void time_memcpy(const std::string &how, Memory dst, const Memory &src, size_t bytes,
			unsigned pause_us = 0)
{
	size_t span_bytes = std::min(buffer_bytes, 32 * bytes);
	bool is_new = !dst;
	std::vector<double> times_ms;

	if (!is_new)
		memset(dst.get(), 0, span_bytes);
	while (times_ms.size() < least_rounds) {
		if (is_new)
			dst = new_pages(span_bytes);
		for (size_t offset = 0; offset < span_bytes; offset += bytes) {
			if (pause_us)
				usleep(pause_us);
			times_ms.push_back(time_ms(
				[&] { memcpy(dst.get() + offset, src.get() + offset, bytes); }));
		}
	}
	require_equal(dst, src, span_bytes);
	print_row("memcpy of " + size_name(bytes) + " " + how, times_ms);
}

// The worst case for threads: the bytes are in the caller's cache, and the helpers have gone to
// sleep.
static void time_refills(const Memory &dst, const Memory &src, size_t bytes)
{
	std::vector<double> times_ms;

	for (int i = 0; i < 51; i++) {
		for (double until_us = now_us() + 500; now_us() < until_us;)
			continue;
		times_ms.push_back(time_ms([&] { memcpy(dst.get(), src.get(), bytes); }));
	}
	print_row(format("memcpy of %zu KiB into the same pinned bytes", bytes / KiB), times_ms);
}

static void memcpys()
{
	Memory pageable = numbered(new_pages(buffer_bytes), buffer_bytes);
	Memory pinned = numbered(allocate(Kind::pinned, buffer_bytes), buffer_bytes);
	auto time_each_way = [&](size_t bytes, const std::string &condition) {
		time_memcpy("into pinned" + condition, pinned, pageable, bytes);
		time_memcpy("out of pinned" + condition, pageable, pinned, bytes);
		time_memcpy("into new pages" + condition, nullptr, pinned, bytes);
	};

	wait_for_turn();
	for (size_t bytes : { 256 * MiB, 16 * MiB, 4 * MiB, MiB })
		time_each_way(bytes, "");
	for (size_t bytes : { 4 * MiB, MiB })
		time_memcpy("into pinned, every 3 ms", pinned, pageable, bytes, 3000);
	for (size_t bytes : { 4 * MiB, 2 * MiB, MiB, MiB / 2 })
		time_refills(pinned, pageable, bytes);
	signal(SIGSEGV, [](int) { abort(); });
	for (size_t bytes : { 256 * MiB, 16 * MiB, 4 * MiB, MiB })
		time_each_way(bytes, ", SIGSEGV handler");
}

static void preads()
{
	Memory content = numbered(new_pages(GiB), GiB), pinned = allocate(Kind::pinned, GiB);
	int file = memfd_create("pinner", 0);
	std::vector<double> times_ms;

	require(write(file, content.get(), GiB) == GiB, "cannot write a file in memory");
	wait_for_turn();
	for (int i = 0; i < least_rounds; i++)
		times_ms.push_back(time_ms([&] {
			require(pread(file, pinned.get(), GiB, 0) == GiB, "the read was short");
		}));
	require_equal(pinned, content, GiB);
	print_row("pread of 1 GiB from tmpfs into pinned", times_ms);
}

static double time_cuda_memcpy_ms(const Memory &dst, const Memory &src)
{
	return time_ms([&] {
		CHECK(cudaMemcpy(dst.get(), src.get(), buffer_bytes, cudaMemcpyDefault));
		CHECK(cudaDeviceSynchronize());
	});
}

static void cuda_memcpys()
{
	Memory src = numbered(new_pages(buffer_bytes), buffer_bytes);
	Memory device = allocate(Kind::device, buffer_bytes);
	auto time_rounds = [&](const char *name, const Memory &dst) {
		std::vector<double> times_ms;

		for (int i = 0; i < least_rounds; i++)
			times_ms.push_back(time_cuda_memcpy_ms(dst, src));
		print_row(format("cudaMemcpy of 256 MiB, %s", name), times_ms);
	};

	wait_for_turn();
	print_row("cudaMemcpy of 256 MiB, pageable to device, first",
		  { time_cuda_memcpy_ms(device, src) });
	time_rounds("pageable to device", device);
	for (Kind kind : { Kind::pageable, Kind::pinned }) {
		Memory dst = allocate(kind, buffer_bytes);

		time_cuda_memcpy_ms(dst, device);
		require_equal(dst, src, buffer_bytes);
		memset(dst.get(), 0, buffer_bytes);
		time_rounds(kind == Kind::pinned ? "pageable to pinned" : "pageable to pageable",
			    dst);
		require_equal(dst, src, buffer_bytes);
	}
}

static int run_job(const std::vector<std::string> &arguments)
{
	const std::map<std::string, void (*)()> jobs = {
		{ "cudaMallocHost", allocations },
		{ "no-huge-pages", allocations_without_huge_pages },
		{ "cudaHostRegister", registrations },
		{ "memcpy", memcpys },
		{ "pread", preads },
		{ "cudaMemcpy", cuda_memcpys },
	};

	require(arguments.size() == 1 && jobs.count(arguments[0]), "name a job of pinning.py");
	jobs.at(arguments[0])();
	return 0;
}

int main(int argc, char **argv)
{
	return run_on_gpu(run_job, argc, argv);
}
