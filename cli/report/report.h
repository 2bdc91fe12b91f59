/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of `copytune report`. Each prints markup to `out`, whose errors the caller checks. */
#pragma once

#include <stdio.h>

#include "cli/choices.h"
#include "cli/fleet/fleet.h"
#include "copy/stats/trace.h"
#include "probe/fit/grid.h"

/* How many times as fast as the fixed rule a policy is, over the shapes that were measured. */
struct ct_gain {
	double mean, most; /* the mean is geometric; both are NAN without shapes */
	size_t shapes;
};

/* One recording and what follows from it, or one entry of a policy, whose grid is empty. */
struct ct_study {
	size_t number; /* from 1 */
	const struct ct_fleet_file *file;
	struct ct_grid grid;
	struct ct_entry entry;
	struct ct_gain flag_gain, best_gain;
};

struct ct_report {
	const struct ct_fleet *fleet; /* the same files, judged */
	struct ct_study *studies;
	size_t count;
	bool is_restricted; /* a policy is switched off, or bars a strategy */
};

/* Adds a study for each GPU in a file. Free the report whether or not this succeeds. */
int ct_report_add(struct ct_report *report, const struct ct_fleet_file *file,
		  struct ct_error *error);
void ct_report_free(struct ct_report *report);

/* The rate of large copies on a pageable route without copytune; NAN if it was not measured. */
double ct_study_driver_gb_s(const struct ct_study *study, int route);

/* How many times as fast staging makes them; NAN if they are not staged, or that is not known. */
double ct_study_staging_gain(const struct ct_study *study, int route);

/* The least size that copytune pins faster than the driver does, or 0. */
size_t ct_study_pins_from_bytes(const struct ct_study *study);

/* How many times as fast as the fixed rule the choice is; NAN unless both were measured. */
double ct_study_gain(const struct ct_study *study, const struct ct_line *line, size_t bytes);

/* Whether both flags were timed on single device-to-device copies, as far as is known. */
bool ct_study_has_crossover(const struct ct_study *study);

/* Whether any cell has this metric. */
bool ct_grid_has_metric(struct ct_grid grid, int metric);

bool ct_file_is_trace(const char *path);

/* Adds a file's rows to `trace`. */
int ct_trace_read(const char *path, struct ct_trace *trace, struct ct_error *error);

void ct_report_trace(FILE *out, const struct ct_trace *trace);
void ct_report_page(FILE *out, const struct ct_report *report);
void ct_report_fleet(FILE *out, const struct ct_fleet *fleet);
void ct_report_conclusion(FILE *out, const struct ct_report *report);
void ct_report_overview(FILE *out, const struct ct_report *report);
void ct_report_comparison(FILE *out, const struct ct_report *report);

/* The page's first plot, as an SVG file. */
void ct_study_picture(FILE *out, const struct ct_study *study);

void ct_study_crossover(FILE *out, const struct ct_study *study);
void ct_study_maps(FILE *out, const struct ct_study *study);
void ct_study_routes(FILE *out, const struct ct_study *study);
void ct_study_host_and_device(FILE *out, const struct ct_study *study);
void ct_study_idle_and_busy(FILE *out, const struct ct_study *study);
void ct_study_strided(FILE *out, const struct ct_study *study);
void ct_study_tables(FILE *out, const struct ct_study *study);
