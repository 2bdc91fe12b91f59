/* The parts of `copytune show`. */
#pragma once

#include "cli/in_force.h"
#include "policy/store/config.h"

/* A GPU that is present, or an entry of no present GPU. No two share a UUID and a CUDA version. */
struct ct_subject {
	struct ct_gpu gpu;
	int ordinal; /* or -1 for an entry alone */
	struct ct_view view;
	bool is_stale;
	struct ct_error why_stale;
	/* Why a present GPU has no entry, or an entry serves no present GPU; else "". */
	struct ct_error mismatch;
};

struct ct_survey {
	struct ct_in_force in_force;
	struct ct_view host;
	struct ct_subject *subjects; /* the present GPUs come first */
	size_t count, present_count;
	struct ct_error why_no_gpu; /* or "" */
	bool config_is_pending;     /* the configuration sets what the policy does not carry */
	int64_t now_s;
};

/* Either path may be NULL. Free the survey whether or not this succeeds. */
int ct_survey_take(const char *policy_path, const char *config_path, struct ct_survey *survey,
		   struct ct_error *error);
void ct_survey_free(struct ct_survey *survey);

/* `goal` 0 is the policy's. `all` prints the ranges of every entry, under every goal. */
void ct_show_text(const struct ct_survey *survey, int goal, bool all);
void ct_show_json(const struct ct_survey *survey);
void ct_show_prometheus(const struct ct_survey *survey);
