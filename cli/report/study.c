/* SPDX-License-Identifier: Apache-2.0 */
/* What a recording adds up to. Pure. */
#include <math.h>
#include <stdlib.h>

#include "cli/report/report.h"
#include "probe/fit/fit.h"

bool ct_grid_has_metric(struct ct_grid grid, int metric)
{
	for (size_t i = 0; i < grid.count; i++)
		if (!isnan(grid.cells[i].metrics[metric].median_us))
			return true;
	return false;
}

bool ct_study_has_crossover(const struct ct_study *study)
{
	return ct_grid_curve(study->grid, COPYTUNE_ROUTE_D2D, 1, COPYTUNE_STRATEGY_BATCH).count &&
	       ct_grid_curve(study->grid, COPYTUNE_ROUTE_D2D, 1, COPYTUNE_STRATEGY_OVERLAP).count;
}

double ct_study_gain(const struct ct_study *study, const struct ct_line *line, size_t bytes)
{
	int strategies[] = { ct_fixed_rule(bytes), ct_line_range(line, bytes).strategy };
	double time_us[CT_LENGTH(strategies)];

	for (size_t i = 0; i < CT_LENGTH(strategies); i++)
		time_us[i] = ct_curve_at(
			ct_grid_curve(study->grid, line->route, line->count, strategies[i]),
			ct_goal_metric(line->goal), bytes);
	return time_us[0] / time_us[1];
}

static struct ct_gain sum_up_gain(const struct ct_study *study, unsigned usable)
{
	const struct ct_view view = ct_view_of_entry(&study->entry);
	struct ct_gain gain = { NAN, NAN, 0 };
	double sum_of_logs = 0;

	ct_for_each_route(route) {
		struct ct_line line = { &view, route, view.goal, 0, usable };

		while ((line.count = ct_grid_next_count(study->grid, route, line.count))) {
			size_t bytes = 0;

			while ((bytes = ct_grid_next_size(study->grid, route, line.count, bytes))) {
				double ratio = ct_study_gain(study, &line, bytes);

				if (isnan(ratio))
					continue;
				sum_of_logs += log(ratio);
				gain.most = fmax(gain.most, ratio);
				gain.shapes++;
			}
		}
	}
	if (gain.shapes)
		gain.mean = exp(sum_of_logs / (double)gain.shapes);
	return gain;
}

int ct_study_complete(struct ct_study *study, struct ct_error *error)
{
	int status = ct_grid_build(&study->recording, &study->grid, error);

	if (status == 0)
		status = ct_fit(&study->recording, NULL, &study->entry, error);
	if (status == 0 && study->grid.count == 0)
		status = ct_fail(error, EX_DATAERR, "every strategy in it was dropped");
	if (status)
		return status;
	study->flag_gain = sum_up_gain(study, CT_BATCH_CALLS);
	study->best_gain = sum_up_gain(study, CT_ALL_STRATEGIES);
	return 0;
}

void ct_study_free(struct ct_study *study)
{
	free(study->grid.cells);
	ct_entry_free(&study->entry);
}
