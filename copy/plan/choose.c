/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/plan/choose.h"

#include "copy/driver/driver.h"
#include "copy/driver/stream.h"
#include "copy/host/cpu_copy.h"
#include "copy/host/pool.h"
#include "copy/plan/captures.h"
#include "copy/plan/loading.h"
#include "policy/cost.h"

#define USUAL_TIME_SLICE_US 2000

static unsigned strategies_for_stream(CUstream stream, bool is_captured)
{
	if (is_captured)
		return ct_strategies_under_capture();
	if (ct_stream_is_legacy(stream) || (!ct_cuda.batch_13 && !ct_cuda.batch_12))
		return ~CT_BATCH_CALLS;
	return CT_ALL_STRATEGIES;
}

void ct_call_init(struct ct_call *call, const struct ct_context *context, CUstream stream,
		  const struct ct_constraints *constraints)
{
	struct ct_target *target = &call->target;
	int goal = constraints->goal;
	bool follows_waits;

	if (!goal && copytune_default_goal() == COPYTUNE_GOAL_BUSY)
		goal = COPYTUNE_GOAL_BUSY;
	*target = (struct ct_target){ .context = context,
				      .stream = stream,
				      .is_captured = ct_stream_is_captured(stream),
				      .constraints = *constraints };
	target->constraints.goal = goal;
	target->constraints.strategies &= strategies_for_stream(stream, target->is_captured);
	call->has_aliases = ct_device_has_aliases(context->device);

	/* A graph runs later, so what the GPU is doing now says nothing about it. */
	follows_waits = constraints->may_sample && !target->is_captured &&
			(!goal || goal == COPYTUNE_GOAL_BUSY);
	call->monitor = follows_waits ? ct_monitor_find(target) : NULL;
}

void ct_decision_init(struct ct_decision *decision, const struct ct_call *call,
		      struct copytune_question shape)
{
	const struct ct_constraints *constraints = &call->target.constraints;
	struct copytune_question *question = &decision->question;

	decision->depends_on_source = false;
	*question = shape;
	question->device = call->target.context->device;
	question->goal = constraints->goal;
	/* In a run the helper threads are awake, as they were when throughput was measured. */
	if (constraints->is_in_run && !question->goal && ct_route_is_pageable(shape.route))
		question->goal = COPYTUNE_GOAL_THROUGHPUT;
	question->strategies = constraints->strategies;
	question->may_block = constraints->may_block;
	/* The batch call faults on registered memory that has another address on the device. */
	if (call->has_aliases && shape.route == COPYTUNE_ROUTE_UNKNOWN)
		question->strategies &= ~CT_BATCH_CALLS;
	/* The batch call reads a pageable source in stream order, whatever its attributes say. */
	if (constraints->reads_now && (CT_ON(PAGEABLE_H2D) | CT_ON(UNKNOWN)) & 1U << shape.route)
		question->strategies &= ~CT_BATCH_CALLS;
	if (call->monitor)
		ct_monitor_fill_question(call->monitor, question);
}

struct copytune_answer ct_ask(const struct ct_view *view, const struct copytune_question *question)
{
	struct copytune_answer answer = { .size = sizeof(answer) };

	if (view)
		ct_view_ask(view, question, &answer);
	else
		copytune_ask(question, &answer);
	return answer;
}

unsigned ct_ask_threads(const struct ct_view *view, CUdevice device, int task, size_t bytes)
{
	return view ? ct_view_host_threads(view, task, bytes)
		    : copytune_host_threads(device, task, bytes);
}

static struct copytune_answer ask(const struct ct_call *call,
				  const struct copytune_question *question)
{
	return ct_ask(call->target.constraints.view, question);
}

static CUresult prepare(const struct ct_call *call, int strategy, bool may_wait)
{
	return ct_strategy_prepare(strategy, call->target.context, may_wait);
}

/* The policy's best answer among the strategies that are ready. The loop always is. */
static struct copytune_answer ask_for_ready(const struct ct_call *call,
					    struct copytune_question question, bool may_load)
{
	struct copytune_answer wanted = ask(call, &question), ready = wanted;
	CUresult result = prepare(call, wanted.strategy, false);

	if (result == CUDA_SUCCESS)
		return wanted;
	do {
		question.strategies &= ~(1U << ready.strategy);
		ready = ask(call, &question);
	} while (prepare(call, ready.strategy, false));
	if (result == CUDA_ERROR_NOT_READY && may_load &&
	    ct_loading_is_worthwhile(call->target.context, &question, &wanted, &ready) &&
	    prepare(call, wanted.strategy, true) == CUDA_SUCCESS)
		return wanted;
	ready.reason = result == CUDA_ERROR_NOT_READY
			       ? "the policy's first choice is not loaded yet"
			       : "the policy's first choice cannot run in this context";
	return ready;
}

/* Loading waits for running kernels, and under the busy goal some are expected. */
static bool may_load(const struct ct_call *call)
{
	return call->target.constraints.may_load &&
	       call->target.constraints.goal != COPYTUNE_GOAL_BUSY;
}

/*
 * On an idle stream there is nothing to wait for, so any caller may get a strategy that blocks.
 * False if that is no option, or if the policy wants such a strategy and the stream is not idle.
 */
