/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/gpu/random_program.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

static const char *const kind_names[] = { "device", "pinned", "pageable" };
static const char *const form_names[] = { "sync",  "async",   "sync 2D",  "async 2D",
					  "batch", "sync 3D", "async 3D", "batch 3D" };
static const char *const order_names[] = { "", "Stream", "DuringApiCall", "Any" };
static const char *const stream_names[] = { "legacy", "blocking", "stream A", "stream B",
					    "stream C" };
static const char *const hold_names[] = { "one warp", "one warp with a kernel behind it",
					  "a kernel on all SMs", "a host function" };

static std::string name(const Buffer &buffer)
{
	return format("%s+%#zx", kind_names[int(buffer.kind)], buffer.offset);
}

struct Author {
	Program &program;
	Random random;
	size_t used_bytes[3] = {};
	std::vector<Buffer> owned[stream_count] = {};

	bool one_in(size_t n)
	{
		return random() % n == 0;
	}

	template <typename Item> Item pick(std::initializer_list<Item> items)
	{
		return items.begin()[random() % items.size()];
	}

	// The legacy stream and the blocking one order each other's work, so they share buffers.
	std::vector<Buffer> &buffers_of(size_t stream)
	{
		return owned[std::max(stream, blocking_stream)];
	}

	size_t draw_size()
	{
		size_t limit =
			pick({ 64 * KiB, 64 * KiB, 128 * KiB, MiB, 2 * MiB, 2 * MiB, 4 * MiB });

		if (one_in(16))
			return one_in(4) ? 64 * MiB : log_uniform(random, 4 * MiB, 64 * MiB);
		if (one_in(2))
			return limit + pick({ -1, 0, 0, 1, 4096 });
		return log_uniform(random, one_in(3) ? 1 : 4 * KiB, 4 * MiB);
	}

	// Smaller than asked for, where it would take over half of the room that is left.
	Buffer new_buffer(Kind kind, size_t bytes)
	{
		size_t &used = used_bytes[int(kind)];
		Buffer buffer = { kind, used + guard_bytes + (one_in(4) ? random() % 16 : 0),
				  std::min(bytes, (arena_bytes - used) / 2) };

		used = (buffer.offset + buffer.bytes + guard_bytes + 4095) / 4096 * 4096;
		program.buffers.push_back(buffer);
		return buffer;
	}

	// With `reuses`, the last of this kind that the stream has used, if it is not `other`.
	Buffer take_buffer(size_t stream, Kind kind, size_t bytes, bool reuses,
			   const Buffer *other = nullptr)
	{
		std::vector<Buffer> &own = buffers_of(stream);

		for (auto it = own.rbegin(); reuses && it != own.rend(); ++it)
			if (it->kind == kind && !(other && name(*other) == name(*it)))
				return *it;
		return own.emplace_back(new_buffer(kind, bytes));
	}

	void draw_ends(Step &step)
	{
		const std::vector<Buffer> &own = buffers_of(step.stream);
		bool chains = !own.empty() && one_in(2);
		Kind host = pick({ Kind::pinned, Kind::pageable, Kind::pageable });
		Kind from = chains ? own.back().kind : pick({ Kind::device, host });
		bool crosses_link = !one_in(from == Kind::device ? 5 : 16);
		Kind to = (from == Kind::device) == crosses_link ? host : Kind::device;

		step.src = take_buffer(step.stream, from, draw_size(), chains);
		step.dst = take_buffer(step.stream, to, step.src.bytes, one_in(5), &step.src);
		step.rewrites_source = from != Kind::device && one_in(2);
		if (one_in(2))
			step.copy.direction =
				cudaMemcpyKind(2 * (from == Kind::device) + (to == Kind::device));
	}

