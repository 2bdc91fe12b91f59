/* SPDX-License-Identifier: Apache-2.0 */
/* Asking the policy for a strategy, among those that the call allows and that can run now. */
#pragma once

#include "copy/contention/monitor.h"
#include "copy/strategies/strategy.h"

/* What holds for all the plans of one call. */
struct ct_call {
	struct ct_target target;    /* with no route or parameters yet */
	bool has_aliases;           /* see ct_device_has_aliases() */
	struct ct_monitor *monitor; /* of the stream; NULL if the choice does not follow waits */
};

/*
 * The context must be the stream's, current, and outlive the call. The call's constraints are those
 * given, less the strategies that cannot run on this stream.
 */
void ct_call_init(struct ct_call *call, const struct ct_context *context, CUstream stream,
		  const struct ct_constraints *constraints);

/* A question with all that the call knows, and the answer to it. */
struct ct_decision {
	struct copytune_question question;
	struct copytune_answer answer;
	bool depends_on_source; /* a similar copy from another address may get another answer */
};

/* Starts a decision about a batch of this shape, which is from ct_question_about(). */
void ct_decision_init(struct ct_decision *decision, const struct ct_call *call,
		      struct copytune_question shape);

/*
 * Answers it within the set `allowed`. This may load the copy kernel, if that has become worth it.
 */
void ct_choose(struct ct_decision *decision, const struct ct_call *call, unsigned allowed);

/*
 * On some hosts the driver is fast from heap memory, but very slow from a file that has just been
 * mapped. This changes the answer to `staged` if the host and the batch's source are like that.
 */
void ct_choose_for_source(struct ct_decision *decision, const struct ct_call *call,
			  const struct ct_batch *batch);

/* Like ct_choose(), but it never loads the kernel or asks whether the stream is idle. */
void ct_choose_ready(struct ct_decision *decision, const struct ct_call *call, unsigned allowed);

/*
 * The policy's own answer, as if every strategy were ready. It changes nothing. With `view` NULL,
 * libcopytune answers.
 */
struct copytune_answer ct_ask(const struct ct_view *view, const struct copytune_question *question);

/* The same for copytune_host_threads(). */
unsigned ct_ask_threads(const struct ct_view *view, CUdevice device, int task, size_t bytes);

/* Looks for a strategy that would be chosen instead if one of the estimated waits had ended. */
bool ct_choose_avoided(const struct ct_decision *decision, const struct ct_call *call,
		       struct copytune_answer *avoided);

/* Whether the choice needs SMs, and would be a copy engine if another process shared the GPU. */
bool ct_choice_depends_on_time_slices(const struct ct_decision *decision,
				      const struct ct_call *call);
