/* SPDX-License-Identifier: Apache-2.0 */
// Blocks by index: every byte, and no block that an index out of range would reach.
#include <cstring>

#include "tests/gpu/harness.hpp"
#include "tests/gpu/observe.hpp"
#include "tests/gpu/trial.hpp"

enum class Place {
	none,
	host,
	device
};

struct Geometry {
	size_t layers, blocks, count, block_bytes, gap_bytes, index_bytes;

	size_t stride_bytes() const
	{
		return block_bytes + gap_bytes;
	}

	// The last block ends the allocation.
	size_t area_bytes() const
	{
		return layers * blocks * stride_bytes() - gap_bytes;
	}
};

// The layers of a trial's two areas, and indices into them.
class Caches
{
      public:
	Caches(Route route, Geometry of, Place dst_place, Place src_place, Random &random)
	    : trial(Area::of(route.dst, of.area_bytes()), Area::of(route.src, of.area_bytes()),
		    random),
	      geometry(of), dst(trial.dst, of, dst_place), src(trial.src, of, src_place)
	{
		draw(random);
	}

	void draw(Random &random)
	{
		for (Side *side : { &dst, &src }) {
			side->indices.clear();
			for (size_t index : shuffled_indices(random, geometry.blocks))
				side->indices.push_back(
					side->place == Place::none ? side->indices.size() : index);
		}
		publish();
	}

	// Writes the indices where the call finds them, and tells the trial what to expect.
	void publish()
	{
		trial.entries.clear();
		for (size_t layer = 0; layer < geometry.layers; layer++)
			for (size_t i = 0; i < geometry.count; i++)
				if (size_t(dst.indices[i]) < geometry.blocks &&
				    size_t(src.indices[i]) < geometry.blocks)
					trial.entries.push_back({ offset(layer, dst.indices[i]),
								  offset(layer, src.indices[i]),
								  geometry.block_bytes });
		for (Side *side : { &dst, &src }) {
			std::vector<int32_t> narrow(side->indices.begin(), side->indices.end());

			CHECK(cudaMemcpy(side->memory.get(),
					 geometry.index_bytes == 4 ? (void *)narrow.data()
								   : side->indices.data(),
					 geometry.count * geometry.index_bytes, cudaMemcpyDefault));
		}
		CHECK(cudaStreamSynchronize(nullptr));
		*flag() = 0;
	}

	int copy(cudaStream_t stream, unsigned flags = 0)
	{
		copytune_options options = COPYTUNE_OPTIONS_INIT;
		const copytune_blocks blocks = { sizeof(blocks),
						 geometry.layers,
						 geometry.block_bytes,
						 geometry.count,
						 geometry.index_bytes,
						 dst.layers.data(),
						 geometry.stride_bytes(),
						 geometry.blocks,
						 dst.given(),
						 src.layers.data(),
						 geometry.stride_bytes(),
						 geometry.blocks,
						 src.given(),
						 flag() };

		options.flags = flags;
		return copytune_copy_blocks_async(&blocks, stream, &options);
	}

	void run(cudaStream_t stream, bool skips = false, unsigned flags = 0)
	{
		*flag() = 0;
		CHECK(copy(stream, flags));
		CHECK(cudaStreamSynchronize(stream));
		trial.check();
		EXPECT(*flag() == skips);
	}

	struct Side {
		Place place;
		Memory memory;
		std::vector<void *> layers;
		std::vector<int64_t> indices;

		Side(const Area &area, Geometry of, Place where)
		    : place(where),
		      memory(allocate(where == Place::device ? Kind::device : Kind::pageable,
				      of.count * of.index_bytes))
		{
			for (size_t layer = 0; layer < of.layers; layer++)
				layers.push_back(area.memory.get() +
						 layer * of.blocks * of.stride_bytes());
		}

		const void *given() const
		{
			return place == Place::none ? nullptr : memory.get();
		}
	};

	Trial trial;
	const Geometry geometry;
	Side dst, src;

      private:
	size_t offset(size_t layer, size_t index) const
	{
		return (layer * geometry.blocks + index) * geometry.stride_bytes();
	}

	unsigned *flag() const
	{
		return reinterpret_cast<unsigned *>(out_of_range.get());
	}

	const Memory out_of_range = allocate(Kind::pinned, sizeof(unsigned));
};

