/* SPDX-License-Identifier: Apache-2.0 */
// copytune_copy_blocks_async on a KV cache, against the same copies by address.
#include "tests/bench/contestants.hpp"
#include "tests/bench/forms.hpp"

constexpr size_t layer_count = 32, moved = 256, layer_blocks = 512;

struct Cache {
	std::vector<Memory> allocations;
	std::vector<void *> layers;
	std::vector<int64_t> indices;
	Memory on_device = allocate(Kind::device, moved * sizeof(int64_t));

	Cache(Kind kind, size_t block_bytes, bool is_one_pool, Random &random)
	{
		size_t layer_bytes = layer_blocks * block_bytes;

		for (size_t i = 0; i < layer_count; i++) {
			if (!is_one_pool || i == 0)
				allocations.push_back(allocate(
					kind, (is_one_pool ? layer_count : 1) * layer_bytes));
			layers.push_back(allocations.back().get() +
					 (is_one_pool ? i * layer_bytes : 0));
		}
		for (size_t index : shuffled_indices(random, layer_blocks))
			indices.push_back(index);
		CHECK(cudaMemcpy(on_device.get(), indices.data(), moved * sizeof(int64_t),
				 cudaMemcpyDefault));
	}

	char *block(size_t layer, size_t i, size_t block_bytes) const
	{
		return static_cast<char *>(layers[layer]) + indices[i] * block_bytes;
	}
};

static Contestant by_index(const Cache &dst, const Cache &src, size_t block_bytes, bool on_device)
{
	copytune_blocks blocks = {};

	blocks.size = sizeof(blocks);
	blocks.layer_count = layer_count;
	blocks.block_bytes = blocks.dst_stride_bytes = blocks.src_stride_bytes = block_bytes;
	blocks.index_count = moved;
	blocks.index_bytes = sizeof(int64_t);
	blocks.dst_layers = dst.layers.data();
	blocks.src_layers = src.layers.data();
	blocks.dst_blocks = blocks.src_blocks = layer_blocks;
	blocks.dst_indices = on_device ? (void *)dst.on_device.get() : dst.indices.data();
	blocks.src_indices = on_device ? (void *)src.on_device.get() : src.indices.data();
	return { "copytune_copy_blocks_async", [=](Batch &, cudaStream_t stream) {
			return copytune_copy_blocks_async(&blocks, stream, nullptr);
		} };
}

static void print_row(Timer &timer, Route route, size_t block_bytes, bool is_one_pool)
{
	Random random;
	Cache dst(route.dst, block_bytes, is_one_pool, random);
	Cache src(route.src, block_bytes, is_one_pool, random);
	size_t bytes = layer_count * moved * block_bytes;
	Batch addresses;

	for (size_t layer = 0; layer < layer_count; layer++)
		for (size_t i = 0; i < moved; i++)
			addresses.add(dst.block(layer, i, block_bytes),
				      src.block(layer, i, block_bytes), block_bytes);

	std::vector<Timing> timings =
		timer.time_rounds(single_copy(route, bytes),
				  { { "one copy", copy_in_loop },
				    by_index(dst, src, block_bytes, false),
				    by_index(dst, src, block_bytes, true),
				    { "by address",
				      [&](Batch &, cudaStream_t stream) {
					      return copytune_batch(addresses, stream);
				      } } },
				  0.03);

	printf("%s %2zu KiB %-9s %8.1f", route.name(), block_bytes / KiB,
	       is_one_pool ? "one pool" : "per layer", timings[0].latency_us);
	for (size_t i = 1; i < timings.size(); i++)
		printf("  %5.1f %8.1f %3.0f%%", timings[i].submit_us, timings[i].latency_us,
		       100 * timings[0].latency_us / timings[i].latency_us);
	printf("\n");
}

void print_blocks(Timer &timer)
{
	printf("%zu layers x %zu blocks: the call alone, the whole, and its speed as a share of "
	       "one\n"
	       "copy of as many bytes\n%-20s %8s  %19s  %19s  %19s\n",
	       layer_count, moved, "", "one copy", "host indices", "device indices", "addresses");
	for (Route route : direct_routes) {
		for (size_t block_bytes : { 4 * KiB, 16 * KiB, 64 * KiB })
			print_row(timer, route, block_bytes, true);
		print_row(timer, route, 4 * KiB, false);
	}
	printf("\n");
}
