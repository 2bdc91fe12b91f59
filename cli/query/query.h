/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of `copytune query`. */
#pragma once

#include "cli/choices.h"
#include "cli/in_force.h"
#include "policy/store/config.h"

struct ct_query {
	struct ct_in_force in_force;
	struct ct_gpu gpu; /* without a UUID when the question is about no GPU in particular */
	struct ct_view view;
	struct ct_line line;
	size_t bytes;
	int form;
	bool follows_waits;            /* no goal is named, or it is busy */
	struct copytune_answer answer; /* as copytune_ask() gives it */
};

/* Works out which GPU is meant. `name` is --gpu or NULL, and `cuda` is --cuda or 0. */
int ct_query_find_gpu(const struct ct_policy *policy, const struct ct_config *config,
		      const char *name, int cuda, struct ct_gpu *gpu, struct ct_error *error);

/* Prints the choice and its reasons, or nothing on failure. `samples_path` may be NULL. */
int ct_query_explain(const struct ct_query *query, const char *samples_path,
		     struct ct_error *error);
void ct_query_print_beside(const struct ct_query *query);
