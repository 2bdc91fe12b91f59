/* SPDX-License-Identifier: Apache-2.0 */
// Pinned memory and its process: fork, limits, NUMA placement, the end of a context, and exit.
#include <linux/mempolicy.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <future>
#include <sstream>

#include "tests/gpu/pinned.hpp"

constexpr size_t usual_bytes = 8 * MiB;
constexpr unsigned child_limit_s = 3;

// The child fills the memory from `ones`, stops, and when it goes on looks at the memory again.
static pid_t fork_a_writer(unsigned char *memory, const std::vector<unsigned char> &ones)
{
	pid_t child = fork();

	if (child == 0) {
		alarm(child_limit_s);
		if (!is_all(memory, ones.size(), 7))
			_exit(1);
		memcpy(memory, ones.data(), ones.size());
		raise(SIGSTOP);
		_exit(is_all(memory, ones.size(), 9) ? 0 : 2);
	}
	CHECK(child < 0);
	return child;
}

OBSERVE_EACH_WAY(forking)
{
	unsigned char *memory = way.allocate(usual_bytes);
	std::vector<unsigned char> other(usual_bytes, 1);
	Memory device = allocate(Kind::device, usual_bytes);
	int status = -1;

	memset(memory, 7, usual_bytes);

	pid_t child = fork_a_writer(memory, other);

	waitpid(child, &status, WUNTRACED);
	way.see(format("the child's write is seen %d", is_all(memory, usual_bytes, 1)));
	cudaMemcpy(device.get(), memory, usual_bytes, cudaMemcpyDefault);
	memset(memory, 9, usual_bytes);
	other.assign(usual_bytes, 0);
	cudaMemcpy(other.data(), device.get(), usual_bytes, cudaMemcpyDefault);
	way.see(format("the GPU sees it %d", is_all(other.data(), usual_bytes, 1)));
	way.see(format("freeing gives %d", way.free(memory)));
	if (WIFSTOPPED(status)) {
		kill(child, SIGCONT);
		waitpid(child, &status, 0);
	}
	way.see(format("the child, which outlives the free, ends with %d", status));
}

OBSERVE_EACH_WAY(resident_memory)
{
	// The margin is less than the rest of the last huge page.
	constexpr size_t bytes = 32 * MiB + 4097, margin = MiB;
	size_t before = shared_bytes();
	unsigned char *memory = way.allocate(bytes);
	size_t taken = shared_bytes() - before;

	way.see(format("all is resident %d, and more %d", taken >= bytes, taken > bytes + margin));
	CHECK(way.free(memory));
	way.see(format("some is kept after the free %d", shared_bytes() > before + margin));
}

static void try_to_allocate(const Way &way, size_t bytes)
{
	size_t before = shared_bytes();
	void *memory;
	int status = way.allocate_call(&memory, bytes, 0);

	if (!status)
		CHECK(way.free(memory));
	way.see(format("%zu bytes give %d, and some are kept %d", bytes, status,
		       shared_bytes() > before + MiB));
}

OBSERVE_EACH_WAY(absurd_sizes)
{
	std::promise<void> is_over;
	// An allocator that tried to make these pages would take all of the host's memory.
	auto guard = std::async(std::launch::async, [end = is_over.get_future()] {
		while (end.wait_for(std::chrono::milliseconds(2)) != std::future_status::ready)
			if (proc_bytes("/proc/self/status", "VmRSS:") > 2 * GiB)
				raise(SIGKILL);
	});
	// Its destruction ends the guard, even after an exception.
	const std::promise<void> ends_guard = std::move(is_over);

	for (int bits : { 42, 46, 62 })
		try_to_allocate(way, size_t(1) << bits);
}

OBSERVE_EACH_WAY(address_space_limit)
{
	rlimit old;

	CHECK(getrlimit(RLIMIT_AS, &old));

	rlimit low = { proc_bytes("/proc/self/status", "VmSize:") + 128 * MiB, old.rlim_max };
	std::shared_ptr<void> restore(nullptr, [&](void *) { setrlimit(RLIMIT_AS, &old); });

	CHECK(setrlimit(RLIMIT_AS, &low));
	try_to_allocate(way, 256 * MiB);
	try_to_allocate(way, usual_bytes);
}

// compare_pinned.py runs this one alone, in a cgroup of 1 GiB.
OBSERVE(cgroup_limit, any)
{
	Way way = side == Side::preloaded ? ways.front() : ways.back();

	way.name = "in a cgroup";
	CHECK(way.free(way.allocate(384 * MiB)));
	way.see("an allocation within the limit succeeds");
	try_to_allocate(way, 2 * GiB);
}

// The policy of the mapping that holds `pointer`, and the nodes on which it has pages.
static std::string numa_placement(const void *pointer)
{
	std::ifstream maps("/proc/self/numa_maps");
	std::string found, address, text;

	for (std::string line; std::getline(maps, line);)
		if (std::stoull(line, nullptr, 16) <= size_t(pointer))
			found = line;

	std::istringstream words(found);

	words >> address >> text;
	for (std::string word; words >> word;)
		if (word[0] == 'N')
			text += " " + word.substr(0, word.find('='));
	return text;
}

