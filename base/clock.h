/* SPDX-License-Identifier: Apache-2.0 */
/* Clocks, in microseconds. */
#pragma once

#include <time.h>

static inline double ct_clock_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* For waits and deadlines. Tests make ct_now_us() virtual, and a wait by it would not end. */
static inline double ct_real_us(void)
{
	return ct_clock_us(CLOCK_MONOTONIC);
}

/* The clock for all timings. It is not slewed. */
static inline double ct_now_us(void)
{
	return ct_clock_us(CLOCK_MONOTONIC_RAW);
}
