/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/gpu/kernels.hpp"

#include <algorithm>
#include <cstdint>

constexpr unsigned threads = 256, most_blocks = 2048;

static __device__ uint64_t now_ns()
{
	uint64_t time_ns;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
	return time_ns;
}

static __global__ void empty()
{
}

static __global__ void fill(unsigned char *start, size_t bytes, unsigned seed)
{
	for (size_t i = blockIdx.x * threads + threadIdx.x; i < bytes; i += gridDim.x * threads) {
		uint64_t mixed = (i + (uint64_t(seed) << 40)) * 0x9e3779b97f4a7c15;

		mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
		start[i] = 1 + uint32_t(mixed >> 32) % 255;
	}
}

static __global__ void compare(const Comparison *pairs, size_t count, size_t *differs)
{
	for (size_t p = blockIdx.y; p < count; p += gridDim.y) {
		Comparison pair = pairs[p];
		bool same = true;

		for (size_t i = blockIdx.x * threads + threadIdx.x; i < pair.bytes;
		     i += gridDim.x * threads)
			same &= pair.left[i] == pair.right[i];
		if (!same)
			*differs = p + 1;
	}
}

static __global__ void load(unsigned block_us, volatile int *started)
{
	uint64_t start_ns = now_ns();

	if (blockIdx.x == 0 && threadIdx.x == 0) {
		*started = 1;
		__threadfence_system();
	}
	while (now_ns() - start_ns < block_us * 1000ULL) {
	}
}

static __global__ void gate(const volatile int *open, unsigned limit_us)
{
	uint64_t start_ns = now_ns();

	while (!(open && *open) && now_ns() - start_ns < limit_us * 1000ULL) {
	}
}

// Only the first block polls the host, since all of them together would slow copies down.
static __global__ void hold(const volatile int *open, unsigned limit_us, volatile int *started,
			    unsigned serial)
{
	static volatile unsigned last_opened;
	uint64_t start_ns = now_ns();

	if (blockIdx.x == 0 && threadIdx.x == 0)
		*started = 1;
	while (threadIdx.x == 0 && last_opened < serial &&
	       now_ns() - start_ns < limit_us * 1000ULL) {
		if (blockIdx.x == 0 && *open)
			atomicMax(const_cast<unsigned *>(&last_opened), serial);
		__nanosleep(10000);
	}
	__syncthreads();
}

static __global__ void scale(float4 *numbers)
{
	float4 &it = numbers[size_t(blockIdx.x) * blockDim.x + threadIdx.x];

	it = { it.x / 2, it.y / 2, it.z / 2, it.w / 2 };
}

cudaError_t launch_scale(void *start, size_t bytes, cudaStream_t stream)
{
	scale<<<bytes / sizeof(float4) / threads, threads, 0, stream>>>(
		static_cast<float4 *>(start));
	return cudaGetLastError();
}

cudaError_t launch_empty(cudaStream_t stream)
{
	empty<<<1, 1, 0, stream>>>();
	return cudaGetLastError();
}

cudaError_t launch_fill(void *start, size_t bytes, unsigned seed, cudaStream_t stream)
{
	unsigned blocks = std::min<size_t>(bytes / threads + 1, most_blocks);

	fill<<<blocks, threads, 0, stream>>>(static_cast<unsigned char *>(start), bytes, seed);
	return cudaGetLastError();
}

cudaError_t launch_compare(const Comparison *pairs, size_t count, size_t *differs,
			   cudaStream_t stream)
{
	unsigned rows = std::min<size_t>(count, most_blocks);

	compare<<<dim3(most_blocks / rows, rows), threads, 0, stream>>>(pairs, count, differs);
	return cudaGetLastError();
}

cudaError_t launch_load(unsigned waves, unsigned block_us, volatile int *started,
			cudaStream_t stream)
{
	int sms, blocks_per_sm;
	cudaError_t status = cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);

	if (!status)
		status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, load,
								       threads, 0);
	if (status)
		return status;
	load<<<waves * sms * blocks_per_sm, threads, 0, stream>>>(block_us, started);
	return cudaGetLastError();
}

cudaError_t launch_gate(const volatile int *open, unsigned limit_us, cudaStream_t stream)
{
	gate<<<1, 1, 0, stream>>>(open, limit_us);
	return cudaGetLastError();
}

cudaError_t launch_hold(bool fills_sms, const volatile int *open, unsigned limit_us,
			volatile int *started, cudaStream_t stream)
{
	static unsigned serial;
	int blocks = 1, block_threads = 32;

	if (fills_sms)
		if (auto status = cudaOccupancyMaxPotentialBlockSize(&blocks, &block_threads, hold))
			return status;
	hold<<<blocks, block_threads, 0, stream>>>(open, limit_us, started, ++serial);
	return cudaGetLastError();
}

template <typename Word>
static __global__ void plain_2d(char *dst, size_t dst_pitch, const char *src, size_t src_pitch,
				unsigned row_words, size_t words)
{
	size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x, row = i / row_words;

	if (i < words)
		reinterpret_cast<Word *>(dst + row * dst_pitch)[i % row_words] =
			reinterpret_cast<const Word *>(src + row * src_pitch)[i % row_words];
}

cudaError_t launch_plain_2d(void *dst, size_t dst_pitch, const void *src, size_t src_pitch,
			    size_t width, size_t height, cudaStream_t stream)
{
	size_t bits = uintptr_t(dst) | dst_pitch | uintptr_t(src) | src_pitch | width;
	size_t row_words = width / (bits % 16 == 0 ? 16 : bits % 4 == 0 ? 4 : 1);
	auto kernel = bits % 16 == 0  ? plain_2d<uint4>
		      : bits % 4 == 0 ? plain_2d<uint32_t>
				      : plain_2d<uint8_t>;

	kernel<<<(row_words * height + 255) / 256, 256, 0, stream>>>(
		static_cast<char *>(dst), dst_pitch, static_cast<const char *>(src), src_pitch,
		row_words, row_words * height);
	return cudaGetLastError();
}
