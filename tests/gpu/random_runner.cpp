/* SPDX-License-Identifier: Apache-2.0 */
// random-programs PATIENCE SEED...
//
// Runs each seed's program. Programs that have host functions or batches run last.
//
// It prints a line for each step: SEED.STEP, a hash, an outcome and the step in words. A step is
// "done" if it finished while the gates were closed, "held" if it did not, and "blocked" if its
// call did not even return. The gates then open, and close again for the next step. So each step
// begins with all earlier work either finished or held, and the bytes do not depend on timing.
// PATIENCE multiplies the time that a step is given; 1 is a few milliseconds.
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

#include "tests/gpu/kernels.hpp"
#include "tests/gpu/random_program.hpp"

using Clock = std::chrono::steady_clock;

constexpr unsigned gate_limit_us = 5000000;
constexpr Clock::time_point never = Clock::time_point::max();

// What the caller does as a call returns must be quick, so it touches one byte in so many.
constexpr ptrdiff_t sparse_stride = 1021;

static Memory arenas[3], readback;
static cudaStream_t streams[stream_count];
static cudaEvent_t event;
static volatile int *gates_open, *gate_started;
static double patience;

// When the watchdog opens the gates. Whichever thread resets this decides if the call blocked.
static std::atomic<Clock::time_point> call_deadline = never;

static Clock::time_point after_us(double duration_us)
{
	return Clock::now() + std::chrono::microseconds(long(duration_us));
}

static void watch_calls()
{
	for (;; usleep(100)) {
		Clock::time_point deadline = call_deadline;

		if (Clock::now() > deadline &&
		    call_deadline.compare_exchange_strong(deadline, never))
			*gates_open = 1;
	}
}

static void wait_on_host(void *)
{
	*gate_started = 1;
	for (auto end = after_us(gate_limit_us); !*gates_open && Clock::now() < end;)
		usleep(50);
}

static void close_gates(const Program &program)
{
	*gates_open = 0;
	for (auto [index, hold] : program.gates) {
		*gate_started = 0;
		if (hold == Hold::host_function)
			CHECK(cudaLaunchHostFunc(streams[index], wait_on_host, nullptr));
		else
			CHECK(launch_hold(hold == Hold::all_sms, gates_open, gate_limit_us,
					  gate_started, streams[index]));
		if (hold == Hold::warp_then_kernel)
			CHECK(launch_empty(streams[index]));
		// The first gate may keep the second from starting.
		for (auto end = after_us(1000 * patience); !*gate_started && Clock::now() < end;) {
		}
	}
}

static void open_gates()
{
	*gates_open = 1;
	CHECK(cudaDeviceSynchronize());
}

static unsigned char *start_of(const Buffer &buffer)
{
	return arenas[int(buffer.kind)].get() + buffer.offset;
}

static void fill_on_host(unsigned char *start, size_t bytes, uint64_t word)
{
	for (size_t i = 0; i < bytes; i += 8) {
		word += 0x9e3779b97f4a7c15;
		bytes - i < 8 ? memcpy(start + i, &word, bytes - i) : memcpy(start + i, &word, 8);
	}
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	return ((hash << 29 | hash >> 35) ^ word) * 0xbf58476d1ce4e5b9;
}

static uint64_t hash_buffer(uint64_t hash, const Buffer &buffer)
{
	const unsigned char *start = start_of(buffer) - guard_bytes;
	size_t bytes = buffer.bytes + 2 * guard_bytes;

	if (buffer.kind == Kind::device) {
		CHECK(cudaMemcpy(readback.get(), start, bytes, cudaMemcpyDefault));
		start = readback.get();
	}
	for (uint64_t i = 0, word; i + 8 <= bytes; i += 8) {
		memcpy(&word, start + i, 8);
		hash = mix(hash, word);
	}
	return hash;
}

static cudaError_t call(const Step &step)
{
	cudaStream_t stream = streams[step.stream];
	Batch extra;
	auto fill = [](void *given) {
		const Buffer &dst = *static_cast<Buffer *>(given);

		fill_on_host(start_of(dst), dst.bytes, mix(dst.offset, *start_of(dst)));
	};

	switch (step.action) {
	case Action::kernel:
		return launch_fill(start_of(step.dst), step.dst.bytes, step.stream, stream);
	case Action::host_function:
		return cudaLaunchHostFunc(stream, fill, const_cast<Buffer *>(&step.dst));
	case Action::event:
		CHECK(cudaEventRecord(event, streams[step.awaited_stream]));
		return cudaStreamWaitEvent(stream, event);
	case Action::copy:
		break;
	}
	if (auto entry = step.extra_entry)
		extra.add(start_of(entry->first), start_of(entry->second), entry->first.bytes);
	return step.copy.call(start_of(step.dst), start_of(step.src), stream, extra);
}

// Whether a copy has finished with this end by the time its call returns. The driver has been seen
// to read a large batch's source later than DuringApiCall allows, so no batch counts.
static bool is_free_on_return(const Step &step, const Buffer &end)
{
	if (step.action != Action::copy || step.copy.form == Form::batch ||
	    step.copy.form == Form::batch_3d)
		return false;
	if (step.copy.form == Form::sync || step.copy.form == Form::sync_2d ||
	    step.copy.form == Form::sync_3d)
		return end.kind != Kind::device;
	return end.kind == Kind::pageable &&
	       (step.src.kind == Kind::device || step.dst.kind == Kind::device);
}

