/* SPDX-License-Identifier: Apache-2.0 */
/* A plan: a strategy for a batch, its parameters and the reason. Nothing later overrules it. */
#pragma once

#include "copy/plan/choose.h"
#include "copy/strategies/staged/staged.h"

/* The reason for the plan that follows CT_WOULD_FAULT. */
#define CT_FAULT_REASON "a helper thread would have faulted in the program's memory"

/* What running a plan is to find out about the stream's waits. */
enum ct_sampling {
	CT_NO_SAMPLE,
	CT_TIME_COPY,   /* time the copy itself, and send a canary after it */
	CT_SEND_CANARY, /* the copy cannot be timed alone, so only send a canary before it */
};

struct ct_plan {
	const struct ct_batch *batch;
	int strategy;
	const char *reason; /* a static phrase, for people */
	struct ct_target target;
	struct ct_staging_plan staging; /* if `target.staging` points here */

	bool is_left_to_driver; /* the caller is to make its own call; see `driver_strategy` */
	bool may_change_soon;   /* with the other work on the GPU or the CPUs */

	/* The choice that a sample is about. For a staged batch it is that for a typical chunk. */
	struct ct_decision decision;
	enum ct_sampling sampling;

	/* What the counters show for this plan. NULL while a copy in parts has more to come. */
	const struct ct_batch *counted_batch;
	int counted_strategy;
};

/* Starts a plan with the strategy and the reason in `plan->decision`, and with no sample. */
void ct_plan_init(struct ct_plan *plan, const struct ct_call *call, const struct ct_batch *batch);

/* Completes a plan whose strategy is `staged`. Returns NULL, or why staging would not do now. */
const char *ct_plan_staging(struct ct_plan *plan, const struct ct_call *call);

/*
 * Makes the whole plan from `plan->decision`. If the policy chose staging and that would not do
 * now, the plan has the next best strategy.
 */
void ct_plan_complete(struct ct_plan *plan, const struct ct_call *call,
		      const struct ct_batch *batch);

/* Whether other work on the GPU can change this choice, so that it is worth sampling. */
bool ct_decision_follows_waits(const struct ct_decision *decision, const struct ct_call *call);

/* Plans the same batch as a loop of the driver's copies, which fault on the calling thread. */
void ct_plan_use_loop(struct ct_plan *plan, const char *reason);

/* The strategy that a batch would get on an idle host and GPU, with the kernel loaded. */
int ct_plan_foresee(const struct ct_call *call, const struct ct_batch *batch);

/* Prints a line on standard error: the batch, its route, what copies it, and why. */
void ct_plan_print(const struct ct_plan *plan);
