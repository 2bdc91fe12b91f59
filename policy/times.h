/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How long a strategy takes on one route, as a function of the count and the size. The cost model
 * uses these times to choose beside other work, and for strided copies.
 */
#pragma once

#include "base/error.h"

#define CT_MAX_KNOTS 8

/*
 * A batch takes `start_us`, plus a time for each copy. That time is piecewise linear in the copy's
 * size, and the knots are the points where the pieces meet.
 */
struct ct_times {
	float start_us;
	float loss;          /* time lost by concurrent compute, per microsecond after `start_us` */
	unsigned knot_count; /* 0 if the times are not known */
	struct ct_knot {
		float bytes, each_us;
	} knots[CT_MAX_KNOTS]; /* by rising size */
};

struct ct_times_text {
	char text[64 * (CT_MAX_KNOTS + 2)];
};

/* The text is like "start 6.5, loss 0.1, 4KiB 0.55, 1MiB 11.7". Unknown times print as "". */
int ct_times_parse(const char *text, struct ct_times *times, struct ct_error *error);
struct ct_times_text ct_times_text(const struct ct_times *times);

/*
 * The time for one copy: constant below the first knot, and proportional to the size above the
 * last. There must be at least one knot.
 */
static inline float ct_times_each_us(const struct ct_times *times, size_t size_bytes)
{
	const struct ct_knot *low = times->knots, *last = low + times->knot_count - 1;
	float bytes = (float)size_bytes;

	if (bytes <= low->bytes)
		return low->each_us;
	if (bytes >= last->bytes)
		return last->each_us * (bytes / last->bytes);
	while (low[1].bytes < bytes)
		low++;
	return low->each_us + (low[1].each_us - low->each_us) *
				      ((bytes - low->bytes) / (low[1].bytes - low->bytes));
}

/* The time for `count` copies of `bytes` each, or 0 if the times are not known. */
static inline float ct_times_us(const struct ct_times *times, size_t count, size_t bytes)
{
	return times->knot_count ? times->start_us + (float)count * ct_times_each_us(times, bytes)
				 : 0;
}
