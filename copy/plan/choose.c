/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/plan/choose.h"

#include "copy/driver/driver.h"
#include "copy/driver/stream.h"
#include "copy/plan/captures.h"
#include "copy/plan/loading.h"

#define USUAL_TIME_SLICE_US 2000

/* The strategies that the caller's stream leaves. */
static unsigned usable_strategies(const struct ct_request *request, bool is_captured)
{
	unsigned usable = request->strategies;

	if (is_captured)
		return usable & ct_strategies_under_capture();
	if (ct_stream_is_legacy(request->stream) || (!ct_cuda.batch_13 && !ct_cuda.batch_12))
		return usable & ~CT_BATCH_CALLS;
	return usable;
}

static struct copytune_question question_for(const struct ct_call *call,
					     const struct ct_batch *batch, int route)
{
	struct copytune_question question = ct_question_about(batch, route);

	question.device = call->target.context->device;
	question.goal = call->goal;
	question.strategies = call->strategies;
	question.may_block = call->target.may_block;
	/* The batch call faults on registered memory that has another address on the device. */
	if (call->has_aliases && route == COPYTUNE_ROUTE_UNKNOWN)
		question.strategies &= ~CT_BATCH_CALLS;
	/* The batch call reads a pageable source later, whatever it is told. */
	if (call->target.reads_now && (CT_ON(PAGEABLE_H2D) | CT_ON(UNKNOWN)) & 1U << route)
		question.strategies &= ~CT_BATCH_CALLS;
	if (call->monitor)
		ct_monitor_tell(call->monitor, &question);
	return question;
}

/* Returns the result of preparing the pick without a wait. */
static CUresult ask(const struct ct_call *call, const struct copytune_question *question,
		    struct ct_pick *pick)
{
	pick->answer.size = sizeof(pick->answer);
	copytune_ask(question, &pick->answer);
	pick->target = call->target;
	pick->target.route = question->route;
	pick->target.link_blocks = pick->answer.link_blocks;
	pick->target.threads = pick->answer.threads;
	pick->target.chunk_bytes = pick->answer.chunk_bytes;
	return ct_strategy_prepare(pick->answer.strategy, &pick->target, false);
}

/* The policy's first choice among those that can run now. */
static struct ct_pick ask_for_ready(const struct ct_call *call, struct copytune_question question,
				    bool may_load)
{
	struct ct_pick wanted, taken;
	CUresult result = ask(call, &question, &wanted);

	if (result == CUDA_SUCCESS)
		return wanted;
	question.strategies &= ~(1U << wanted.answer.strategy);
	taken = ask_for_ready(call, question, false);
	if (result == CUDA_ERROR_NOT_READY && may_load &&
	    ct_loading_has_paid(call->target.context, &question, &wanted.answer, &taken.answer) &&
	    ct_strategy_prepare(wanted.answer.strategy, &wanted.target, true) == CUDA_SUCCESS)
		return wanted;
	return taken;
}

void ct_call_begin(struct ct_call *call, const struct ct_request *request)
{
	const struct copytune_options *options = &request->options;
	bool is_captured = ct_stream_is_captured(request->stream);
	bool is_busy =
		(options->goal ? options->goal : copytune_default_goal()) == COPYTUNE_GOAL_BUSY;

	call->target = (struct ct_target){ .context = &request->context,
					   .stream = request->stream,
					   .is_captured = is_captured,
					   .may_block = options->flags & COPYTUNE_MAY_BLOCK,
					   .reads_now = options->flags & COPYTUNE_READ_NOW,
					   .constraints = request->constraints,
					   .delegate = &call->delegate };
	call->request = request;
	call->is_delegated = false;
	call->unmerged = NULL;
	call->has_aliases = ct_device_has_aliases(request->context.device);
	call->goal = is_busy ? COPYTUNE_GOAL_BUSY : options->goal;
	call->strategies = usable_strategies(request, is_captured);
	call->may_load = !is_busy && !(options->flags & COPYTUNE_NO_LOAD);
	/* A graph runs later, beside who knows what. */
	call->monitor = is_captured || request->is_unsampled || (call->goal && !is_busy)
				? NULL
				: ct_monitor_find(&call->target);
}

unsigned ct_choose_for_any_route(const struct ct_call *call, const struct ct_batch *batch,
				 struct ct_pick *pick)
{
	struct copytune_question question;