// Returns the outcome. `hash` gets what a download has brought by then.
static const char *run_step(const Program &program, const Step &step, uint64_t &hash)
{
	double piece_us = step.copy.form == Form::batch ? 25 : 0.5;
	double allowed_us = patience * (2000 + step.dst.bytes / 1000.0 +
					step.copy.depth * step.copy.count * piece_us);
	auto deadline = after_us(allowed_us);
	auto rewrite_source = [&] {
		for (ptrdiff_t i = step.src.bytes - 1; i >= 0; i -= sparse_stride)
			start_of(step.src)[i]++;
	};

	// With no gate, any step finishes.
	call_deadline = deadline = program.gates.empty() ? after_us(gate_limit_us) : deadline;
	CHECK(call(step));

	bool blocked = call_deadline.exchange(never) == never, done;

	if (is_free_on_return(step, step.dst))
		for (ptrdiff_t i = step.dst.bytes - 1; i >= 0; i -= sparse_stride)
			hash = mix(hash, start_of(step.dst)[i]);
	if (blocked) {
		while (!*gates_open) { // the watchdog's store must not open the next gates
		}
		open_gates();
	}
	if (step.rewrites_source && is_free_on_return(step, step.src))
		rewrite_source();
	bool is_gated = false;
	for (auto [stream, hold] : program.gates)
		is_gated |= stream == step.stream;
	if (is_gated && !step.rewrites_source)
		deadline = Clock::now(); // there is nothing to wait for
	while (!(done = cudaStreamQuery(streams[step.stream]) == cudaSuccess) &&
	       Clock::now() < deadline) {
	}
	bool rewrites_late = step.rewrites_source && !is_free_on_return(step, step.src);
	// Only a gate on its own stream keeps a copy from reading its source before the rewrite.
	bool would_race = rewrites_late && !done && !is_gated && !blocked;
	if (would_race) {
		open_gates();
		cudaStreamSynchronize(streams[step.stream]);
	}
	if (rewrites_late)
		rewrite_source();
	if (blocked || would_race)
		close_gates(program);
	return blocked ? "blocked" : done ? "done" : "held";
}

static void run_program(unsigned seed)
{
	const Program program(seed);
	std::vector<uint64_t> hashes(program.steps.size());
	std::vector<const char *> outcomes;
	unsigned pattern = seed << 8;

	for (const Buffer &buffer : program.buffers) {
		unsigned char *start = start_of(buffer) - guard_bytes;
		size_t bytes = buffer.bytes + 2 * guard_bytes;

		if (buffer.kind == Kind::device)
			CHECK(launch_fill(start, bytes, ++pattern, nullptr));
		else
			fill_on_host(start, bytes, mix(0, ++pattern));
	}
	open_gates();
	close_gates(program);
	for (const Step &step : program.steps)
		outcomes.push_back(run_step(program, step, hashes[outcomes.size()]));
	open_gates();
	printf("# seed %u%s\n", seed, program.gate_words.c_str());
	for (size_t i = 0; i < hashes.size(); i++) {
		const Step &step = program.steps[i];

		if (step.action != Action::event)
			hashes[i] = hash_buffer(hashes[i], step.dst);
		if (step.extra_entry)
			hashes[i] = hash_buffer(hashes[i], step.extra_entry->first);
		printf("%u.%zu %016lx %-7s %s\n", seed, i, hashes[i], outcomes[i],
		       step.words.c_str());
	}
}

// After a host function or a batch, `copytune run` may stop staging uploads on busy streams.
static bool may_write_on_host(unsigned seed)
{
	const Program program(seed);
	bool may_write = false;

	for (auto [stream, hold] : program.gates)
		may_write |= hold == Hold::host_function;
	for (const Step &step : program.steps)
		may_write |= step.action == Action::host_function ||
			     step.copy.form == Form::batch || step.copy.form == Form::batch_3d;
	return may_write;
}

static int run_programs(const std::vector<std::string> &arguments)
{
	static const Memory flags = allocate(Kind::pinned, 2 * sizeof(int));

	if (arguments.size() < 2)
		throw std::runtime_error("usage: random-programs PATIENCE SEED...");
	patience = std::stod(arguments[0]);
	for (Kind kind : { Kind::device, Kind::pinned, Kind::pageable })
		arenas[int(kind)] = allocate(kind, arena_bytes);
	readback = allocate(Kind::pinned, 65 * MiB);
	gates_open = reinterpret_cast<int *>(flags.get());
	gate_started = gates_open + 1;
	for (size_t i = blocking_stream; i < stream_count; i++)
		CHECK(cudaStreamCreateWithFlags(&streams[i],
						i == blocking_stream ? 0 : cudaStreamNonBlocking));
	CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));

	// A kernel's first launch loads it, which would wait for the gates.
	CHECK(launch_hold(false, gates_open, 0, gate_started, nullptr));
	CHECK(launch_empty(nullptr));
	std::thread(watch_calls).detach();
	for (bool is_last_pass : { false, true })
		for (size_t i = 1; i < arguments.size(); i++)
			if (may_write_on_host(std::stoul(arguments[i])) == is_last_pass)
				run_program(std::stoul(arguments[i]));
	return 0;
}

int main(int argc, char **argv)
{
	return run_on_gpu(run_programs, argc, argv);
}