static Geometry random_geometry(Random &random)
{
	size_t word = size_t(1) << uniform(random, 0, 4), layers = log_uniform(random, 1, 40);
	size_t block_bytes = word * log_uniform(random, 1, MiB / 4 / layers / word);
	size_t blocks = log_uniform(random, 2, std::min<size_t>(MiB / layers / block_bytes, 100));

	return { layers,
		 blocks,
		 uniform(random, 1, blocks),
		 block_bytes,
		 word * uniform(random, 0, 3),
		 4 * uniform(random, 1, 2) };
}

static void copy_random_blocks(Route route, int count, Random &random)
{
	Stream stream;

	while (count--) {
		Place dst = Place(uniform(random, 0, 2)), src = Place(uniform(random, 0, 2));

		Caches(route, random_geometry(random), dst, src, random).run(stream);
	}
}

CASE(blocks_exact_by_the_kernel)
{
	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	for_each_direct_route([&](Route route) { copy_random_blocks(route, 40, random); });
}

CASE(blocks_by_every_strategy_in_any_memory)
{
	const Route managed = { COPYTUNE_ROUTE_UNKNOWN, Kind::managed, Kind::device };

	for_each_strategy([&](copytune_strategy) {
		for (Route route : { d2d, h2d, d2h, pageable_h2d, pageable_d2h, managed })
			copy_random_blocks(route, 3, random);
	});
}

CASE(blocks_beyond_one_table)
{
	Stream stream;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	for (Geometry geometry :
	     { Geometry{ 2, 9000, 8000, 16, 0, 8 }, Geometry{ 1700, 5, 3, 24, 8, 4 },
	       Geometry{ 500, 2000, 1900, 2, 1, 4 } })
		for (Place src : { Place::none, Place::host, Place::device })
			Caches(d2d, geometry, Place::host, src, random).run(stream);
}

CASE(blocks_exact_with_indices_out_of_range)
{
	Stream stream;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	for (Geometry geometry :
	     { Geometry{ 3, 20, 12, 4096, 0, 8 }, Geometry{ 3, 20, 12, 5001, 2, 4 },
	       Geometry{ 3, 20, 12, 4, 0, 4 } }) {
		for (Place place : { Place::host, Place::device }) {
			Caches caches(d2d, geometry, place, place, random);

			caches.dst.indices[1] = caches.src.indices[4] = geometry.blocks;
			caches.dst.indices[6] = caches.src.indices[7] = -1;
			caches.dst.indices[9] =
				geometry.index_bytes == 8 ? int64_t(1) << 32 : INT32_MAX;
			caches.publish();
			if (place == Place::device) {
				caches.run(stream, true);
				caches.run(stream, true, COPYTUNE_NO_KERNEL);
				continue;
			}
			EXPECT(caches.copy(stream) == CUDA_ERROR_INVALID_VALUE);
			CHECK(cudaStreamSynchronize(stream));
			caches.trial.check_untouched();
		}
	}
}

FRESH_CASE(blocks_in_a_graph_follow_new_indices)
{
	Stream stream;

	remove_policy();
	for (Route route :
	     { d2d, h2d, d2h, Route{ COPYTUNE_ROUTE_UNKNOWN, Kind::device, Kind::managed } }) {
		Caches caches(route, { 4, 30, 10, 2048, 0, 8 }, Place::device, Place::device,
			      random);
		Graph graph(stream, [&] { return caches.copy(stream); });

		CHECK(graph.status);
		for (int replay = 0; replay < 3; replay++) {
			caches.draw(random);
			graph.launch_and_wait(stream);
			caches.trial.check();
		}
		EXPECT(Graph(stream, [&] {
			       return caches.copy(stream, COPYTUNE_NO_KERNEL);
		       }).status == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	}
}

CASE(blocks_read_device_indices_in_stream_order)
{
	Caches caches(h2d, { 4, 30, 10, 2048, 0, 8 }, Place::device, Place::host, random);
	size_t bytes = caches.geometry.count * sizeof(int64_t);
	Memory later = allocate(Kind::pinned, bytes);
	Stream stream;

	force_strategy(COPYTUNE_STRATEGY_KERNEL);
	memcpy(later.get(), caches.dst.indices.data(), bytes);
	CHECK(cudaMemset(caches.dst.memory.get(), 0, bytes));
	CHECK(cudaDeviceSynchronize());
	{
		Gate gate(stream);

		CHECK(cudaMemcpyAsync(caches.dst.memory.get(), later.get(), bytes,
				      cudaMemcpyDefault, stream));
		CHECK(caches.copy(stream));
		memset(caches.src.memory.get(), 0, bytes);
		EXPECT(gate.is_holding());
	}
	CHECK(cudaStreamSynchronize(stream));
	caches.trial.check();
}
