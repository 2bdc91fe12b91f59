/* The clock for all timings. It is not slewed. */
#pragma once

#include <time.h>

static inline double ct_now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}
