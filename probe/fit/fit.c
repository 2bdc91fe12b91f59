/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/fit/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/quantity.h"

/* With no engine observed, the flag works if this share of the shapes differs by this ratio. */
#define TELLING_SHARE 0.2
#define TELLING_RATIO 1.2

bool ct_flag_matters(struct ct_grid grid, int route)
{
	struct ct_grid cells = ct_grid_route(grid, route);
	size_t observed = 0, timed = 0, telling = 0;

	for (size_t i = 0; i < cells.count; i++) {
		const struct ct_cell *overlap = &cells.cells[i], *batch;
		struct ct_grid batches;
		double ratio;

		if (overlap->strategy != COPYTUNE_STRATEGY_OVERLAP)
			continue;
		batches = ct_grid_curve(cells, route, overlap->count, COPYTUNE_STRATEGY_BATCH);
		batch = ct_curve_find(batches, overlap->bytes);
		if (batch && batch->engine && overlap->engine) {
			if (batch->engine != overlap->engine)
				return true;
			observed++;
		}
		ratio = overlap->metrics[CT_LATENCY].median_us /
			ct_curve_at(batches, CT_LATENCY, overlap->bytes);
		timed += !isnan(ratio);
		telling += ratio > TELLING_RATIO || ratio < 1 / TELLING_RATIO;
	}
	/* Copies through the host are too noisy for their times alone to tell. */
	return route == COPYTUNE_ROUTE_D2D && observed == 0 && telling > 0 &&
	       (double)telling >= TELLING_SHARE * (double)timed;
}

static double total_bytes(const struct ct_cell *cell)
{
	return (double)cell->count * (double)cell->bytes;
}

/* Only the largest batches count: a small one can end in the cache. */
static double peak_gb_s(struct ct_grid cells)
{
	double largest_bytes = 0, peak = 0;

	for (size_t i = 0; i < cells.count; i++)
		largest_bytes = fmax(largest_bytes, total_bytes(&cells.cells[i]));
	for (size_t i = 0; i < cells.count; i++)
		if (total_bytes(&cells.cells[i]) >= largest_bytes / 2)
			peak = fmax(peak, ct_cell_gb_s(&cells.cells[i]));
	return peak;
}

/* Describes the engine on which single d2d copies with this flag were seen to run. */
static void describe_engine(struct ct_grid grid, int flag, struct ct_entry *entry)
{
	struct ct_grid curve = ct_grid_curve(grid, COPYTUNE_ROUTE_D2D, 1, flag);

	for (size_t i = 0; i < curve.count; i++) {
		if (curve.cells[i].engine) {
			entry->engines[curve.cells[i].engine] = (struct ct_engine_figures){
				curve.cells[0].metrics[CT_LATENCY].median_us, peak_gb_s(curve)
			};
			return;
		}
	}
}

static void take_strided(const struct ct_recording *recording, int route, struct ct_entry *entry)
{
	ct_for_each_strided_form(form) {
		ct_for_each_in(strategy, ~recording->dropped) {
			struct ct_times *times = &entry->times[form][route][strategy];

			*times = ct_strided_times(recording, form)[route][strategy];
			if (times->knot_count)
				entry->timed |= 1U << strategy;
		}
	}
}

static void fit_figures(struct ct_grid grid, const struct ct_recording *recording,
			const struct ct_entry *stored, struct ct_entry *entry)
{
	*entry = (struct ct_entry){ .origin = recording->origin,
				    .dropped = recording->dropped,
				    .kernel_load_us = recording->kernel_load_us,
				    .link_blocks = recording->link_blocks,
				    .unaligned_from_bytes = recording->unaligned_from_bytes,
				    .threshold = COPYTUNE_DEFAULT_THRESHOLD };
	ct_for_each_route(route) {
		entry->peak_gb_s[route] = peak_gb_s(ct_grid_route(grid, route));
		entry->staging[route] = recording->staging[route];
		take_strided(recording, route, entry);
	}
	memcpy(entry->host_threads, recording->host_threads, sizeof(entry->host_threads));
	memcpy(entry->plain_gb_s, recording->plain_gb_s, sizeof(entry->plain_gb_s));
	describe_engine(grid, COPYTUNE_STRATEGY_OVERLAP, entry);
	describe_engine(grid, COPYTUNE_STRATEGY_BATCH, entry);
	entry->flag_works =
		entry->dropped & CT_BATCH_CALLS || ct_flag_matters(grid, COPYTUNE_ROUTE_D2D);
	if (entry->dropped & CT_BATCH_CALLS)
		entry->threshold =
			entry->dropped & 1U << COPYTUNE_STRATEGY_OVERLAP ? CT_NEVER : CT_ALWAYS;
	else if (entry->flag_works)
		entry->threshold = ct_fit_threshold(grid, stored);
}

static bool fit_choices(struct ct_grid grid, const struct ct_entry *stored, struct ct_entry *entry)
{
	bool fitted = true;

	ct_for_each_route(route) {
		fitted &= ct_fit_times(grid, route, entry);
		ct_for_each_goal(goal)
			fitted &= ct_fit_ranges(grid, route, goal, stored, entry);
	}
	return fitted;
}

static int fit(const struct ct_recording *recording, const struct ct_entry *stored,
	       bool with_choices, struct ct_entry *entry, struct ct_error *error)
{
	/* The stored entry's choices may use what has now been dropped. */
	const struct ct_entry *prior = recording->dropped ? NULL : stored;
	struct ct_grid grid;
	int status = ct_grid_build(recording, &grid, error);

	*entry = (struct ct_entry){ 0 };
	if (status)
		return status;
	fit_figures(grid, recording, prior, entry);
	if (with_choices && (!fit_choices(grid, prior, entry) ||
			     (stored && !ct_keep_unmeasured(grid, stored, entry)))) {
		ct_entry_free(entry);
		status = ct_fail_memory(error);
	}
	free(grid.cells);
	return status;
}

int ct_fit(const struct ct_recording *recording, const struct ct_entry *stored,
	   struct ct_entry *entry, struct ct_error *error)
{
	return fit(recording, stored, true, entry, error);
}

int ct_fit_figures(const struct ct_recording *recording, const struct ct_entry *stored,
		   struct ct_entry *entry, struct ct_error *error)
{
	return fit(recording, stored, false, entry, error);
}