	void draw_copy(Step &step)
	{
		Copy &copy = step.copy;

		copy.form = pick({ Form::async, Form::async, Form::async_2d, Form::batch,
				   Form::batch, Form::async_3d, Form::batch_3d });
		if (step.stream == legacy_stream) // where the driver refuses a batch
			copy.form = pick({ Form::sync, Form::sync, Form::sync_2d, Form::async,
					   Form::async_2d, Form::sync_3d, Form::async_3d });
		draw_ends(step);

		bool is_2d = copy.form == Form::sync_2d || copy.form == Form::async_2d;
		bool is_3d = copy.form >= Form::sync_3d;
		size_t bytes = std::min(step.dst.bytes, step.src.bytes);
		size_t most = is_2d || is_3d                           ? 64 * KiB
			      : copy.form == Form::batch && !one_in(4) ? 256
								       : 1;

		copy.count = log_uniform(random, 1, std::min(most, bytes));
		if (one_in(2))
			copy.count = size_t(1) << std::ilogb(copy.count);

		size_t pitch = bytes / copy.count;

		copy.width = most == 1
				     ? pitch
				     : pick({ pitch, (pitch + 1) / 2, uniform(random, 1, pitch) });
		copy.dst_pitch = pick({ pitch, pitch, copy.width });
		copy.src_pitch = pick({ pitch, pitch, copy.width });
		if (is_3d) {
			copy.depth = log_uniform(random, 1, copy.count);
			copy.count /= copy.depth;
		}
		step.words = format("%s, %zu x %zu x %zu bytes, %s (pitch %zu) to %s (pitch %zu)",
				    form_names[int(copy.form)], copy.depth, copy.count, copy.width,
				    name(step.src).c_str(), copy.src_pitch, name(step.dst).c_str(),
				    copy.dst_pitch);
		if (copy.form == Form::batch || copy.form == Form::batch_3d)
			draw_batch(step);
		if (step.rewrites_source)
			step.words += "; then the caller rewrites the source";
	}

	void draw_batch(Step &step)
	{
		if (one_in(2))
			step.copy.order = cudaMemcpySrcAccessOrder(uniform(random, 1, 3));
		step.copy.flags = one_in(2) ? cudaMemcpyFlagPreferOverlapWithCompute : 0;
		step.words += format(", order %s%s", order_names[step.copy.order],
				     step.copy.flags ? ", overlap flag" : "");
		if (step.copy.form == Form::batch && one_in(6)) {
			Buffer dst = new_buffer(Kind::device, log_uniform(random, 1, 256 * KiB));
			Buffer src = new_buffer(Kind(random() % 3), dst.bytes);

			if (src.kind != Kind::device && one_in(2))
				std::swap(dst, src);
			step.extra_entry = { dst, src };
			step.words += format(", and %zu bytes %s to %s", dst.bytes,
					     name(src).c_str(), name(dst).c_str());
		}
	}

	Step draw_step(size_t stream)
	{
		Step step = {};

		step.stream = stream;
		step.action = one_in(4) ? Action(uniform(random, 1, 3)) : Action::copy;
		if (step.action == Action::copy) {
			draw_copy(step);
		} else if (step.action == Action::event) {
			step.awaited_stream =
				(stream + uniform(random, 1, stream_count - 1)) % stream_count;
			step.words = format("waits for an event on %s",
					    stream_names[step.awaited_stream]);
			for (Buffer buffer : std::exchange(buffers_of(step.awaited_stream), {}))
				buffers_of(stream).push_back(buffer);
		} else {
			bool is_kernel = step.action == Action::kernel;
			Kind kind =
				pick({ Kind::pinned, is_kernel ? Kind::device : Kind::pageable });

			step.dst = take_buffer(stream, kind, draw_size(), true);
			step.words = (is_kernel ? "a kernel fills " : "a host function fills ") +
				     name(step.dst);
		}
		step.words = stream_names[stream] + (": " + step.words);
		return step;
	}
};

Program::Program(unsigned seed)
{
	Author author = { *this, Random(seed) };
	Random &random = author.random;
	std::vector<size_t> streams = shuffled_indices(random, stream_count);
	size_t stream = streams[random() % 3];

	for (size_t i = 0, count = author.pick({ 0, 1, 1, 1, 1, 1, 2, 2 }); i < count; i++) {
		gates.emplace_back(streams[i],
				   author.pick({ Hold::warp, Hold::warp_then_kernel, Hold::all_sms,
						 Hold::all_sms, Hold::host_function }));
		gate_words += format("; %s is held by %s", stream_names[streams[i]],
				     hold_names[int(gates[i].second)]);
	}
	for (size_t left = uniform(random, 3, 8); left > 0; left--) {
		steps.push_back(author.draw_step(stream));
		if (author.one_in(2))
			stream = random() % stream_count;
	}
}
