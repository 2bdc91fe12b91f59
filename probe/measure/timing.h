/* SPDX-License-Identifier: Apache-2.0 */
/* Timing the strategies against each other on one batch. */
#pragma once

#include "probe/measure/trial.h"
#include "probe/samples/samples.h"

struct ct_visit {
	/* For each metric, a bit for each strategy to time. Each must be timed for latency too. */
	unsigned strategies[CT_METRIC_END];
	int rounds;      /* at most */
	double slice_us; /* a strategy that has run this long under a metric sits out its other
			    rounds */
};

/*
 * Runs the strategies in rounds, each in a new order, and gives the medians of the runs that were
 * not disturbed. What was not timed is NAN.
 */
void ct_visit_run(struct ct_rig *rig, const struct ct_trial *trial, const struct ct_visit *visit,
		  double time_us[CT_STRATEGY_END][CT_METRIC_END]);
