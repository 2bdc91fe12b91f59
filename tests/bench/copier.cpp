/* SPDX-License-Identifier: Apache-2.0 */
// An ordinary CUDA program for harm.py, which starts it with and without `copytune run`.
//
// Each line of input is a request: FORM FROM TO WIDTH COUNT CALLS BESIDE SECONDS, with the form and
// the kinds of memory as numbers; form -1 is the C library's memcpy. A round is CALLS copies and a
// synchronisation, and rounds go on for SECONDS. With BESIDE, a second thread computes. The answer
// is a line with the time taken, the compute done, and each round's time, in microseconds.
//
// With an argument, it only keeps the GPU busy with kernels until its input ends.
#include <atomic>
#include <cstring>
#include <future>
#include <iostream>

#include "tests/bench/timing.hpp"
#include "tests/gpu/kernels.hpp"

constexpr size_t buffer_bytes = 64 * MiB;
constexpr int memcpy_form = -1;

static unsigned char *buffer(int kind, bool is_source)
{
	static Memory buffers[3][2];
	Memory &memory = buffers[kind][is_source];

	if (!memory) {
		memory = allocate(Kind(kind), buffer_bytes);
		if (Kind(kind) != Kind::device)
			memset(memory.get(), 1, buffer_bytes);
	}
	return memory.get();
}

static size_t compute(const std::atomic<bool> &is_over)
{
	size_t units = 0;

	for (Random random; !is_over; units++) {
		random.discard(1000);
		asm volatile("" : : "r"(&random) : "memory");
	}
	return units;
}

static int serve(const Stream &stream)
{
	size_t width, count, calls, offset = 0;
	int form, from, to, computes;
	double seconds;

	while (std::cin >> form >> from >> to >> width >> count >> calls >> computes >> seconds) {
		size_t pitch = count > 1 ? 2 * width : width, span = pitch * count;
		const Copy copy = { Form(form), width, count, pitch, pitch };
		cudaStream_t on = copy.form == Form::sync ? nullptr : cudaStream_t(stream);
		unsigned char *dst = buffer(to, false), *src = buffer(from, true);
		std::atomic<bool> is_over = !computes;
		auto units = std::async(computes ? std::launch::async : std::launch::deferred,
					compute, std::cref(is_over));
		double start_us = now_us(), last_us = start_us;
		std::vector<double> rounds_us;
		int status = 0;

		do {
			for (size_t i = 0; i < calls && !status; i++, offset += span) {
				offset = offset + span > buffer_bytes ? 0 : offset / 256 * 256;
				if (form == memcpy_form)
					memcpy(dst + offset, src + offset, width);
				else
					status = copy.call(dst + offset, src + offset, on);
			}
			status = status ? status : cudaStreamSynchronize(on);
			rounds_us.push_back(now_us() - last_us);
			last_us += rounds_us.back();
		} while (last_us < start_us + 1e6 * seconds && !status);
		is_over = true;
		CHECK(status);
		printf("%.2f %zu", last_us - start_us, units.get());
		for (double round_us : rounds_us)
			printf(" %.2f", round_us);
		printf("\n");
	}
	return 0;
}

static int keep_busy(const Stream &stream)
{
	Memory started = allocate(Kind::device, sizeof(int));
	auto input_end = std::async(std::launch::async, getchar);

	printf("busy\n");
	while (input_end.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
		for (int i = 0; i < 50; i++)
			CHECK(launch_load(4, 250, reinterpret_cast<int *>(started.get()), stream));
		CHECK(cudaStreamSynchronize(stream));
	}
	return 0;
}

int main(int argc, char **argv)
{
	return run_on_gpu(
		[](auto &arguments) { return arguments.empty() ? serve({}) : keep_busy({}); }, argc,
		argv);
}
