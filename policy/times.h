/* What a strategy costs on one route, from which choices beside other work follow. */
#pragma once

#include <stddef.h>

#define CT_MAX_KNOTS 8

/* A batch takes `start_us`, and for each copy a time that runs in straight lines between knots. */
struct ct_times {
	float start_us;
	float loss; /* what compute beside it loses, for each microsecond after the start */
	unsigned knot_count; /* 0: not known */
	struct ct_knot {
		size_t bytes;
		float each_us;
	} knots[CT_MAX_KNOTS]; /* by rising size */
};

/* Level before the first knot, and in proportion to the size after the last. */
static inline float ct_times_each_us(const struct ct_times *times, size_t bytes)
{
	const struct ct_knot *low = times->knots, *last = low + times->knot_count - 1;

	if (bytes <= low->bytes)
		return low->each_us;
	if (bytes >= last->bytes)
		return last->each_us * ((float)bytes / (float)last->bytes);
	while (low[1].bytes < bytes)
		low++;
	return low->each_us +
	       (low[1].each_us - low->each_us) *
		       ((float)(bytes - low->bytes) / (float)(low[1].bytes - low->bytes));
}
