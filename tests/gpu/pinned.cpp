/* SPDX-License-Identifier: Apache-2.0 */
// usage: observe-pinned reference|linked|preloaded CASE...
//
// Each case's lines follow "== NAME". Those that start with "#" are notes, and are not compared.
// With no arguments it lists the cases, and needs no GPU.
#include "tests/gpu/pinned.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "tests/gpu/kernels.hpp"

constexpr unsigned case_limit_s = 15;

struct Observer {
	const char *name;
	void (*run)();
	Stage stage;
};

Side side;
std::vector<Way> ways;
static std::vector<std::function<void()>> exit_work;

// Of the present case's allocations that copytune should make, by the name of their way.
struct Counts {
	size_t all, own, huge;
};
static std::map<std::string, Counts> counts;

static std::vector<Observer> &observers()
{
	static std::vector<Observer> list;

	return list;
}

bool list_observer(const char *name, void (*run)(), Stage stage)
{
	observers().push_back({ name, run, stage });
	return true;
}

size_t proc_bytes(const char *path, const std::string &field)
{
	std::ifstream file(path);

	for (std::string line; std::getline(file, line);)
		if (line.compare(0, field.size(), field) == 0)
			return std::stoull(line.substr(field.size())) * KiB;
	throw std::runtime_error(format("%s lacks %s", path, field.c_str()));
}

size_t shared_bytes()
{
	return proc_bytes("/proc/self/smaps_rollup", "Pss_Shmem:");
}

size_t resident_bytes(const void *start, size_t bytes)
{
	size_t page_bytes = getpagesize();
	std::vector<unsigned char> pages((bytes + page_bytes - 1) / page_bytes);

	if (mincore(const_cast<void *>(start), bytes, pages.data()))
		return 0;
	return page_bytes * std::count_if(pages.begin(), pages.end(), [](int n) { return n & 1; });
}

unsigned memory_type(const void *pointer)
{
	static auto get = DRIVER(cuPointerGetAttributes);
	CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
	unsigned type = 0;
	void *answer = &type;

	CHECK(get(1, &attribute, &answer, CUdeviceptr(pointer)));
	return type;
}

bool is_all(const unsigned char *start, size_t bytes, unsigned char value)
{
	return start[0] == value && std::equal(start + 1, start + bytes, start);
}

CUcontext current_context()
{
	CUcontext context;

	CHECK(DRIVER(cuCtxGetCurrent)(&context));
	return context;
}

static bool differs_in_a_kernel(const Comparison &pair)
{
	struct Table {
		Comparison pair;
		size_t differs;
	} table = { pair, 0 };
	Memory memory = allocate(Kind::device, sizeof(table));
	auto *on_device = reinterpret_cast<Table *>(memory.get());

	CHECK(cudaMemcpy(on_device, &table, sizeof(table), cudaMemcpyDefault));
	CHECK(launch_compare(&on_device->pair, 1, &on_device->differs, nullptr));
	CHECK(cudaMemcpy(&table, on_device, sizeof(table), cudaMemcpyDefault));
	return table.differs;
}

std::string use_in_kernels(unsigned char *memory, size_t bytes)
{
	static unsigned seed;
	std::vector<unsigned char> expected(bytes);
	Memory device = allocate(Kind::device, bytes);
	CUdeviceptr address;

	// Memory that this context has not mapped would fault the GPU.
	for (unsigned char *end : { memory, memory + bytes - 1 }) {
		CHECK(DRIVER(cuPointerGetAttribute)(&address, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
						    CUdeviceptr(end)));
		if (address != CUdeviceptr(end))
			throw std::runtime_error("the device has another address for the memory");
	}
	seed++;
	CHECK(launch_fill(memory, bytes, seed, nullptr));
	CHECK(launch_fill(device.get(), bytes, seed, nullptr));
	CHECK(cudaMemcpy(expected.data(), device.get(), bytes, cudaMemcpyDefault));

	bool is_written = std::equal(expected.begin(), expected.end(), memory);
	bool is_read = !differs_in_a_kernel({ memory, device.get(), bytes });

	memory[bytes - 1]++;
	return format("a kernel writes it %d, reads it %d, and sees the CPU's write %d", is_written,
		      is_read, differs_in_a_kernel({ memory, device.get(), bytes }));
}

// copytune's memory is registered, and the driver's own call says so. Its wrapper does not.
static bool is_copytunes(void *memory)
{
	auto unwrap =
		reinterpret_cast<void *(*)(void *)>(dlsym(RTLD_DEFAULT, "copytune_preload_unwrap"));
	void *call = driver_function("cuMemHostRegister");
	auto register_it =
		reinterpret_cast<decltype(&cuMemHostRegister)>(unwrap ? unwrap(call) : call);

	return register_it(memory, 4 * KiB, 0) == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
}

