/* SPDX-License-Identifier: Apache-2.0 */
// What CUDA's calls say of pinned memory, and do with it.
#include <sys/mman.h>

#include <cstring>
#include <future>
#include <thread>

#include "tests/gpu/kernels.hpp"
#include "tests/gpu/observe.hpp"
#include "tests/gpu/pinned.hpp"

constexpr size_t usual_bytes = 4 * MiB, odd_bytes = 5 * MiB + 5;
constexpr unsigned kernel_us = 20000;

// Addresses and handles differ between processes, so this gives what they should equal.
static std::string attribute_text(CUpointer_attribute attribute, uint64_t value, const void *start)
{
	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_CONTEXT:
		return value == uint64_t(current_context()) ? "current" : value ? "other" : "none";
	case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
	case CU_POINTER_ATTRIBUTE_HOST_POINTER:
	case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
	case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
		return value ? format("start%+ld", long(value - uint64_t(start))) : "none";
	case CU_POINTER_ATTRIBUTE_BUFFER_ID:
	case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
		return "an id";
	default:
		return std::to_string(value);
	}
}

static void see_attributes(const Way &way, const std::string &label, unsigned char *start,
			   size_t offset)
{
	constexpr int last_attribute = CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE;
	auto get_one = DRIVER(cuPointerGetAttribute);
	auto get_many = DRIVER(cuPointerGetAttributes);
	auto pointer = CUdeviceptr(start + offset);

	for (int number = 1; number <= last_attribute; number++) {
		auto attribute = CUpointer_attribute(number);
		uint64_t values[2] = {};
		void *answer = &values[1];

		// Asking for the tokens changes the memory's other attributes.
		if (attribute == CU_POINTER_ATTRIBUTE_P2P_TOKENS)
			continue;

		const int statuses[] = { get_one(&values[0], attribute, pointer),
					 get_many(1, &attribute, &answer, pointer) };
		std::string text =
			format("%s, at %zu: attribute %d", label.c_str(), offset, number);

		for (int i : { 0, 1 })
			text += ", " + (statuses[i] ? format("status %d", statuses[i])
						    : attribute_text(attribute, values[i], start));
		if (attribute == CU_POINTER_ATTRIBUTE_MAPPING_SIZE)
			way.see_if_preloaded(text);
		else
			way.see(text);
	}
}

static void see_queries(const Way &way, const std::string &label, unsigned char *start,
			size_t offset)
{
	cudaPointerAttributes attributes = {};
	CUdeviceptr base = 0, on_device = 0;
	size_t range_bytes = 0;
	unsigned flags = 0;
	unsigned char *pointer = start + offset;
	const int statuses[] = {
		DRIVER(cuMemHostGetFlags)(&flags, pointer),
		DRIVER(cuMemGetAddressRange)(&base, &range_bytes, CUdeviceptr(pointer)),
		DRIVER(cuMemHostGetDevicePointer)(&on_device, pointer, 0),
		cudaPointerGetAttributes(&attributes, pointer),
	};

	way.see(format(
		"%s, at %zu: statuses %d %d %d %d, flags %u, range from the start %d of %zu, "
		"same address %d, type %d",
		label.c_str(), offset, statuses[0], statuses[1], statuses[2], statuses[3], flags,
		base == CUdeviceptr(start), range_bytes, on_device == CUdeviceptr(pointer),
		attributes.type));
	see_attributes(way, label, start, offset);
}

OBSERVE_EACH_WAY(flags)
{
	void *refused = nullptr;

	for (unsigned flags = 0; flags < 8; flags++) {
		unsigned char *memory = way.allocate(usual_bytes, flags);

		see_queries(way, format("flags %u", flags), memory, 0);
		CHECK(way.free(memory));
	}

	int status = way.allocate_call(&refused, usual_bytes, 8);

	way.see(format("an unknown flag gives %d", status));
	if (!status)
		CHECK(way.free(refused));
}

OBSERVE_EACH_WAY(odd_sizes)
{
	void *empty = nullptr;

	for (size_t bytes : { 2 * MiB - 1, 2 * MiB, 2 * MiB + 1, odd_bytes, 16 * MiB + 4097 }) {
		unsigned char *memory = way.allocate(bytes);
		std::string label = format("%zu bytes", bytes);

		way.see(label + format(": zeroed %d, %zu past a multiple of 2 MiB",
				       is_all(memory, bytes, 0), size_t(memory) % (2 * MiB)));
		see_queries(way, label, memory, 0);
		see_queries(way, label, memory, bytes - 1);
		if (bytes % (4 * KiB))
			way.see(label +
				format(": type past the end %u", memory_type(memory + bytes)));
		memset(memory, 1, bytes);
		CHECK(way.free(memory));
	}

	int status = way.allocate_call(&empty, 0, 0);

	way.see(format("0 bytes: status %d, null %d, freeing gives %d", status, !empty,
		       way.free(empty)));
}

