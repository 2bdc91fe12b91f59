/* SPDX-License-Identifier: Apache-2.0 */
// Strides, block indices, scattered allocations and contiguous runs.
#include "tests/bench/forms.hpp"

#include "tests/bench/contestants.hpp"

constexpr double race_seconds = 0.05;

static Contestant product_on(const Batch &batch, copytune_route promise = COPYTUNE_ROUTE_UNKNOWN)
{
	copytune_options options = COPYTUNE_OPTIONS_INIT;

	options.route = promise;
	return { "copytune", [&batch, options](Batch &, cudaStream_t stream) {
			return copytune_memcpy_batch_async_ex(batch.dsts.data(), batch.srcs.data(),
							      batch.sizes.data(),
							      batch.sizes.size(), stream, &options);
		} };
}

static Contestant rule_on(Batch &batch)
{
	return { "the fixed rule", [&batch](Batch &, cudaStream_t stream) {
			return copy_by_fixed_rule(batch, stream);
		} };
}

static void print_scattered_row(Timer &timer, Route route, size_t bytes, bool is_shuffled)
{
	constexpr size_t count = 1024;
	std::vector<Memory> dsts, srcs;
	Random random;
	Batch batch;

	for (size_t i = 0; i < count; i++)
		srcs.push_back(allocate(route.src, bytes));
	for (size_t i = 0; i < count; i++)
		dsts.push_back(allocate(route.dst, bytes));

	std::vector<size_t> to = shuffled_indices(random, count),
			    of = shuffled_indices(random, count);

	for (size_t i = 0; i < count; i++)
		batch.add(dsts[is_shuffled ? to[i] : i].get(), srcs[is_shuffled ? of[i] : i].get(),
			  bytes);
	printf("%s %zu x %2zu KiB, %-8s", route.name(), count, bytes / KiB,
	       is_shuffled ? "shuffled" : "in order");
	for (Timing timing :
	     timer.time_rounds(single_copy(route, 1),
			       { product_on(batch), product_on(batch, route.id), rule_on(batch) },
			       race_seconds))
		printf(" %10.1f", timing.latency_us);
	printf("\n");
}

static void print_scattered(Timer &timer)
{
	printf("%-27s %10s %10s %10s\n", "An allocation for each end", "copytune", "with route",
	       "fixed rule");
	print_scattered_row(timer, d2d, 4 * KiB, false);
	print_scattered_row(timer, d2d, 4 * KiB, true);
	print_scattered_row(timer, d2d, 64 * KiB, true);
	print_scattered_row(timer, h2d, 4 * KiB, true);
	printf("\n");
}

static void print_runs(Timer &timer)
{
	constexpr size_t count = 4096, bytes = 16 * KiB, run = count / 16;
	Memory dst = allocate(Kind::device, 2 * count * bytes);
	Memory src = allocate(Kind::pinned, 2 * count * bytes);
	Batch batch, merged;

	for (size_t i = 0; i < count; i++) {
		size_t offset = (i + i / run * run) * bytes;

		batch.add(dst.get() + offset, src.get() + offset, bytes);
		if (i % run == 0)
			merged.add(dst.get() + offset, src.get() + offset, run * bytes);
	}

	std::vector<Timing> timings = timer.time_rounds(
		single_copy(h2d, 1), { product_on(batch), product_on(merged), rule_on(merged) },
		race_seconds);

	printf("%zu uploads of %zu KiB in %zu runs: %.1f; merged by hand, %.1f through copytune "
	       "and "
	       "%.1f by the fixed rule\n\n",
	       count, bytes / KiB, count / run, timings[0].latency_us, timings[1].latency_us,
	       timings[2].latency_us);
}

static int measure(const std::vector<std::string> &names)
{
	const std::pair<const char *, void (*)(Timer &)> sections[] = {
		{ "strided", print_strided },
		{ "blocks", print_blocks },
		{ "scattered", print_scattered },
		{ "runs", print_runs },
	};
	std::vector<Workload> largest;

	for (Route route : all_routes)
		largest.push_back(single_copy(route, 512 * MiB));
	print_setting();

	Timer timer(largest);

	CHECK(copytune_load_kernel(timer.stream));
	printf("Times are medians in us, from the call to the stream's synchronisation.\n\n");
	for (auto [name, print] : sections)
		if (is_selected(name, names))
			print(timer);
	return 0;
}

int main(int argc, char **argv)
{
	return run_on_gpu(measure, argc, argv);
}
