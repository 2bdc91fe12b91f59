/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of `copytune run`. */
#pragma once

#include <sys/stat.h>

#include "cli/in_force.h"
#include "copy/stats/shared.h"
#include "copy/stats/trace.h"

/* Puts the preloaded library into this process's environment. */
int ct_run_preload(struct ct_error *error);

/* Finds or measures a policy for the program. False if there is no GPU. */
bool ct_run_provide_policy(bool is_quiet);

typedef void ct_run_report(const struct ct_shared *run);

/* Starts a process that calls `report` when this one ends, unless the run is over by then. */
int ct_run_start_reporter(ct_run_report *report, struct ct_shared **run, struct ct_error *error);

struct ct_trace_output {
	struct ct_path path;
	struct stat at_start; /* of that file, or zeros */
	char launcher_note[HOST_NAME_MAX + 32];
};

/* Expands the name that --trace was given, and fails if that file cannot be written. */
int ct_trace_output_begin(struct ct_trace_output *output, const char *name, struct ct_error *error);

/* Adds the trace to what other ranks of this job have written, or else replaces the file. */
int ct_trace_output_write(const struct ct_trace_output *output, const struct ct_trace *trace,
			  struct ct_error *error);