OBSERVE_EACH_WAY(kernels)
{
	unsigned char *memory = way.allocate(odd_bytes);

	way.see(use_in_kernels(memory, odd_bytes));
	CHECK(way.free(memory));
}

OBSERVE_EACH_WAY(waits)
{
	Stream stream;
	unsigned char *memory;

	{
		Gate gate(stream);

		memory = way.allocate(4 * usual_bytes);
		way.see(format("allocating waits for a kernel %d", !gate.is_holding()));
	}
	CHECK(launch_gate(nullptr, kernel_us, stream));
	CHECK(way.free(memory));
	way.see(format("freeing waits for a kernel %d", !is_pending(stream)));
}

OBSERVE_EACH_WAY(wrong_frees)
{
	unsigned char *memory = way.allocate(usual_bytes);

	way.see(format("freeing the middle gives %d", way.free(memory + 2 * MiB)));
	way.see(format("cuMemFree gives %d", DRIVER(cuMemFree)(CUdeviceptr(memory))));
	way.see(format("its type is then %u", memory_type(memory)));
	way.see(format("freeing gives %d", way.free(memory)));
	way.see(format("freeing again gives %d", way.free(memory)));
	way.see(format("its type is then %u", memory_type(memory)));
}

OBSERVE_EACH_WAY(registering_an_allocation)
{
	if (side == Side::linked)
		return;

	unsigned char *memory = way.allocate(usual_bytes);

	for (size_t offset : { size_t(0), MiB }) {
		unsigned char *part = memory + offset;
		const int statuses[] = {
			DRIVER(cuMemHostRegister)(part, usual_bytes - offset, 0),
			cudaHostRegister(part, MiB, cudaHostRegisterMapped),
			DRIVER(cuMemHostUnregister)(part),
			cudaHostUnregister(part),
		};

		way.see_if_preloaded(format("at %zu, registering gives %d %d, unregistering %d %d",
					    offset, statuses[0], statuses[1], statuses[2],
					    statuses[3]));
	}
	way.see_if_preloaded(format("its type is then %u", memory_type(memory)));
	way.see_if_preloaded(format("freeing gives %d", way.free(memory)));
}

