/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/execute.h"

#include "copy/contention/canary.h"

/* Depending on their pitch and alignment, rows can take this many times as long as the probe's. */
#define STRIDED_SPREAD 4

/* The longest that the copy may take if it waits for nothing. */
static float expected_us(const struct ct_decision *decision)
{
	float time_us = decision->answer.time_us;

	return ct_form_is_strided(decision->question.form)
		       ? CT_MAX(time_us, STRIDED_SPREAD * (time_us - CT_CANARY_US))
		       : time_us;
}

/* The target of the copy that a sample is about. */
static struct ct_target sampled_target(const struct ct_plan *plan)
{
	struct ct_target target = plan->target;

	target.route = plan->decision.question.route;
	return target;
}

/* A canary tries a queue that a wait has ruled out, to find out whether that wait has ended. */
static void send_canary(const struct ct_plan *plan, const struct ct_call *call)
{
	const struct ct_decision *decision = &plan->decision;
	const struct copytune_question *question = &decision->question;
	size_t bytes = plan->batch->rows ? question->total_bytes : question->largest_bytes;
	struct ct_target target = sampled_target(plan);
	struct ct_monitor *monitor = call->monitor;
	struct copytune_answer avoided;

	if (ct_monitor_is_time_sliced(monitor)) {
		ct_monitor_test_time_slicing(monitor, &target);
		return;
	}
	if (ct_choice_depends_on_time_slices(decision, call) &&
	    ct_monitor_test_time_slicing(monitor, &target))
		return;
	if (ct_choose_avoided(decision, call, &avoided)) {
		bool shares_sms = decision->answer.queue != COPYTUNE_QUEUE_CE &&
				  avoided.queue != COPYTUNE_QUEUE_CE;

		ct_monitor_send_canary(monitor, &target, &avoided, bytes,
				       shares_sms ? expected_us(decision) : 0);
	} else if (plan->target.staging) {
		/* Chunks are not timed, so only a canary shows that their own queue has a wait. */
		ct_monitor_send_canary(monitor, &target, &decision->answer, bytes, 0);
	}
}

bool ct_sample_begin(const struct ct_plan *plan, const struct ct_call *call)
{
	if (plan->sampling == CT_NO_SAMPLE ||
	    !ct_monitor_begin(call->monitor, &plan->target,
			      plan->sampling == CT_TIME_COPY &&
				      plan->decision.answer.queue != COPYTUNE_QUEUE_CE))
		return false;
	if (plan->sampling == CT_TIME_COPY)
		return true;
	send_canary(plan, call);
	ct_monitor_end(call->monitor);
	return false;
}

void ct_sample_end(const struct ct_plan *plan, const struct ct_call *call, bool is_timed,
		   CUresult result)
{
	const struct ct_decision *decision = &plan->decision;

	if (is_timed && result == CUDA_SUCCESS) {
		ct_monitor_time_copy(call->monitor, &plan->target, decision->answer.queue,
				     expected_us(decision));
		send_canary(plan, call);
	}
	if (is_timed)
		ct_monitor_end(call->monitor);
	if (call->monitor && decision->answer.weighs_waits)
		ct_monitor_note_transfer(call->monitor, decision->question.route,
					 decision->answer.time_us);
}

CUresult ct_execute(const struct ct_plan *plan, const struct ct_call *call)
{
	bool is_timed = ct_sample_begin(plan, call);
	CUresult result = ct_strategy_run(plan->strategy, plan->batch, &plan->target);

	ct_sample_end(plan, call, is_timed, result);
	return result;
}
