/* SPDX-License-Identifier: Apache-2.0 */
/* The time that a trace's copies saved, by the samples of the probe. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/run/run.h"
#include "probe/fit/comparison.h"

/* A GPU that was only checked has no samples, but the like one that it was checked against has. */
static int read_samples(const struct ct_gpu *gpu, struct ct_samples *samples,
			struct ct_error *error)
{
	struct ct_in_force in_force;
	int status = ct_in_force_load(NULL, &in_force, error);

	for (size_t i = 0; i < in_force.policy.entry_count && !samples->count; i++) {
		const struct ct_gpu *stored = &in_force.policy.entries[i].origin.gpu;
		struct ct_path path;

		ct_kept_samples_path(in_force.path.text, stored, &path);
		if (stored->cuda == gpu->cuda &&
		    strncmp(stored->name, gpu->name, sizeof(gpu->name)) == 0)
			ct_samples_read(path.text, samples, error);
	}
	ct_policy_free(&in_force.policy);
	if (status || samples->count)
		return status;
	return ct_fail(
		error, EX_NOINPUT,
		"the policy's samples are not beside it; 'copytune probe --full' keeps them");
}

/* What one call saved. Between two of the comparison's sizes, times run in a straight line. */
static double saved_us(const struct ct_comparison *comparison, const struct ct_trace_row *row)
{
	const struct ct_point *high = comparison->points, *low = high;
	double bytes = (double)row->bytes / (double)row->copies, share = 0;

	while ((double)high->bytes < bytes && high + 1 < comparison->points + comparison->count)
		low = high++;
	if (high != low)
		share = (bytes - (double)low->bytes) / (double)(high->bytes - low->bytes);
	return (1 - share) * (low->time_us[row->asked] - low->time_us[row->strategy]) +
	       share * (high->time_us[row->asked] - high->time_us[row->strategy]);
}

static bool estimate_row(struct ct_grid grid, struct ct_trace_row *row)
{
	struct ct_comparison comparison;
	bool compared;

	row->saved_ns = 0;
	if (row->strategy == row->asked || row->copies < row->calls)
		return true;
	compared = ct_compare(grid, row->route, COPYTUNE_GOAL_LATENCY, row->copies / row->calls,
			      &comparison);
	row->saved_ns = compared && comparison.count
				? 1e3 * (double)row->calls * saved_us(&comparison, row)
				: NAN;
	free(comparison.points);
	return compared;
}

int ct_run_estimate(struct ct_trace *trace, const struct ct_gpu *gpu, struct ct_error *error)
{
	struct ct_samples samples = { 0 };
	struct ct_grid grid = { 0 };
	int status = read_samples(gpu, &samples, error);

	if (status == 0)
		status = ct_grid_build(samples.recordings, &grid, error);
	for (size_t i = 0; i < trace->count && !status; i++)
		if (!ct_is_host_route(trace->rows[i].route) && !estimate_row(grid, &trace->rows[i]))
			status = ct_fail_memory(error);
	free(grid.cells);
	ct_samples_free(&samples);
	return status;
}
