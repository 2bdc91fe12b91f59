/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of `copytune show`. */
#pragma once

#include "cli/survey.h"

/* `goal` 0 is the policy's. `all` prints the ranges of every entry, under every goal. */
void ct_show_text(const struct ct_survey *survey, int goal, bool all);
void ct_show_json(const struct ct_survey *survey);
void ct_show_prometheus(const struct ct_survey *survey);
