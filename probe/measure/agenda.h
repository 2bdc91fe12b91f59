/* SPDX-License-Identifier: Apache-2.0 */
/* Which shapes to measure next. Pure. */
#pragma once

#include "policy/view.h"
#include "probe/fit/grid.h"

/* Enough that the kernel fetches its table, so that this way is timed and checked too. */
#define CT_LARGEST_COUNT 1600

/* A batch of equal copies. */
struct ct_task {
	int route;
	size_t count, bytes;
	unsigned strategies[CT_METRIC_END]; /* worth timing under each metric, as bits */
	double rank;                        /* the lowest goes first */
};

struct ct_agenda {
	struct ct_task *tasks;
	size_t count;
	bool failed; /* for want of memory */
};

/* Adds a route's coarse grid, as far as batches fit in `room_bytes`. */
void ct_agenda_add_coarse(struct ct_agenda *agenda, int route, size_t room_bytes);

/* Adds the single copies of that grid from which an entry's figures come. */
void ct_agenda_add_figures(struct ct_agenda *agenda, int route, size_t room_bytes,
			   const struct ct_view *view);

/* Adds new sizes where the winner changes, and repeats where the race is close. */
void ct_agenda_add_contested(struct ct_agenda *agenda, struct ct_grid grid, int route);

/* Adds each rung of the ladder within an octave of the threshold, if the flag works. */
void ct_agenda_add_threshold(struct ct_agenda *agenda, struct ct_grid grid);

void ct_agenda_sort(struct ct_agenda *agenda);
