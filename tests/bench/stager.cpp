/* SPDX-License-Identifier: Apache-2.0 */
// An ordinary CUDA program for staging.py, which starts it with and without `copytune run`.
// With "pinned" after the job's name, it does the job with pinned memory. It fails if a result is
// wrong.
#include <fcntl.h>
#include <linux/magic.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <map>

#include "tests/bench/turns.hpp"

using Work = std::function<void()>;

constexpr size_t buffer_bytes = 256 * MiB; // more than a host's cache holds
static bool is_pinned;

// From malloc(), as a framework's is, and so not aligned to a page.
static Memory host_memory(size_t bytes)
{
	if (is_pinned)
		return allocate(Kind::pinned, bytes);

	Memory memory(static_cast<unsigned char *>(malloc(bytes)), free);

	require(memory != nullptr, "out of memory");
	return memory;
}

// As PyTorch copies a tensor.
static void copy(const Memory &dst, const Memory &src, size_t bytes, cudaMemcpyKind kind,
		 size_t offset = 0)
{
	CHECK(cudaMemcpyAsync(dst.get() + offset, src.get() + offset, bytes, kind, nullptr));
	CHECK(cudaStreamSynchronize(nullptr));
}

static void copy_in_parts(const Memory &dst, const Memory &src, size_t bytes, size_t part_bytes,
			  cudaMemcpyKind kind)
{
	for (size_t offset = 0; offset < bytes; offset += part_bytes)
		copy(dst, src, part_bytes, kind, offset);
}

// `prepare` comes before each round, and is not timed.
static void time_row(const std::string &name, int rounds, const Work &work,
		     const Work &prepare = nullptr)
{
	std::vector<double> times_ms;

	for (int i = 0; i < rounds; i++) {
		if (prepare)
			prepare();
		times_ms.push_back(time_ms(work));
	}
	print_row(name, times_ms);
}

// The same bytes on the host and on the device. Uploads are checked through pinned memory, which
// is never staged.
struct Buffers {
	Memory host, device, readback;

	explicit Buffers(size_t bytes)
	    : host(numbered(host_memory(bytes), bytes)), device(allocate(Kind::device, bytes)),
	      readback(allocate(Kind::pinned, bytes))
	{
		copy(device, host, bytes, cudaMemcpyHostToDevice);
		require_uploaded(bytes);
	}

	void clear_device(size_t bytes) const
	{
		CHECK(cudaMemset(device.get(), 0, bytes));
		CHECK(cudaDeviceSynchronize());
	}

	void require_uploaded(size_t bytes) const
	{
		copy(readback, device, bytes, cudaMemcpyDeviceToHost);
		require_equal(readback, host, bytes);
	}

	// `src` has the same bytes as `host`, and `prepare` may replace it.
	void time_upload(const std::string &name, int rounds, const Memory &src, size_t bytes,
			 size_t part_bytes, const Work &prepare = nullptr) const
	{
		clear_device(bytes);
		time_row(
			name, rounds,
			[&] {
				copy_in_parts(device, src, bytes, part_bytes,
					      cudaMemcpyHostToDevice);
			},
			prepare);
		require_uploaded(bytes);
	}
};

static double resident_mib()
{
	std::ifstream file("/proc/self/statm");
	size_t mapped_pages, resident_pages;

	require(bool(file >> mapped_pages >> resident_pages), "cannot read /proc/self/statm");
	return double(resident_pages) * getpagesize() / MiB;
}

// Downloads to the start of `count` new allocations, which stay in use as a checkpoint's do.
static void time_new_memory(const Buffers &buffers, const std::string &name, size_t bytes,
			    size_t allocated_bytes, int count, const char *resident_row = nullptr)
{
	std::vector<Memory> kept;
	double before_mib = resident_mib();

	time_row(
		name, count,
		[&] { copy(kept.back(), buffers.device, bytes, cudaMemcpyDeviceToHost); },
		[&] {
			kept.push_back(is_pinned ? buffers.readback : host_memory(allocated_bytes));
		});
	if (resident_row && !is_pinned)
		print_row(resident_row, { std::round(resident_mib() - before_mib) });
	for (const Memory &dst : kept)
		require_equal(dst, buffers.host, bytes);
}