OBSERVE_EACH_WAY(memory_policy)
{
	constexpr unsigned long mask_bits = 64;
	unsigned long nodes;

	if (syscall(SYS_get_mempolicy, nullptr, &nodes, mask_bits, nullptr, MPOL_F_MEMS_ALLOWED)) {
		printf("# skip: get_mempolicy: %s\n", strerror(errno));
		return;
	}

	unsigned long first_node = nodes & -nodes, last_node = 1UL << (63 - __builtin_clzl(nodes));
	const std::pair<int, unsigned long> policies[] = { { MPOL_BIND, last_node },
							   { MPOL_PREFERRED, first_node },
							   { MPOL_INTERLEAVE, nodes } };

	for (auto [mode, mask] : policies) {
		CHECK(syscall(SYS_set_mempolicy, mode, &mask, mask_bits));

		unsigned char *memory = way.allocate(4 * usual_bytes);
		std::string placement = numa_placement(memory);

		CHECK(syscall(SYS_set_mempolicy, MPOL_DEFAULT, nullptr, 0));
		way.see(placement + ", and back under the default policy " +
			numa_placement(memory));
		CHECK(way.free(memory));
	}
}

struct Allocation {
	const Way &way;
	unsigned flags;
	unsigned char *memory;
};

static std::vector<Allocation> allocate_each_way()
{
	std::vector<Allocation> allocations;

	for (const Way &way : ways)
		for (unsigned flags : { 0, CU_MEMHOSTALLOC_PORTABLE })
			allocations.push_back({ way, flags, way.allocate(usual_bytes, flags) });
	return allocations;
}

// Call this before a new context is made, which could use the same addresses.
static void see_after_the_end(const std::vector<Allocation> &allocations)
{
	for (auto &[way, flags, memory] : allocations)
		way.see_if_preloaded(format("flags %u: %zu stay resident", flags,
					    resident_bytes(memory, usual_bytes)));
	// The runtime's call would make a context.
	for (auto &[way, flags, memory] : allocations) {
		int status = (&way == &ways.front() ? ways[1] : way).free(memory);

		way.see(format("flags %u: freeing gives %d, and %zu stay resident", flags, status,
			       resident_bytes(memory, usual_bytes)));
	}
}

OBSERVE(second_context, ends_contexts)
{
	// Later versions of the call take more arguments.
	auto create = reinterpret_cast<CUresult (*)(CUcontext *, unsigned, CUdevice)>(
		driver_function("cuCtxCreate", 11030));
	std::vector<Allocation> of_first = allocate_each_way(), survivors = allocate_each_way();
	CUcontext second;

	CHECK(create(&second, 0, 0));

	std::vector<Allocation> of_second = allocate_each_way();

	for (auto &[way, flags, memory] : of_first) {
		try {
			way.see(format("flags %u: ", flags) + use_in_kernels(memory, 2 * MiB + 1));
		} catch (const std::exception &error) {
			way.see(format("flags %u: %s", flags, error.what()));
		}
		way.see(format("flags %u: freeing it there gives %d", flags, way.free(memory)));
	}
	CHECK(DRIVER(cuCtxDestroy)(second));
	see_after_the_end(of_second);
	for (auto &[way, flags, memory] : survivors) {
		way.see(format("flags %u: the first context keeps %zu, of type %u", flags,
			       resident_bytes(memory, usual_bytes), memory_type(memory)));
		CHECK(way.free(memory));
	}
}

OBSERVE(device_reset, ends_contexts)
{
	std::vector<Allocation> allocations = allocate_each_way();

	CHECK(cudaDeviceReset());
	see_after_the_end(allocations);
	CHECK(cudaSetDevice(0));
	for_each_way([](const Way &way) {
		unsigned char *memory = way.allocate(usual_bytes);

		way.see("in the next context, " + use_in_kernels(memory, 2 * MiB + 1));
		CHECK(way.free(memory));
	});
}

OBSERVE(last_release, ends_contexts)
{
	constexpr int most_references = 8;
	auto retain = DRIVER(cuDevicePrimaryCtxRetain);
	auto release = DRIVER(cuDevicePrimaryCtxRelease);
	auto get_state = DRIVER(cuDevicePrimaryCtxGetState);
	auto set_current = DRIVER(cuCtxSetCurrent);
	std::vector<Allocation> allocations = allocate_each_way();
	int is_active = 1, releases = 0;
	CUcontext context;
	unsigned flags;

	CHECK(retain(&context, 0));
	for (; is_active && releases < most_references; releases++) {
		size_t resident = 0;

		for (const Allocation &allocation : allocations)
			resident += resident_bytes(allocation.memory, usual_bytes);
		printf("before release %d, %zu are resident\n", releases + 1, resident);
		CHECK(release(0));
		CHECK(get_state(0, &flags, &is_active));
	}
	see_after_the_end(allocations);
	// The runtime gets its references back.
	while (--releases)
		CHECK(retain(&context, 0));
	CHECK(set_current(context));
}

// Of each way's memory, one allocation is freed during exit and the other never.
OBSERVE(exiting, last)
{
	for (auto &[way, flags, memory] : allocate_each_way()) {
		memset(memory, 1, usual_bytes);
		if (flags)
			at_end_of_exit([&way = way, memory = memory] {
				way.see(format("freeing during exit gives %d", way.free(memory)));
			});
	}
}