// After a slow huge page, copytune leaves allocations to the driver for a while.
static void wait_for_copytune()
{
	constexpr int step_ms = 20;
	static int patience_ms = 2000;

	for (; side != Side::reference && patience_ms > 0; patience_ms -= step_ms) {
		void *memory;

		CHECK(copytune_host_alloc(&memory, 2 * MiB, 0));

		bool is_back = is_copytunes(memory);

		CHECK(copytune_host_free(memory));
		if (is_back)
			return;
		usleep(1000 * step_ms);
	}
}

unsigned char *Way::allocate(size_t bytes, unsigned flags) const
{
	auto huge_bytes = [] { return proc_bytes("/proc/self/smaps_rollup", "ShmemPmdMapped:"); };
	bool is_tuned = side == Side::preloaded || allocate_call == copytune_host_alloc;
	size_t before = huge_bytes();
	void *memory;

	CHECK(allocate_call(&memory, bytes, flags));
	if (is_tuned && bytes >= 2 * MiB && !(flags & CU_MEMHOSTALLOC_WRITECOMBINED)) {
		Counts &made = counts[name];

		made.all++;
		made.own += is_copytunes(memory);
		made.huge += huge_bytes() > before;
	}
	return static_cast<unsigned char *>(memory);
}

void Way::see(const std::string &observation) const
{
	printf("%s: %s\n", name, observation.c_str());
}

void Way::see_if_preloaded(const std::string &observation) const
{
	if (side != Side::linked)
		printf("if preloaded, %s: %s\n", name, observation.c_str());
}

static void go_on_after_failure(const std::function<void()> &part)
{
	try {
		part();
	} catch (const std::exception &error) {
		printf("error: %s\n", error.what());
	}
	cudaGetLastError();
}

void for_each_way(const std::function<void(const Way &)> &part)
{
	for (const Way &way : ways)
		go_on_after_failure([&] {
			wait_for_copytune();
			part(way);
		});
}

void at_end_of_exit(const std::function<void()> &work)
{
	exit_work.push_back(work);
}

static void find_ways()
{
	static auto host_alloc = DRIVER(cuMemHostAlloc);
	static auto alloc_host = DRIVER(cuMemAllocHost);
	static auto free_host = DRIVER(cuMemFreeHost);
	auto by_runtime = [](void **memory, size_t bytes, unsigned flags) -> int {
		return flags ? cudaHostAlloc(memory, bytes, flags) : cudaMallocHost(memory, bytes);
	};
	auto by_driver = [](void **memory, size_t bytes, unsigned flags) -> int {
		return host_alloc(memory, bytes, flags);
	};
	auto with_no_flags = [](void **memory, size_t bytes, unsigned) -> int {
		return alloc_host(memory, bytes);
	};
	auto free_by_runtime = [](void *memory) -> int { return cudaFreeHost(memory); };
	auto free_by_driver = [](void *memory) -> int { return free_host(memory); };

	ways = { { "cudaHostAlloc", by_runtime, free_by_runtime },
		 { "cuMemHostAlloc", by_driver, free_by_driver },
		 { "cuMemAllocHost", with_no_flags, free_by_driver },
		 { "copytune_host_alloc", copytune_host_alloc, copytune_host_free } };
	if (side == Side::reference)
		ways.back() = { ways.back().name, by_driver, free_by_driver };
}

static int observe(const std::vector<std::string> &arguments)
{
	const std::map<std::string, Side> sides = { { "reference", Side::reference },
						    { "linked", Side::linked },
						    { "preloaded", Side::preloaded } };

	side = sides.at(arguments[0]);
	find_ways();
	for (const Observer &observer : observers()) {
		if (!std::count(arguments.begin(), arguments.end(), observer.name))
			continue;
		alarm(case_limit_s);
		counts.clear();
		printf("== %s\n", observer.name);
		go_on_after_failure(wait_for_copytune);
		go_on_after_failure(observer.run);
		for (auto &[way, made] : counts)
			printf("# made: %zu %zu %zu %s\n", made.all, made.own, made.huge,
			       way.c_str());
	}
	return 0;
}

int main(int argc, char **argv)
{
	std::stable_sort(observers().begin(), observers().end(),
			 [](const Observer &a, const Observer &b) { return a.stage < b.stage; });
	if (argc == 1) {
		for (const Observer &observer : observers())
			printf("%s\n", observer.name);
		return 0;
	}
	atexit([] {
		for (const auto &work : exit_work)
			work();
	});
	return run_on_gpu(observe, argc, argv);
}