static void new_destinations()
{
	Buffers buffers(512 * MiB);
	auto time_whole = [&](size_t bytes, int count, const char *resident_row = nullptr) {
		time_new_memory(buffers, size_name(bytes) + " down into new memory", bytes, bytes,
				count, resident_row);
	};

	// Otherwise malloc() would raise the threshold, and return pages that it has had before.
	mallopt(M_MMAP_THRESHOLD, 128 * KiB);
	wait_for_turn();
	time_whole(512 * MiB, 3);
	time_whole(32 * MiB, 7);
	time_whole(8 * MiB, 15, "resident MiB (not ms) that whole downloads add");
	time_whole(2 * MiB, 41);
	time_new_memory(buffers, "5 MiB down into the start of a new 16 MiB", 5 * MiB, 16 * MiB, 16,
			"resident MiB (not ms) that partial downloads add");
}

// One word in each KiB, which shows a missing piece and takes less time than all the bytes.
static void spoil(const Memory &memory, size_t bytes)
{
	for (size_t offset = 0; offset < bytes; offset += KiB)
		memset(memory.get() + offset, 0xff, sizeof(uint64_t));
}

static void runs()
{
	Buffers buffers(buffer_bytes);
	Memory dst = numbered(host_memory(buffer_bytes), buffer_bytes);

	wait_for_turn();
	for (size_t bytes : { buffer_bytes, 16 * MiB, 8 * MiB, 4 * MiB, 2 * MiB, MiB, MiB / 2 }) {
		bool is_whole = bytes == buffer_bytes;
		std::string how = is_whole ? "" : " in copies of " + size_name(bytes);
		int rounds = is_whole ? 5 : 3;

		buffers.time_upload("256 MiB up" + how, rounds, buffers.host, buffer_bytes, bytes);
		spoil(dst, buffer_bytes);
		time_row("256 MiB down" + how, rounds, [&] {
			copy_in_parts(dst, buffers.device, buffer_bytes, bytes,
				      cudaMemcpyDeviceToHost);
		});
		require_equal(dst, buffers.host, buffer_bytes);
	}
}

static Memory map_file(int file, size_t bytes, int protection, int flags)
{
	void *start = mmap(nullptr, bytes, protection, flags, file, 0);

	require(start != MAP_FAILED, "cannot map a file");
	return Memory(static_cast<unsigned char *>(start),
		      [bytes](void *pages) { munmap(pages, bytes); });
}

static int filled(int file, const Memory &content, size_t bytes)
{
	require(write(file, content.get(), bytes) == ssize_t(bytes) && fsync(file) == 0,
		"cannot write a file");
	return file;
}

// As a DataLoader's worker passes a batch.
static int segment_from_child(size_t bytes)
{
	int file = memfd_create("segment", 0), status;

	require(ftruncate(file, bytes) == 0, "cannot make shared memory");

	pid_t child = fork();

	if (child == 0) {
		numbered(map_file(file, bytes, PROT_READ | PROT_WRITE, MAP_SHARED), bytes);
		_exit(0);
	}
	require(child > 0 && waitpid(child, &status, 0) == child && status == 0,
		"the child failed");
	return file;
}

// -1 if the temporary folder is not on a disk.
static int file_on_disk(const Memory &content, size_t bytes)
{
	const char *folder = getenv("TMPDIR");
	std::string path = std::string(folder ? folder : "/var/tmp") + "/stager-XXXXXX";
	int file = mkstemp(path.data());
	struct statfs system;

	if (file < 0 || unlink(path.c_str()) || fstatfs(file, &system) ||
	    system.f_type == TMPFS_MAGIC) {
		fprintf(stderr, "no cold file: set TMPDIR to a folder on a disk\n");
		return -1;
	}
	return filled(file, content, bytes);
}

