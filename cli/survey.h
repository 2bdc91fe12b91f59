/* SPDX-License-Identifier: Apache-2.0 */
/* The policy's entries matched with the GPUs that are present, for `show` and `check`. */
#pragma once

#include "cli/in_force.h"
#include "policy/store/config.h"
#include "policy/store/health.h"
#include "policy/store/rollback.h"

/* A GPU that is present, or an entry of no present GPU. No two share a UUID and a CUDA version. */
struct ct_subject {
	struct ct_gpu gpu;
	int ordinal;                  /* or -1 for an entry alone */
	struct ct_view view;          /* as clients get it */
	const struct ct_entry *entry; /* that applies, even with `enabled: false`; or NULL */
	const struct ct_entry *own;   /* the same if it is this GPU's and not retired; else NULL */
	bool is_held;                 /* since a rollback, and so never stale */
	bool is_judged, is_stale;     /* stale means that `probe --if-stale` would measure it */
	struct ct_error why_stale;
	struct ct_health health; /* its faults count only if it is judged */
	/* Why a present GPU has no entry, or an entry serves no present GPU; else "". */
	struct ct_error mismatch;
};

struct ct_survey {
	struct ct_config config;
	struct ct_in_force in_force;

	struct ct_hold hold;
	struct ct_view host;
	struct ct_subject *subjects; /* the present GPUs come first */
	size_t count, present_count;
	int gpu_status;
	struct ct_error why_no_gpu; /* or "" */
	bool config_is_pending;     /* the configuration sets what the policy does not carry */
	int64_t now_s;
};

/* Works out the rest of a zeroed survey from its `config` and `in_force`. */
int ct_survey_take(struct ct_survey *survey, struct ct_error *error);

/* Prints a line for each GPU that is present or judged, and then what is wrong with any. */
void ct_survey_print(const struct ct_survey *survey);

void ct_survey_free(struct ct_survey *survey);