static bool choose_as_if_blocking(const struct ct_call *call, struct copytune_question question,
				  struct copytune_answer *answer)
{
	unsigned blocking =
		ct_strategies_on(question.route, true) & ~ct_strategies_on(question.route, false);

	if (!(question.strategies & blocking) || !(question.strategies & CT_BATCH_CALLS) ||
	    question.may_block)
		return false;
	question.may_block = true;
	*answer = ask(call, &question);
	if (prepare(call, answer->strategy, false))
		return false;
	return !(blocking & 1U << answer->strategy) ||
	       ct_stream_is_idle(call->target.context, call->target.stream);
}

/*
 * Without the kernel each such call waits for the stream, or fails under capture. So it loads now.
 */
static struct copytune_answer choose_for_device_indices(const struct ct_call *call,
							const struct copytune_question *question)
{
	struct copytune_answer answer = ask(call, question);

	if (prepare(call, answer.strategy,
		    call->target.is_captured ? call->target.constraints.may_load : may_load(call)))
		answer.strategy = COPYTUNE_STRATEGY_LOOP;
	return answer;
}

static void keep_captured_strategy(const struct ct_call *call,
				   const struct copytune_question *question,
				   struct copytune_answer *answer)
{
	int first = ct_captures_first_strategy(call->target.context, question, answer);

	if (first == (int)answer->strategy)
		return;
	answer->strategy = first;
	answer->reason = "a similar batch was captured with it, so the graph can be updated";
}

void ct_choose(struct ct_decision *decision, const struct ct_call *call, unsigned allowed)
{
	struct copytune_question question = decision->question;

	question.strategies &= allowed;
	if (question.form == COPYTUNE_FORM_DEVICE_INDEXED) {
		decision->answer = choose_for_device_indices(call, &question);
	} else if (!choose_as_if_blocking(call, question, &decision->answer)) {
		decision->answer =
			ask_for_ready(call, question, may_load(call) && question.count > 1);
		if (call->target.is_captured)
			keep_captured_strategy(call, &question, &decision->answer);
	}
}

/*
 * Three quarters of the way through. The pages at the ends may have been mapped for the data beside
 * the source. Checking a page maps it, and staging checks an earlier one.
 */
static const char *sample_of_source(const struct ct_batch *batch)
{
	const struct ct_rows *rows = batch->rows;
	size_t entry = ct_batch_entries(batch) / 2;

	return (const char *)batch->srcs[entry] +
	       (rows ? rows->count * 3 / 4 * rows->src.stride_bytes : batch->sizes[entry] / 4 * 3);
}

void ct_choose_for_source(struct ct_decision *decision, const struct ct_call *call,
			  const struct ct_batch *batch)
{
	const struct copytune_question *question = &decision->question;
	struct copytune_answer *answer = &decision->answer;
	unsigned threads;

	if (question->route != COPYTUNE_ROUTE_PAGEABLE_H2D ||
	    answer->strategy == COPYTUNE_STRATEGY_STAGED ||
	    !(question->strategies & 1U << COPYTUNE_STRATEGY_STAGED) ||
	    !ct_strategy_takes(COPYTUNE_STRATEGY_STAGED, batch))
		return;
	threads = ct_ask_threads(call->target.constraints.view, question->device,
				 COPYTUNE_HOST_MAPPED, batch->total_bytes);
	decision->depends_on_source = threads > 0;
	if (!threads || !ct_page_was_unmapped(sample_of_source(batch)) ||
	    prepare(call, COPYTUNE_STRATEGY_STAGED, false))
		return;
	answer->strategy = COPYTUNE_STRATEGY_STAGED;
	answer->reason = "the source has just been mapped, and the entry's 'mapped' row";
	/* The probe found one thread no slower than the driver, so a busy host stages too. */
	answer->threads = CT_MIN(threads, ct_pool_budget().threads);
}

void ct_choose_ready(struct ct_decision *decision, const struct ct_call *call, unsigned allowed)
{
	struct copytune_question question = decision->question;

	question.strategies &= allowed;
	decision->answer = ask_for_ready(call, question, false);
}

bool ct_choose_avoided(const struct ct_decision *decision, const struct ct_call *call,
		       struct copytune_answer *avoided)
{
	static _Thread_local unsigned turn;

	/* If several queues have a wait, they take turns to be looked at. */
	for (int tries = 0; tries < COPYTUNE_QUEUES; tries++) {
		struct copytune_question question = decision->question;
		enum copytune_queue queue = turn++ % COPYTUNE_QUEUES;

		if (queue == decision->answer.queue ||
		    (question.knows_waits && question.wait_us[queue] == 0))
			continue;
		question.knows_waits = true;
		question.wait_us[queue] = 0;
		*avoided = ask_for_ready(call, question, false);
		if (avoided->queue == queue)
			return true;
	}
	return false;
}

bool ct_choice_depends_on_time_slices(const struct ct_decision *decision,
				      const struct ct_call *call)
{
	struct copytune_question question = decision->question;

	if (decision->answer.queue == COPYTUNE_QUEUE_CE)
		return false;
	question.knows_waits = true;
	question.wait_us[COPYTUNE_QUEUE_SM] += USUAL_TIME_SLICE_US;
	question.wait_us[COPYTUNE_QUEUE_KERNEL] += USUAL_TIME_SLICE_US;
	return ask_for_ready(call, question, false).queue == COPYTUNE_QUEUE_CE;
}
