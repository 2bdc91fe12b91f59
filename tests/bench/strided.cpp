/* SPDX-License-Identifier: Apache-2.0 */
// copytune_memcpy_2d_async against the driver's 2D call and a plain kernel.
#include <cmath>

#include "tests/bench/forms.hpp"
#include "tests/gpu/kernels.hpp"

constexpr size_t widths[] = { 4, 12, 100, 512, 3000, 64 * KiB };
constexpr size_t heights[] = { 8, 500, 20000, 1000000 };
constexpr size_t most_span_bytes = 64 * MiB + MiB;

struct Layout {
	const char *name;
	bool dst_has_gaps, src_has_gaps;
	size_t skew; // added to the pitches and the first destination
};

constexpr Layout layouts[] = { { "gather", false, true, 0 },
			       { "scatter", true, false, 0 },
			       { "unaligned", true, true, 1 } };

struct Worst {
	double log_speed = 0, excess = 0;
	size_t count = 0, slower = 0;
	std::string cell;
};

// Returns copytune's time and the better rival's.
static std::pair<double, double> race_cell(Timer &timer, Route route, Layout layout, size_t width,
					   size_t height, size_t pitch)
{
	size_t dst_pitch = layout.dst_has_gaps ? pitch : width, last = height - 1;
	size_t src_pitch = layout.src_has_gaps ? pitch : width;
	Workload workload = { layout.name,
			      route,
			      { { layout.skew, 0, width },
				{ layout.skew + last * dst_pitch, last * src_pitch, width } },
			      (height * pitch / 256 + 2) * 256 };
	auto with = [=](const char *name, auto copy) {
		return Contestant{ name, [=](Batch &batch, cudaStream_t stream) {
					  return int(copy(batch.dsts[0], dst_pitch, batch.srcs[0],
							  src_pitch, width, height, stream));
				  } };
	};
	std::vector<Contestant> contestants = {
		with("copytune", copytune_memcpy_2d_async),
		with("cudaMemcpy2DAsync",
		     [](void *dst, size_t to, const void *src, size_t from, size_t bytes,
			size_t rows, cudaStream_t stream) {
			     return cudaMemcpy2DAsync(dst, to, src, from, bytes, rows,
						      cudaMemcpyDefault, stream);
		     }),
	};

	if (!route.is_pageable())
		contestants.push_back(with("a plain kernel", launch_plain_2d));

	std::vector<Timing> timings = timer.race(workload, contestants, 0.004);

	return { timings[0].latency_us,
		 std::min(timings[1].latency_us, timings.back().latency_us) };
}

static void print_width(Timer &timer, Route route, Layout layout, size_t width, Worst &worst)
{
	size_t pitch = std::max<size_t>(64, (width * 3 / 2 + 15) / 16 * 16) + layout.skew;

	printf("%-12s %-9s %6zu", route.name(), layout.name, width);
	for (size_t height : heights) {
		// The driver takes seconds over so many pageable rows.
		if (height * pitch > most_span_bytes / (route.is_pageable() ? 4 : 1))
			break;

		auto [own_us, rival_us] = race_cell(timer, route, layout, width, height, pitch);
		double excess = own_us / (1.05 * rival_us + 1);

		printf(" %8.1f %8.1f%c", own_us, rival_us, excess > 1 ? '!' : ' ');
		worst.count++;
		worst.slower += excess > 1;
		worst.log_speed += std::log(rival_us / own_us);
		if (excess > worst.excess) {
			worst.excess = excess;
			worst.cell = format("%s, %zu rows of %zu B, %.1f us against %.1f",
					    layout.name, height, width, own_us, rival_us);
		}
	}
	printf("\n");
}

void print_strided(Timer &timer)
{
	printf("Strided copies: copytune, and the better of cudaMemcpy2DAsync and a plain kernel;\n"
	       "! marks more than 5%% + 1 us slower\n%-22s %6s",
	       "", "width");
	for (size_t height : heights)
		printf(" %12zu rows ", height);
	printf("\n");
	for (Route route : all_routes) {
		Worst worst;

		for (Layout layout : layouts)
			for (size_t width : widths)
				print_width(timer, route, layout, width, worst);
		printf("%s: %.2fx the rival's speed; %zu of %zu slower; the worst is %s\n\n",
		       route.name(), std::exp(worst.log_speed / worst.count), worst.slower,
		       worst.count, worst.cell.c_str());
	}
}