// The pinned job reads the file into its buffer.
static void time_cold_file(const Buffers &buffers, int file, size_t bytes)
{
	auto upload = [&] {
		Memory src =
			is_pinned ? buffers.host : map_file(file, bytes, PROT_READ, MAP_PRIVATE);

		if (is_pinned)
			require(pread(file, src.get(), bytes, 0) == ssize_t(bytes), "a short read");
		copy(buffers.device, src, bytes, cudaMemcpyHostToDevice);
	};

	buffers.clear_device(bytes);
	time_row(size_name(bytes) + " up from a cold file", 3, upload, [&] {
		require(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0, "cannot evict a file");
	});
	buffers.require_uploaded(bytes);
}

static void mapped_sources()
{
	constexpr size_t batch_bytes = 64 * 3 * 224 * 224 * sizeof(float), cold_bytes = 128 * MiB;
	int segment = segment_from_child(batch_bytes);
	Buffers buffers(buffer_bytes);
	int warm = filled(memfd_create("warm", 0), buffers.host, buffer_bytes);
	int cold = file_on_disk(buffers.host, cold_bytes);
	auto time_mapped = [&](const char *name, int file, int flags, size_t bytes,
			       size_t part_bytes) {
		Memory src = buffers.host;

		buffers.time_upload(name, 3, src, bytes, part_bytes, [&] {
			if (!is_pinned)
				src = map_file(file, bytes, PROT_READ | PROT_WRITE, flags);
		});
	};

	wait_for_turn();
	time_mapped("256 MiB up from a just-mapped tmpfs file", warm, MAP_PRIVATE, buffer_bytes,
		    buffer_bytes);
	time_mapped("the same file in copies of 4 MiB", warm, MAP_PRIVATE, buffer_bytes, 4 * MiB);
	time_mapped("37 MiB up from another process's segment", segment, MAP_SHARED, batch_bytes,
		    batch_bytes);
	if (cold >= 0)
		time_cold_file(buffers, cold, cold_bytes);
}

static Memory pitched_memory(size_t width, size_t height, size_t &pitch)
{
	void *start;

	CHECK(cudaMallocPitch(&start, &pitch, width, height));
	return Memory(static_cast<unsigned char *>(start), cudaFree);
}

static void time_frames(const Memory &src, const Memory &dst)
{
	constexpr size_t width = 1920 * 3, height = 1080;
	size_t pitch;
	Memory image = pitched_memory(width, height, pitch);

	spoil(dst, width * height);
	time_row("a 1080p frame up and back, ten times", 11, [&] {
		for (int i = 0; i < 10; i++) {
			CHECK(cudaMemcpy2D(image.get(), pitch, src.get(), width, width, height,
					   cudaMemcpyHostToDevice));
			CHECK(cudaMemcpy2D(dst.get(), width, image.get(), pitch, width, height,
					   cudaMemcpyDeviceToHost));
		}
	});
	require_equal(dst, src, width * height);
}

// In floats. The width is not a multiple of the device's pitch.
constexpr cudaExtent volume = { 500, 512, 262 };
constexpr size_t row_bytes = volume.width * sizeof(float);
constexpr size_t volume_bytes = row_bytes * volume.height * volume.depth;

// A volume on the device, in an array or else in pitched memory.
struct DeviceVolume {
	cudaArray_t array;
	cudaPitchedPtr pitched;

	// The box has the same place on both sides, and is given in floats.
	void copy(const Memory &host, cudaMemcpyKind kind, cudaPos corner = {},
		  cudaExtent extent = volume) const
	{
		cudaPitchedPtr linear = { host.get(), row_bytes, row_bytes, volume.height };
		cudaPos in_bytes = { corner.x * sizeof(float), corner.y, corner.z };
		cudaMemcpy3DParms call = {};

		call.srcPtr = linear;
		call.srcPos = in_bytes;
		call.dstArray = array;
		call.dstPtr = pitched;
		call.dstPos = array ? corner : in_bytes;
		call.extent = extent;
		call.extent.width *= array ? 1 : sizeof(float);
		call.kind = kind;
		if (kind == cudaMemcpyDeviceToHost) {
			std::swap(call.srcArray, call.dstArray);
			std::swap(call.srcPtr, call.dstPtr);
			std::swap(call.srcPos, call.dstPos);
		}
		CHECK(cudaMemcpy3D(&call));
		CHECK(cudaDeviceSynchronize());
	}
};

