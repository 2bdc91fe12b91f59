/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a strategy costs on one route. From that follow the choices beside other work, and those for
 * strided copies.
 */
#pragma once

#include "base/error.h"

#define CT_MAX_KNOTS 8

/* A batch takes `start_us`, and for each copy a time that runs in straight lines between knots. */
struct ct_times {
	float start_us;
	float loss; /* what compute beside it loses, for each microsecond after the start */
	unsigned knot_count; /* 0: not known */
	struct ct_knot {
		float bytes, each_us;
	} knots[CT_MAX_KNOTS]; /* by rising size */
};

struct ct_times_text {
	char text[64 * (CT_MAX_KNOTS + 2)];
};

/* As in "start 6.5, loss 0.1, 4KiB 0.55, 1MiB 11.7". Times that are not known give "". */
int ct_times_parse(const char *text, struct ct_times *times, struct ct_error *error);
struct ct_times_text ct_times_text(const struct ct_times *times);

/* Level before the first knot, and in proportion to the size after the last. */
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

/* For the whole batch, or 0 if the times are not known. */
static inline float ct_times_us(const struct ct_times *times, size_t count, size_t bytes)
{
	return times->knot_count ? times->start_us + (float)count * ct_times_each_us(times, bytes)
				 : 0;
}
