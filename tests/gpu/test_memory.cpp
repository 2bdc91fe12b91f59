/* SPDX-License-Identifier: Apache-2.0 */
// Kinds of memory: all are copied, and only some by the kernel.
#include <cstring>

#include "tests/gpu/harness.hpp"
#include "tests/gpu/observe.hpp"
#include "tests/gpu/trial.hpp"

constexpr size_t area_bytes = 256 * KiB;

enum class Kernel {
	must,
	must_not,
	may
};

static void copy_every_way(Trial &trial, Kernel kernel)
{
	Stream stream;

	for_each_strategy([&](copytune_strategy) { trial.run(stream); });
	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	if (kernel == Kernel::must)
		EXPECT(goes_to_kernel(trial.batch()));
	if (kernel == Kernel::must_not)
		EXPECT(!goes_to_kernel(trial.batch()));
}

static void copy_between(Area dst, Area src, Kernel kernel, Random &random)
{
	Trial trial(dst, src, random);

	trial.scatter(random_shapes(random, 20, 8 * KiB), random);
	copy_every_way(trial, kernel);
}

static void copy_to_and_from(Area area, Kernel kernel, Random &random)
{
	Area device = Area::of(Kind::device, area.bytes);

	variant("as the source", [&] { copy_between(device, area, kernel, random); });
	variant("as the destination", [&] { copy_between(area, device, kernel, random); });
}

// The area stays registered for as long as the result lives.
static Memory register_area(const Area &area, unsigned flags = cudaHostRegisterDefault)
{
	CHECK(cudaHostRegister(area.memory.get(), area.bytes, flags));
	return Memory(area.memory.get(), cudaHostUnregister);
}

CASE(pageable_and_managed_memory)
{
	Area pageable = Area::of(Kind::pageable, area_bytes);
	Area managed = Area::of(Kind::managed, area_bytes);

	variant("pageable", [&] { copy_to_and_from(pageable, Kernel::must_not, random); });
	variant("managed", [&] { copy_to_and_from(managed, Kernel::must_not, random); });
	variant("host to host", [&] {
		copy_between(Area::of(Kind::pinned, area_bytes), pageable, Kernel::must_not,
			     random);
	});
}

// The same addresses change their kind twice, which a cache of pointers would miss.
CASE(registered_memory)
{
	Area area = Area::of(Kind::pageable, area_bytes);
	bool same_address = device_attribute(cudaDevAttrCanUseHostPointerForRegisteredMem);

	variant("before", [&] { copy_to_and_from(area, Kernel::must_not, random); });
	variant("registered", [&] {
		Memory registration = register_area(area);

		copy_to_and_from(area, same_address ? Kernel::must : Kernel::may, random);
	});
	variant("after", [&] { copy_to_and_from(area, Kernel::must_not, random); });
}

CASE(read_only_registered_memory)
{
	if (!device_attribute(cudaDevAttrHostRegisterReadOnlySupported))
		throw Skip{ "this GPU cannot register memory as read-only" };

	Trial trial(pageable_h2d, random_shapes(random, 20, 8 * KiB), random);
	Memory registration = register_area(trial.src, cudaHostRegisterReadOnly);
	Batch backwards;
	Stream stream;

	copy_every_way(trial, Kernel::may);
	backwards.add(trial.src.memory.get(), trial.dst.memory.get(), 16);
	EXPECT(Graph(stream, [&] {
		       return copytune_batch(backwards, stream);
	       }).count(cudaGraphNodeTypeKernel) == 0);
}

// Its device address may differ from its host address.
CASE(write_combined_memory)
{
	void *start;

	CHECK(cudaHostAlloc(&start, area_bytes, cudaHostAllocWriteCombined));
	copy_to_and_from(
		{ Memory(static_cast<unsigned char *>(start), cudaFreeHost), area_bytes, true },
		Kernel::may, random);
}

// No kernel may run off the registered part.
static void copy_across_registration(Trial &trial)
{
	Stream stream;
	Graph graph(stream, [&] { return copytune_batch(trial.batch(), stream); });

	CHECK(graph.status);
	graph.launch_and_wait(stream);
	trial.check();
	trial.run(stream);
}

CASE(a_seam_between_registrations)
{
	for (Route route : { pageable_h2d, pageable_d2h }) {
		Trial trial(Area::of(route.dst, 256 * KiB), Area::of(route.src, 256 * KiB), random);
		Area host = trial.src.on_host ? trial.src : trial.dst;
		size_t seam = 128 * KiB - uintptr_t(host.memory.get()) % (64 * KiB);
		Memory first = register_area(host.window(seam - 64 * KiB, 64 * KiB));
		Memory second = register_area(host.window(seam, 64 * KiB));
		Stream stream;

		for_each_strategy([&](copytune_strategy) {
			trial.entries = { { seam - 1001, seam - 1001, 5000 } };
			copy_across_registration(trial);
			trial.entries.push_back({ seam - 9000, seam - 9000, 100 });
			trial.entries.push_back({ seam + 9000, seam + 9000, 100 });
			copy_across_registration(trial);

			trial.entries.clear();
			for (size_t offset = seam - 2050; offset < seam + 2000; offset += 200)
				trial.entries.push_back({ offset, offset, 100 });
			CHECK(copytune_memcpy_2d_async(trial.batch().dsts[0], 200,
						       trial.batch().srcs[0], 200, 100,
						       trial.entries.size(), stream));
			CHECK(cudaStreamSynchronize(stream));
			trial.check();
		});
	}
}