// Some of the range has pages, and the memory on either side of it must get none.
static void register_a_range(const char *name, int sharing)
{
	constexpr size_t bytes = 32 * MiB, margin = 2 * MiB, whole = bytes + 3 * margin;
	void *mapping =
		mmap(nullptr, whole, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
	auto *start = reinterpret_cast<unsigned char *>((size_t(mapping) / margin + 2) * margin);
	Stream stream;

	CHECK(mapping == MAP_FAILED);
	memset(start + 5 * MiB, 7, MiB);
	{
		Gate gate(stream);

		CHECK(cudaHostRegister(start, bytes, 0));
		printf("%s: registering waits for a kernel %d\n", name, !gate.is_holding());
	}
	printf("%s: resident before it %zu, in it %zu, after it %zu\n", name,
	       resident_bytes(start - margin, margin), resident_bytes(start, bytes),
	       resident_bytes(start + bytes, (unsigned char *)mapping + whole - start - bytes));
	printf("%s: its bytes are kept %d\n", name,
	       is_all(start, 5 * MiB, 0) && is_all(start + 5 * MiB, MiB, 7) &&
		       is_all(start + 6 * MiB, bytes - 6 * MiB, 0));
	printf("%s: registering again gives %d\n", name, cudaHostRegister(start, bytes, 0));
	for_each_way([&](const Way &way) { way.see(format("freeing gives %d", way.free(start))); });
	printf("%s: %s\n", name, use_in_kernels(start, odd_bytes).c_str());
	for (int i = 0; i < 2; i++)
		printf("%s: unregistering gives %d\n", name, cudaHostUnregister(start));
	cudaGetLastError();
	munmap(mapping, whole);
}

OBSERVE(registering_other_memory, any)
{
	register_a_range("private", MAP_PRIVATE);
	register_a_range("shared", MAP_SHARED);
}

static int on_another_thread(CUcontext context, const std::function<int()> &call)
{
	auto set_current = DRIVER(cuCtxSetCurrent);

	return std::async(std::launch::async,
			  [&] {
				  CHECK(set_current(context));
				  return call();
			  })
		.get();
}

OBSERVE_EACH_WAY(another_thread)
{
	unsigned char *memory = way.allocate(usual_bytes);

	way.see(format("freeing with no context gives %d",
		       on_another_thread(nullptr, [&] { return way.free(memory); })));
	way.see(format("its type is then %u, with %zu resident", memory_type(memory),
		       resident_bytes(memory, usual_bytes)));
}

static std::string under_capture(cudaStreamCaptureMode mode, bool is_other_thread,
				 const std::function<int()> &call)
{
	CUcontext context = current_context();
	cudaGraph_t graph = nullptr;
	Stream stream;

	CHECK(cudaStreamBeginCapture(stream, mode));

	int status = is_other_thread ? on_another_thread(context, call) : call();
	int end_status = cudaStreamEndCapture(stream, &graph);

	if (graph)
		CHECK(cudaGraphDestroy(graph));
	cudaGetLastError();
	return format("mode %d, on another thread %d, gives %d, and the capture %d", mode,
		      is_other_thread, status, end_status);
}

static void see_capture(const Way &way, cudaStreamCaptureMode mode, bool is_other_thread)
{
	constexpr size_t bytes = 2 * usual_bytes;
	size_t before = shared_bytes();
	void *memory = nullptr;
	int status = 0;
	auto allocate_it = [&] { return status = way.allocate_call(&memory, bytes, 0); };
	auto free_it = [&] { return status = way.free(memory); };

	way.see("allocating in " + under_capture(mode, is_other_thread, allocate_it));
	way.see(format("memory was taken %d", shared_bytes() >= before + bytes));
	if (status)
		memory = way.allocate(bytes);
	way.see("freeing in " + under_capture(mode, is_other_thread, free_it));
	way.see(format("its type is then %u, with %zu resident", memory_type(memory),
		       resident_bytes(memory, bytes)));
	if (status)
		way.see(format("freeing afterwards gives %d", way.free(memory)));
}

OBSERVE_EACH_WAY(capture)
{
	for (auto mode : { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal,
			   cudaStreamCaptureModeRelaxed })
		for (bool is_other_thread : { false, true })
			see_capture(way, mode, is_other_thread);
}

constexpr size_t copy_bytes = 16 * MiB + 3;

// The pause lets a copy that does not keep the stream's order find the old bytes.
template <int value> static void enqueue_memset(unsigned char *start, cudaStream_t stream)
{
	auto set = [](void *bytes) {
		std::this_thread::sleep_for(std::chrono::milliseconds(2));
		memset(bytes, value, copy_bytes);
	};

	CHECK(cudaLaunchHostFunc(stream, set, start));
}

static void see_host_copies(const char *label, unsigned char *dst, unsigned char *src)
{
	Stream own, other;

	for (Form form : { Form::sync, Form::async, Form::sync_2d, Form::async_2d }) {
		cudaStream_t stream =
			form == Form::sync || form == Form::sync_2d ? nullptr : cudaStream_t(own);
		const Copy copy = { form, copy_bytes, 1, copy_bytes, copy_bytes };

		memset(dst, 0, copy_bytes + 1);
		enqueue_memset<1>(src, stream);
		CHECK(copy.call(dst, src, stream));

		bool is_done = dst[0] == 1 && dst[copy_bytes - 1] == 1;

		enqueue_memset<2>(src, stream);
		CHECK(cudaStreamSynchronize(stream));
		printf("%s, form %d: done on return %d, in order %d, past the end %d\n", label,
		       int(form), is_done, is_all(dst, copy_bytes, 1), dst[copy_bytes]);
	}

	auto copy = [&] {
		return cudaMemcpyAsync(dst, src, copy_bytes, cudaMemcpyHostToHost, own);
	};
	Graph graph(own, copy);

	printf("%s, captured: status %d, %zu nodes, copied early %d\n", label, graph.status,
	       graph.count(cudaGraphNodeTypeMemcpy), !is_all(dst, copy_bytes, 1));

	Gate gate(other);

	CHECK(copy());
	CHECK(cudaStreamSynchronize(own));
	printf("%s: waits for another stream %d, ", label, !gate.is_holding());
	printf("copied %d\n", is_all(dst, copy_bytes, 2));
}

OBSERVE(host_to_host_copies, any)
{
	for (Kind from : { Kind::pinned, Kind::pageable }) {
		for (Kind to : { Kind::pinned, Kind::pageable }) {
			Memory src = allocate(from, copy_bytes + 1),
			       dst = allocate(to, copy_bytes + 1);
			std::string label = format("from pinned %d, to pinned %d",
						   from == Kind::pinned, to == Kind::pinned);

			memset(src.get(), 3, copy_bytes + 1);
			see_host_copies(label.c_str(), dst.get(), src.get());
		}
	}
}
