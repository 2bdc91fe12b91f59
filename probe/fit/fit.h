/* SPDX-License-Identifier: Apache-2.0 */
/* From samples to a policy's entry. Pure. docs/method.md states the rules. */
#pragma once

#include "probe/fit/grid.h"

/*
 * Fills `entry`, to be freed with ct_entry_free(). `stored` is the entry that it will replace, or
 * NULL; its values stay unless the samples beat them by more than the noise, or if the probe
 * had no time to measure them.
 */
int ct_fit(const struct ct_recording *recording, const struct ct_entry *stored,
	   struct ct_entry *entry, struct ct_error *error);

/* The same without ranges or times, which is far quicker, and leaves nothing to free. */
int ct_fit_figures(const struct ct_recording *recording, const struct ct_entry *stored,
		   struct ct_entry *entry, struct ct_error *error);

/* Whether the overlap flag changes anything on a route. */
bool ct_flag_matters(struct ct_grid grid, int route);

/* The steps of ct_fit(). Those that return a bool give false when out of memory. */
size_t ct_fit_threshold(struct ct_grid grid, const struct ct_entry *stored);
bool ct_fit_times(struct ct_grid grid, int route, struct ct_entry *entry);
bool ct_fit_ranges(struct ct_grid grid, int route, int goal, const struct ct_entry *stored,
		   struct ct_entry *entry);
bool ct_keep_unmeasured(struct ct_grid grid, const struct ct_entry *stored, struct ct_entry *entry);
bool ct_keep_rows(int route, size_t from_count, const struct ct_entry *stored,
		  struct ct_entry *entry);
