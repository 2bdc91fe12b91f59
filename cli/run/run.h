/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of `copytune run`. */
#pragma once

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

/* Fills in `saved_ns` for CUDA copies. Fails without the samples behind that GPU's entry. */
int ct_run_estimate(struct ct_trace *trace, const struct ct_gpu *gpu, struct ct_error *error);
