/* SPDX-License-Identifier: Apache-2.0 */
/* Virtual time, which the preloaded clock library and the driver share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

extern _Atomic uint64_t standin_now_ns;

/* Set when sched_setaffinity() moves the calling thread. Its next pageable copy clears it. */
extern _Thread_local bool standin_has_moved;

/* Moves the time on, before each reading. */
extern void (*_Atomic standin_tick)(void);

/* Moves CLOCK_MONOTONIC forward, if it is slowed down. */
void standin_skip_us(uint64_t duration_us);
