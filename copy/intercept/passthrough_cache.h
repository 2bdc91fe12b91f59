/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Choosing costs a third as much as a small copy, and mostly comes to the program's own call. So
 * for a moment after it has, single copies of that kind are passed on unexamined. That is always
 * right, and at worst forgoes a gain.
 */
#pragma once

#include "copy/plan/planner.h"

/* The route and strategy under which a call is counted. */
struct ct_counted {
	unsigned char route, strategy;
};

/*
 * Of a scanned single or strided copy: its form, stream and types of memory, and its width and
 * height within a factor of two.
 */
uint64_t ct_repeat_kind(const struct ct_driver_call *original, const struct ct_batch *batch,
			double now_us);

/* Notes that a copy was examined and then passed on. */
void ct_repeat_note(uint64_t kind, double now_us, struct ct_counted counted,
		    enum ct_passing passing);

/* Whether one of this kind just was. */
bool ct_repeat_find(uint64_t kind, double now_us, struct ct_counted *counted);
