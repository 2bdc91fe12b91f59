/* SPDX-License-Identifier: Apache-2.0 */
/* Timing settings against each other in rounds, to choose a number of threads or a chunk size. */
#pragma once

#include "policy/steps.h"

#define CT_RACE_ROUNDS 5
#define CT_RACE_SETTINGS 8
#define CT_NEAR_ENOUGH 1.05

struct ct_race {
	double (*time_once)(void *context, struct ct_step step);
	void *context;
	double deadline_us; /* after it only the first two rounds are run; 0 for none */

	size_t count;
	struct ct_setting {
		struct ct_step step;
		double time_us[CT_RACE_ROUNDS], typical_us;
		size_t runs;
	} settings[CT_RACE_SETTINGS];
};

/* Add the settings in the order of preference. */
void ct_race_add(struct ct_race *race, struct ct_step step);

/* Returns the first setting that takes at most `near_ratio` times as long as the fastest. */
const struct ct_setting *ct_race_run(struct ct_race *race, double near_ratio);
