/* SPDX-License-Identifier: Apache-2.0 */
/* The enumerations of a policy, and their names. In each, 0 means "none". */
#pragma once

#include "policy/strategies.h"

enum ct_engine {
	CT_ENGINE_UNKNOWN,
	CT_ENGINE_CE,
	CT_ENGINE_SM,
};

/* One past the last value: the length of an array indexed by the enumeration. */
#define CT_GOAL_END (COPYTUNE_GOAL_BUSY + 1)
#define CT_ENGINE_END (CT_ENGINE_SM + 1)
#define CT_HOST_TASK_END (COPYTUNE_HOST_MAPPED + 1)

#define ct_for_each_goal(g) for (int g = 1; g < CT_GOAL_END; g++)

extern const struct ct_words ct_goals, ct_engines, ct_host_tasks, ct_sources;
