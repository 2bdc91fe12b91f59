/* SPDX-License-Identifier: Apache-2.0 */
/* Timing a policy's picks on random shapes. */
#pragma once

#include "probe/measure/session.h"
#include "probe/verify/verdict.h"

#define CT_VERIFY_CASES 400

struct ct_verification {
	struct ct_view view;
	int goal;

	struct ct_case cases[CT_VERIFY_CASES]; /* by falling loss */
	size_t count; /* as many as the time budget allowed; at least 1 on success */
	struct ct_verdict verdict;

	/* Some of the shapes again, beside the load, with the picks that a wait leads to. */
	struct {
		size_t count, picks[CT_STRATEGY_END];
		double log_gain; /* over the fixed rule, summed */
	} beside;

	struct ct_host_check host[CT_HOST_TASK_END];
};

/* Fills in the rest from `view` and `goal`. The session is open, and has a budget too. */
int ct_verify(struct ct_session *session, uint64_t seed, uint64_t longest_us,
	      struct ct_verification *verification, struct ct_error *error);