// They lie side by side, so they merge into a copy that the driver would refuse.
CASE(an_allocation_for_each_entry)
{
	constexpr size_t count = 600, bytes = 4 * KiB;
	Stream stream;

	for_each_direct_route([&](Route route) {
		std::vector<Area> dsts, srcs;
		std::vector<std::unique_ptr<Trial>> trials;
		Batch batch;

		for (size_t i = 0; i < 2 * count; i++)
			(i < count ? srcs : dsts)
				.push_back(Area::of(i < count ? route.src : route.dst, bytes));
		for (size_t i = 0; i < count; i++) {
			batch.add(dsts[i].memory.get(), srcs[i].memory.get(), bytes);
			if (i % 37)
				continue;
			trials.push_back(std::make_unique<Trial>(dsts[i], srcs[i], random));
			trials.back()->entries = { { 0, 0, bytes } };
		}
		for_each_strategy([&](copytune_strategy) {
			CHECK(copytune_batch(batch, stream));
			CHECK(cudaStreamSynchronize(stream));
			for (auto &trial : trials)
				trial->check();
		});
	});
}

CASE(runs_of_contiguous_entries)
{
	Stream stream;

	for (Route route : all_routes) {
		Trial trial(Area::of(route.dst, MiB), Area::of(route.src, MiB), random);

		for (size_t dst = 3, src = 8; trial.entries.size() < 200;) {
			size_t bytes = log_uniform(random, 1, 4 * KiB);

			trial.entries.push_back({ dst, src, bytes });
			dst += bytes + (uniform(random, 0, 15) == 0);
			src += bytes + (uniform(random, 0, 15) == 0);
		}
		for_each_strategy([&](copytune_strategy) { trial.run(stream); });
	}
}

CASE(partly_registered_memory)
{
	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	for (Route route : { pageable_h2d, pageable_d2h }) {
		Trial trial(Area::of(route.dst, 192 * KiB), Area::of(route.src, 192 * KiB), random);
		Area host = trial.src.on_host ? trial.src : trial.dst;
		Memory registration = register_area(host.window(64 * KiB, 64 * KiB));

		for (auto [from, to] : { std::pair(60, 70), { 120, 130 }, { 60, 130 } }) {
			trial.entries = { { from * KiB, from * KiB, (to - from) * KiB } };
			variant(format("%s, %d to %d KiB", route.name(), from, to),
				[&] { copy_across_registration(trial); });
		}
	}
}

// The first and last entries are in registered memory, and those between them are not.
CASE(a_hole_between_registrations)
{
	Trial trial(Area::of(Kind::device, MiB), Area::of(Kind::pageable, MiB), random);
	Memory first = register_area(trial.src.window(0, 64 * KiB));
	Memory last = register_area(trial.src.window(MiB - 64 * KiB, 64 * KiB));

	for (size_t offset = 0; offset < MiB; offset += 4 * KiB)
		trial.entries.push_back({ offset + 1, offset + 2, 1000 });
	copy_every_way(trial, Kernel::may);
}

CASE(memory_from_a_pool)
{
	if (!device_attribute(cudaDevAttrMemoryPoolsSupported))
		throw Skip{ "this GPU has no memory pools" };

	void *start;

	CHECK(cudaMallocAsync(&start, area_bytes, nullptr));
	CHECK(cudaStreamSynchronize(nullptr));
	copy_to_and_from(
		{ Memory(static_cast<unsigned char *>(start), cudaFree), area_bytes, false },
		Kernel::must, random);
}

// One reserved range, backed by `mappings` physical allocations of the least size.
static Area map_area(size_t mappings)
{
	CUmemAllocationProp properties = {};
	CUmemAccessDesc access = {};
	CUdeviceptr start;
	size_t granule_bytes;

	properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
	properties.location.type = access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
	access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
	CHECK(DRIVER(cuMemGetAllocationGranularity)(&granule_bytes, &properties,
						    CU_MEM_ALLOC_GRANULARITY_MINIMUM));

	size_t bytes = mappings * granule_bytes;

	CHECK(DRIVER(cuMemAddressReserve)(&start, bytes, 0, 0, 0));
	for (size_t offset = 0; offset < bytes; offset += granule_bytes) {
		CUmemGenericAllocationHandle handle;

		CHECK(DRIVER(cuMemCreate)(&handle, granule_bytes, &properties, 0));
		CHECK(DRIVER(cuMemMap)(start + offset, granule_bytes, 0, handle, 0));
		CHECK(DRIVER(cuMemRelease)(handle));
	}
	CHECK(DRIVER(cuMemSetAccess)(start, bytes, &access, 1));

	auto release = [=, unmap = DRIVER(cuMemUnmap), free = DRIVER(cuMemAddressFree)](void *) {
		unmap(start, bytes);
		free(start, bytes);
	};

	return { Memory(reinterpret_cast<unsigned char *>(start), release), bytes, false };
}

CASE(virtual_memory_across_mappings)
{
	Trial trial(map_area(3), map_area(3), random);
	size_t third = trial.dst.bytes / 3;

	trial.entries = { { 16, 2 * third + 9000, 100 },
			  { third - 1001, 77, third + 5000 },
			  { 2 * third + 9000, 2 * third - 30, 60 } };
	copy_every_way(trial, Kernel::must);
}