	if (call->target.is_captured || call->target.reads_now || call->has_aliases || batch->rows)
		return 0;
	/* Measured routes hardly agree on several copies, and a loop has to know its sources. */
	if (batch->count > 1 &&
	    (!(call->strategies & CT_BATCH_CALLS) ||
	     copytune_threshold_source(call->target.context->device) != COPYTUNE_SOURCE_DEFAULT))
		return 0;
	question = question_for(call, batch, COPYTUNE_ROUTE_UNKNOWN);
	return ask(call, &question, pick) == CUDA_SUCCESS ? pick->answer.suited_routes : 0;
}

/* On an idle stream there is nothing to wait for, so any caller may have a strategy that blocks. */
static bool choose_blocking(const struct ct_call *call, struct copytune_question question,
			    struct ct_pick *pick)
{
	unsigned blocking =
		ct_strategies_on(question.route, true) & ~ct_strategies_on(question.route, false);

	if (!(question.strategies & blocking) || !(question.strategies & CT_BATCH_CALLS) ||
	    question.may_block)
		return false;
	question.may_block = true;
	if (ask(call, &question, pick) != CUDA_SUCCESS)
		return false;
	if (!(blocking & 1U << pick->answer.strategy))
		return true;
	return ct_stream_is_idle(call->target.context, call->target.stream);
}

/* Every other way waits for the stream each time, or fails under capture. So it loads at once. */
static struct ct_pick choose_for_device_indices(const struct ct_call *call,
						const struct copytune_question *question)
{
	bool may_load = call->target.is_captured
				? !(call->request->options.flags & COPYTUNE_NO_LOAD)
				: call->may_load;
	struct ct_pick pick;

	if (ask(call, question, &pick) &&
	    ct_strategy_prepare(pick.answer.strategy, &pick.target, may_load))
		pick.answer.strategy = COPYTUNE_STRATEGY_LOOP;
	return pick;
}

struct ct_pick ct_choose(const struct ct_call *call, const struct ct_batch *batch, int route,
			 unsigned allowed)
{
	struct copytune_question question = question_for(call, batch, route);
	struct ct_pick pick;

	question.strategies &= allowed;
	if (question.form == COPYTUNE_FORM_DEVICE_INDEXED)
		return choose_for_device_indices(call, &question);
	if (choose_blocking(call, question, &pick))
		return pick;
	pick = ask_for_ready(call, question, call->may_load && batch->count > 1);
	if (call->target.is_captured) {
		pick.answer.strategy =
			ct_captures_settle(call->target.context, &question, &pick.answer);
		ct_strategy_prepare(pick.answer.strategy, &pick.target, false);
	}
	return pick;
}

struct copytune_answer ct_choose_in_theory(const struct ct_call *call, const struct ct_batch *batch,
					   int route)
{
	struct copytune_question question = question_for(call, batch, route);
	struct copytune_answer answer = { .size = sizeof(answer) };

	copytune_ask(&question, &answer);
	return answer;
}

bool ct_choose_avoided(const struct ct_call *call, const struct ct_batch *batch,
		       const struct ct_pick *taken, struct ct_pick *avoided)
{
	static _Thread_local unsigned turn;

	/* Where several waits are in the way, they take turns. */
	for (int tries = 0; tries < COPYTUNE_QUEUES; tries++) {
		struct copytune_question question = question_for(call, batch, taken->target.route);
		enum copytune_queue queue = turn++ % COPYTUNE_QUEUES;

		if (queue == taken->answer.queue ||
		    (question.knows_waits && question.wait_us[queue] == 0))
			continue;
		question.knows_waits = true;
		question.wait_us[queue] = 0;
		*avoided = ask_for_ready(call, question, false);
		if (avoided->answer.queue == queue)
			return true;
	}
	return false;
}

bool ct_choose_minds_time_slices(const struct ct_call *call, const struct ct_batch *batch,
				 const struct ct_pick *taken)
{
	struct copytune_question question;

	if (taken->answer.queue == COPYTUNE_QUEUE_CE)
		return false;
	question = question_for(call, batch, taken->target.route);
	question.knows_waits = true;
	question.wait_us[COPYTUNE_QUEUE_SM] += USUAL_TIME_SLICE_US;
	question.wait_us[COPYTUNE_QUEUE_KERNEL] += USUAL_TIME_SLICE_US;
	return ask_for_ready(call, question, false).answer.queue == COPYTUNE_QUEUE_CE;
}