// Checks that the box holds the bytes of `src`, and that the rest is zero.
static void require_box(const Memory &found, const Memory &src, cudaPos corner, cudaExtent extent)
{
	for (size_t row = 0; row < volume.height * volume.depth; row++) {
		size_t y = row % volume.height - corner.y, z = row / volume.height - corner.z;
		size_t left = corner.x * sizeof(float);
		unsigned char expected[row_bytes] = {};

		if (y < extent.height && z < extent.depth)
			memcpy(expected + left, src.get() + row * row_bytes + left,
			       extent.width * sizeof(float));
		require(memcmp(found.get() + row * row_bytes, expected, row_bytes) == 0,
			"the volume is wrong");
	}
}

static void shapes()
{
	Buffers buffers(volume_bytes);
	Memory dst = numbered(host_memory(volume_bytes), volume_bytes);
	cudaChannelFormatDesc one_float = { 32, 0, 0, 0, cudaChannelFormatKindFloat };
	DeviceVolume pitched = {}, array = {};
	auto time_box = [&](const std::string &what, const DeviceVolume &device, cudaPos corner,
			    cudaExtent extent) {
		std::string where = device.array ? "an array" : "pitched memory";

		memset(dst.get(), 0, volume_bytes);
		device.copy(dst, cudaMemcpyHostToDevice);
		time_row(what + " up to " + where, 3, [&] {
			device.copy(buffers.host, cudaMemcpyHostToDevice, corner, extent);
		});
		device.copy(buffers.readback, cudaMemcpyDeviceToHost);
		require_box(buffers.readback, buffers.host, corner, extent);
		time_row(what + " down from " + where, 3,
			 [&] { device.copy(dst, cudaMemcpyDeviceToHost, corner, extent); });
		require_equal(dst, buffers.readback, volume_bytes);
	};

	CHECK(cudaMalloc3D(&pitched.pitched, { row_bytes, volume.height, volume.depth }));
	CHECK(cudaMalloc3DArray(&array.array, &one_float, volume));
	wait_for_turn();
	time_frames(buffers.host, dst);
	for (const DeviceVolume &device : { pitched, array }) {
		time_box("256 MiB volume", device, {}, volume);
		// With an array, the runtime does not take the host's x as this program does.
		time_box("92 MiB sub-volume", device, { device.array ? 0U : 17U, 33, 9 },
			 { 400, 300, 201 });
	}
}

static void bound_thread()
{
	constexpr size_t bytes = 512 * MiB;
	Buffers buffers(bytes);
	cpu_set_t cpus;

	// OpenMP's other threads then exist too, each bound to a CPU.
#pragma omp parallel for
	for (size_t offset = 0; offset < bytes; offset += MiB)
		buffers.host.get()[offset]++;
	require(sched_getaffinity(0, sizeof(cpus), &cpus) == 0 && CPU_COUNT(&cpus) == 1,
		"OpenMP has not bound the main thread to one CPU");
	wait_for_turn();
	buffers.time_upload("512 MiB up from a bound thread", 3, buffers.host, bytes, bytes);
}

static int run_job(const std::vector<std::string> &arguments)
{
	const std::map<std::string, void (*)()> jobs = {
		{ "new", new_destinations },  { "runs", runs },
		{ "mapped", mapped_sources }, { "shapes", shapes },
		{ "bound", bound_thread },
	};

	is_pinned = arguments.size() == 2 && arguments[1] == "pinned";
	require(arguments.size() == 1u + is_pinned && jobs.count(arguments[0]),
		"name a job of staging.py");
	jobs.at(arguments[0])();
	return 0;
}

int main(int argc, char **argv)
{
	return run_on_gpu(run_job, argc, argv);
}
