/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of `copytune show`. */
#pragma once

#include "cli/survey.h"

/*
 * `gpu` names the only GPU to print in detail, or is NULL. `goal` 0 is the policy's. `all` prints
 * the ranges of every entry, under every goal.
 */
void ct_show_text(const struct ct_survey *survey, const char *gpu, int goal, bool all);
void ct_show_json(const struct ct_survey *survey);
void ct_show_prometheus(const struct ct_survey *survey);
