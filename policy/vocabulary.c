/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/vocabulary.h"

static const char *const goal_names[CT_GOAL_END] = {
	[COPYTUNE_GOAL_LATENCY] = "latency",
	[COPYTUNE_GOAL_THROUGHPUT] = "throughput",
	[COPYTUNE_GOAL_BUSY] = "busy",
};

static const char *const engine_names[CT_ENGINE_END] = {
	[CT_ENGINE_CE] = "ce",
	[CT_ENGINE_SM] = "sm",
};

static const char *const host_task_names[CT_HOST_TASK_END] = {
	[COPYTUNE_HOST_PIN] = "pin",
	[COPYTUNE_HOST_MEMCPY] = "memcpy",
	[COPYTUNE_HOST_MAPPED] = "mapped",
};

static const char *const source_names[] = {
	[COPYTUNE_SOURCE_DEFAULT] = "default",         [COPYTUNE_SOURCE_MEASURED] = "measured",
	[COPYTUNE_SOURCE_SAME_MODEL] = "same-model",   [COPYTUNE_SOURCE_SET] = "set",
	[COPYTUNE_SOURCE_ENVIRONMENT] = "environment",
};

const struct ct_words ct_goals = CT_WORDS("goal", goal_names);
const struct ct_words ct_engines = CT_WORDS("engine", engine_names);
const struct ct_words ct_host_tasks = CT_WORDS("task", host_task_names);
const struct ct_words ct_sources = CT_WORDS("source", source_names);
