/* SPDX-License-Identifier: Apache-2.0 */
/* What a recording or an entry adds up to. */
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "cli/entry.h"
#include "cli/report/report.h"
#include "policy/store/rates.h"
#include "probe/fit/fit.h"

#define LARGE_COPY_BYTES (64 * CT_MIB)

bool ct_grid_has_metric(struct ct_grid grid, int metric)
{
	for (size_t i = 0; i < grid.count; i++)
		if (!isnan(grid.cells[i].metrics[metric].median_us))
			return true;
	return false;
}

bool ct_study_has_crossover(const struct ct_study *study)
{
	if (study->file->is_policy)
		return study->entry.peak_gb_s[COPYTUNE_ROUTE_D2D] > 0;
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

double ct_study_driver_gb_s(const struct ct_study *study, int route)
{
	struct ct_grid curve = ct_grid_curve(study->grid, route, 1, COPYTUNE_STRATEGY_LOOP);
	double gb_s[CT_RATE_END];

	if (curve.count)
		return ct_cell_gb_s(&curve.cells[curve.count - 1]);
	if (!ct_rates_parse(study->entry.plain_gb_s, gb_s))
		return NAN; /* some are typical values, which were not measured here */
	return gb_s[route == COPYTUNE_ROUTE_PAGEABLE_H2D ? CT_RATE_UPLOAD : CT_RATE_DOWNLOAD];
}

double ct_study_staging_gain(const struct ct_study *study, int route)
{
	const struct ct_view view = ct_view_of_entry(&study->entry);
	const struct ct_line line = { &view, route, view.goal, 1, CT_ALL_STRATEGIES };

	if (ct_line_range(&line, LARGE_COPY_BYTES).strategy != COPYTUNE_STRATEGY_STAGED)
		return NAN;
	return ct_known(study->entry.peak_gb_s[route]) / ct_study_driver_gb_s(study, route);
}

size_t ct_study_pins_from_bytes(const struct ct_study *study)
{
	const struct ct_steps *steps = &study->entry.host_threads[COPYTUNE_HOST_PIN];
	size_t from_bytes = 0;

	for (unsigned i = steps->step_count; i > 0 && steps->steps[i - 1].threads; i--)
		from_bytes = CT_MAX(steps->steps[i - 1].from_bytes, 1);
	return from_bytes;
}

static int complete(struct ct_study *study, const struct ct_recording *recording,
		    struct ct_error *error)
{
	int status = ct_grid_build(recording, &study->grid, error);

	if (status == 0)
		status = ct_fit(recording, NULL, &study->entry, error);
	if (status == 0 && study->grid.count == 0)
		status = ct_fail(error, EX_DATAERR, "every strategy in it was dropped");
	if (status) {
		ct_error_prefix(error, "%s: ", study->file->path);
		return status;
	}
	study->flag_gain = sum_up_gain(study, CT_BATCH_CALLS);
	study->best_gain = sum_up_gain(study, CT_ALL_STRATEGIES);
	return 0;
}

/* NULL when out of memory. */
static struct ct_study *add_study(struct ct_report *report, const struct ct_fleet_file *file)
{
	struct ct_study *studies = ct_array_grow(report->studies, report->count, sizeof(*studies));

	if (!studies)
		return NULL;
	report->studies = studies;
	studies[report->count] = (struct ct_study){ .number = report->count + 1, .file = file };
	return &studies[report->count++];
}

int ct_report_add(struct ct_report *report, const struct ct_fleet_file *file,
		  struct ct_error *error)
{
	struct ct_samples samples = { 0 };
	struct ct_policy policy = { 0 };
	struct ct_study *study;
	int status = file->is_policy ? ct_policy_read(file->path, &policy, error)
				     : ct_samples_read(file->path, &samples, error);

	for (size_t i = 0; status == 0 && i < samples.count; i++) {
		study = add_study(report, file);
		status = study ? complete(study, &samples.recordings[i], error)
			       : ct_fail_memory(error);
	}
	for (size_t i = 0; status == 0 && i < policy.entry_count; i++) {
		if (policy.entries[i].retired_s || policy.entries[i].missing_s)
			continue;
		study = add_study(report, file);
		if (study) {
			study->entry = policy.entries[i];
			policy.entries[i] = (struct ct_entry){ 0 }; /* the study frees it now */
		} else {
			status = ct_fail_memory(error);
		}
	}
	report->is_restricted |= policy.configured.is_disabled || policy.configured.barred;
	ct_samples_free(&samples);
	ct_policy_free(&policy);
	return status;
}

void ct_report_free(struct ct_report *report)
{
	for (size_t i = 0; i < report->count; i++) {
		free(report->studies[i].grid.cells);
		ct_entry_free(&report->studies[i].entry);
	}
	free(report->studies);
}
