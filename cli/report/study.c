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

static double latency_us(struct ct_grid grid, int route, struct ct_shape shape, int strategy)
{
	return ct_curve_at(ct_grid_curve(grid, route, shape.count, strategy), CT_LATENCY,
			   shape.mean_bytes)
		.time_us;
}

/* NAN unless both the policy's choice and the fixed rule's were measured. */
static double gain_at(const struct ct_study *study, int route, struct ct_shape shape,
		      unsigned restrictions)
{
	const struct ct_view view = { study->entry.threshold, COPYTUNE_SOURCE_MEASURED,
				      &study->entry, COPYTUNE_GOAL_LATENCY };
	struct ct_choice choice;

	/* As libcopytune-cuda chooses for a caller that must not block. */
	if (ct_route_is_pageable(route))
		restrictions |= COPYTUNE_NO_LOOP;
	choice = ct_view_choose(&view, route, view.goal, shape, restrictions);
	return latency_us(study->grid, route, shape, ct_fixed_rule(shape.largest_bytes)) /
	       latency_us(study->grid, route, shape, choice.strategy);
}

static struct ct_gain sum_up_gain(const struct ct_study *study, unsigned restrictions)
{
	struct ct_gain gain = { NAN, NAN, 0 };
	double sum_of_logs = 0;

	ct_for_each_route(route) {
		for (size_t count = 0; (count = ct_grid_next_count(study->grid, route, count));) {
			size_t bytes = 0;

			while ((bytes = ct_grid_next_size(study->grid, route, count, bytes))) {
				double ratio = gain_at(study, route, ct_shape_even(count, bytes),
						       restrictions);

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
	int status = ct_grid_build(study->recording, &study->grid, error);

	if (status == 0)
		status = ct_fit(study->recording, NULL, &study->entry, error);
	if (status)
		return status;
	study->flag_gain = sum_up_gain(study, COPYTUNE_FLAGS_ONLY);
	study->best_gain = sum_up_gain(study, 0);
	return 0;
}

void ct_study_free(struct ct_study *study)
{
	free(study->grid.cells);
	ct_entry_free(&study->entry);
}
