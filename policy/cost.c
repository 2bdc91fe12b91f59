/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/cost.h"

/* On wide rows the kernel and the copy engine both fill the link, and differ only by its drift. */
#define CE_MARGIN 1.1F

/* On narrower rows the copy engine is so slow that staging may gain nothing without the kernel. */
#define WIDE_ROW_BYTES 256

/* Where the flag changes nothing, `overlap` is `batch`. */
static enum copytune_queue queue_of(const struct ct_entry *entry, int route, int strategy)
{
	const struct ct_strategy *row =
		&ct_strategy_table[ct_is_batch_call(strategy) && !entry->flag_works
					   ? COPYTUNE_STRATEGY_BATCH
					   : strategy];

	if (!(row->needs_sms_on & 1U << route))
		return COPYTUNE_QUEUE_CE;
	return row->is_urgent ? COPYTUNE_QUEUE_KERNEL : COPYTUNE_QUEUE_SM;
}

/* A question, made safe to use and worked out. */
struct situation {
	const struct ct_entry *entry;
	int route;
	int form; /* whose times apply */
	unsigned barred;
	struct ct_shape shape;
	size_t rest_bytes;
	float wait_us[COPYTUNE_QUEUES];
	bool has_neighbours; /* that would lose by a copy on the SMs */
	bool shares_link;
	bool is_crowded;         /* by those, or by a wait for the copy engine */
	bool is_single_transfer; /* one plain copy between the device and pinned memory */
};

/* A strategy that the host has barred counts as one that was not timed, and so wins nothing. */
static const struct ct_times *times_of(const struct situation *now, int form, int route,
				       int strategy)
{
	static const struct ct_times none;

	return now->barred & 1U << strategy ? &none : &now->entry->times[form][route][strategy];
}

static bool is_timed(const struct situation *now, int strategy)
{
	return times_of(now, now->form, now->route, strategy)->knot_count > 0;
}

/* The size of all but the largest copy, in the mean. */
static size_t rest_bytes(struct ct_shape shape, size_t total_bytes)
{
	return shape.count > 1 && shape.largest_bytes > shape.mean_bytes &&
			       total_bytes > shape.largest_bytes
		       ? (total_bytes - shape.largest_bytes - 1) / (shape.count - 1) + 1
		       : shape.mean_bytes;
}

static float copies_time_us(const struct situation *now, const struct ct_times *times)
{
	float each_us = ct_times_each_us(times, now->rest_bytes);

	if (now->rest_bytes == now->shape.mean_bytes)
		return (float)now->shape.count * each_us;
	return (float)(now->shape.count - 1) * each_us +
	       ct_times_each_us(times, now->shape.largest_bytes);
}

static void price(const struct situation *now, int strategy, struct copytune_answer *answer)
{
	const struct ct_times *times = times_of(now, now->form, now->route, strategy);
	float copies_us = times->knot_count ? copies_time_us(now, times) : 0;

	answer->strategy = strategy;
	answer->queue = queue_of(now->entry, now->route, strategy);
	answer->time_us = answer->cost_us = times->knot_count ? times->start_us + copies_us : 0;
	if (!times->knot_count)
		return;
	answer->cost_us += now->wait_us[answer->queue];
	/*
	 * Copy engines work both ways at once, whereas kernels all but take turns on the link. And
	 * a kernel holds its SMs for all of a single transfer, which it makes no faster.
	 */
	if ((now->shares_link || now->is_single_transfer) && answer->queue != COPYTUNE_QUEUE_CE)
		answer->cost_us += copies_us;
	else if (now->has_neighbours)
		answer->cost_us += times->loss * copies_us;
}

/*
 * Within a queue the ranges know best, so only a strategy of another can displace their choice.
 * Among the driver's engines, a person's threshold has the last word.
 */
static void weigh(const struct ct_view *view, const struct situation *now, unsigned usable,
		  struct copytune_answer *answer)
{
	unsigned rivals = usable & ~now->entry->dropped;
	enum copytune_queue usual = answer->queue;

	if (ct_view_is_set(view))
		rivals &= ~(CT_BATCH_CALLS | 1U << COPYTUNE_STRATEGY_LOOP) |
			  1U << ct_view_choose(view, now->route, 0, now->shape,
					       usable & CT_BATCH_CALLS)
					  .strategy;
	ct_for_each_in(strategy, rivals) {
		struct copytune_answer rival = *answer;

		price(now, strategy, &rival);
		rival.reason = ct_rule_phrases[CT_RULE_WAITS];
		if (rival.queue != usual && rival.time_us > 0 && rival.cost_us < answer->cost_us)
			*answer = rival;
	}
}

/*
 * A large copy can lift the mean above the sizes at which the driver is dear for the others. What
 * those would get takes the batch, if it costs less for all of it.
 */
static void weigh_rest(const struct situation *now, int goal, unsigned usable,
		       struct copytune_answer *answer)
{
	struct ct_choice choice = ct_entry_rival(
		now->entry, now->route, goal, ct_shape_even(now->shape.count, now->rest_bytes),
		usable & ~now->entry->dropped & ~now->barred & ~CT_BATCH_CALLS);
	struct copytune_answer rival = *answer;

	if (!choice.range)
		return;
	price(now, choice.strategy, &rival);
	rival.reason = ct_rule_phrases[CT_RULE_UNEVEN];
	if (rival.time_us > 0 && rival.cost_us < answer->cost_us)
		*answer = rival;
}

static bool take_waits(struct situation *now, const struct copytune_question *question)
{
	float *wait_us = now->wait_us;

	for (int queue = 0; queue < COPYTUNE_QUEUES; queue++)
		wait_us[queue] = question->wait_us[queue] > 0 ? question->wait_us[queue] : 0;
	/* What an urgent kernel waits for, an ordinary one does too. */
	ct_for_each_in(strategy, question->strategies)
		if (ct_strategy_table[strategy].is_urgent)
			wait_us[COPYTUNE_QUEUE_SM] =
				CT_MAX(wait_us[COPYTUNE_QUEUE_SM], wait_us[COPYTUNE_QUEUE_KERNEL]);
	now->has_neighbours = wait_us[COPYTUNE_QUEUE_SM] > 0;
	now->shares_link = question->shares_link;
	/* What then looks like a wait for the engine is the slower link, which slows all alike. */
	if (now->shares_link)
		wait_us[COPYTUNE_QUEUE_CE] = 0;
	return now->has_neighbours || now->shares_link || wait_us[COPYTUNE_QUEUE_CE] > 0;
}

/*
 * Only on d2d does the flag change the engine, so elsewhere either will do. A strategy that blocks
 * counts, since an idle stream opens it to every caller.
 */
static unsigned suited_routes(const struct ct_view *view, const struct situation *now, int goal,
			      unsigned usable, enum copytune_strategy strategy)
{
	unsigned suited = CT_ON(UNKNOWN),
		 rivals = usable & ~view->barred & ~CT_BATCH_CALLS & ~(1U << strategy);

	goal = goal ? goal : view->goal;
	if (ct_view_choose(view, COPYTUNE_ROUTE_D2D, goal, now->shape, usable).strategy == strategy)
		suited |= CT_ON(D2D);
	for (int route = COPYTUNE_ROUTE_D2D + 1; route < CT_ROUTE_END; route++)
		if (!ct_entry_rival(now->entry, route, goal, now->shape, rivals).range)
			suited |= 1U << route;
	for (int route = 1; route < CT_ROUTE_END && now->is_crowded; route++)
		if (now->wait_us[queue_of(now->entry, route, strategy)] > 0)
			suited &= ~(1U << route);
	return suited;
}

/* What staged rows take over the link by the copy engine. Staging was timed with the kernel. */
static float engine_rows_us(const struct situation *now)
{
	int route =
		now->route == COPYTUNE_ROUTE_PAGEABLE_H2D ? COPYTUNE_ROUTE_H2D : COPYTUNE_ROUTE_D2H;
	const struct ct_times *times =
		times_of(now, COPYTUNE_FORM_STRIDED, route, COPYTUNE_STRATEGY_LOOP);

	return times->knot_count ? times->start_us + copies_time_us(now, times) : 0;
}

/*
 * The driver's 2D call, unless another strategy costs less. Under the busy goal the copy engine is
 * left only once the waits are known. The times of staging are for short copies, on one thread, so
 * it also gets whatever it would get with no gaps.
 */
static struct ct_choice choose_strided(const struct ct_view *view, const struct situation *now,
				       int goal, unsigned usable,
				       const struct copytune_question *question)
{
	struct copytune_answer best = { .strategy = COPYTUNE_STRATEGY_LOOP }, rival;
	bool has_kernel = question->strategies & 1U << COPYTUNE_STRATEGY_KERNEL;
	bool misses_kernel = !has_kernel && now->shape.mean_bytes < WIDE_ROW_BYTES;

	if (!now->entry)
		return ct_choice_by_rule(best.strategy, view->is_disabled
								? CT_RULE_DISABLED
								: CT_RULE_NO_STRIDED_TIMES);
	/* The driver's time for such a download leaps with the width, so no gain is sure. */
	if (misses_kernel && now->route == COPYTUNE_ROUTE_PAGEABLE_D2H)
		return ct_choice_by_rule(best.strategy, CT_RULE_NARROW_ROWS);
	if (!misses_kernel &&
	    ct_view_choose(view, now->route, goal, ct_shape_even(1, question->total_bytes), usable)
			    .strategy == COPYTUNE_STRATEGY_STAGED)
		return ct_choice_by_rule(COPYTUNE_STRATEGY_STAGED, CT_RULE_AS_CONTIGUOUS);
	price(now, best.strategy, &best);
	if (goal == COPYTUNE_GOAL_BUSY && best.queue == COPYTUNE_QUEUE_CE &&
	    !ct_route_is_pageable(now->route))
		return ct_choice_by_rule(best.strategy, CT_RULE_BUSY_GOAL);
	if (best.queue == COPYTUNE_QUEUE_CE)
		best.cost_us /= CE_MARGIN;
	ct_for_each_in(strategy, usable & ~now->entry->dropped) {
		price(now, strategy, &rival);
		if (strategy == COPYTUNE_STRATEGY_STAGED && !has_kernel)
			rival.cost_us += engine_rows_us(now);
		if (rival.time_us > 0 && (best.time_us == 0 || rival.cost_us < best.cost_us))
			best = rival;
	}
	if (!(usable & ~now->entry->dropped & ~now->barred & ~(1U << COPYTUNE_STRATEGY_LOOP)))
		return ct_choice_by_rule(best.strategy, CT_RULE_NOTHING_ELSE);
	return ct_choice_by_rule(best.strategy, best.time_us > 0 ? CT_RULE_STRIDED_TIMES
								 : CT_RULE_NO_STRIDED_TIMES);
}

/* Anything else must wait for the indices, so only what dropped or barred the kernel counts. */
static struct ct_choice choose_device_indexed(const struct situation *now, unsigned usable)
{
	const struct ct_entry *entry = now->entry;

	ct_for_each_in(strategy, usable & ~(entry ? entry->dropped : 0))
		if (!entry || is_timed(now, strategy) ||
		    !(is_timed(now, COPYTUNE_STRATEGY_BATCH) ||
		      is_timed(now, COPYTUNE_STRATEGY_OVERLAP)))
			return ct_choice_by_rule(strategy, CT_RULE_DEVICE_INDICES);
	return ct_choice_by_rule(COPYTUNE_STRATEGY_LOOP, CT_RULE_NOTHING_ELSE);
}

static void set_choice(struct copytune_answer *answer, struct ct_choice choice)
{
	answer->strategy = choice.strategy;
	answer->reason = ct_rule_phrases[choice.rule];
}

static void answer_for_batch(const struct ct_view *view, const struct situation *now, int goal,
			     const struct copytune_question *question, unsigned usable,
			     struct copytune_answer *answer)
{
	/* A single transfer takes the kernel only to pass a wait for the copy engine. */
	unsigned usual = ct_strategies_when_idle(now->route, now->shape.count);

	set_choice(answer, ct_view_choose(view, now->route, goal, now->shape, usable & usual));
	if (!now->route)
		answer->suited_routes =
			now->entry ? suited_routes(view, now, goal,
						   question->strategies & CT_ALL_STRATEGIES,
						   answer->strategy)
				   : CT_ON_ANY;
	if (!now->entry)
		return;
	price(now, answer->strategy, answer);
	if (now->rest_bytes < now->shape.mean_bytes && ct_is_batch_call(answer->strategy) &&
	    !ct_view_is_set(view))
		weigh_rest(now, goal ? goal : view->goal, usable, answer);
	if (now->is_crowded)
		weigh(view, now, now->wait_us[COPYTUNE_QUEUE_CE] > 0 ? usable : usable & usual,
		      answer);
}

struct copytune_answer ct_view_answer(const struct ct_view *view,
				      const struct copytune_question *question)
{
	struct situation now = {
		.entry = view->entry,
		.barred = view->barred,
		.route = (unsigned)question->route < CT_ROUTE_END ? (int)question->route : 0,
		.shape = ct_shape_uneven(question->count, question->total_bytes,
					 question->largest_bytes),
	};
	int goal = question->goal > 0 && question->goal < CT_GOAL_END ? (int)question->goal
								      : view->set_goal;
	struct copytune_answer answer = { .size = sizeof(answer) };
	int form = question->form;
	unsigned usable = question->strategies & ct_strategies_on(now.route, question->may_block) &
			  ct_strategies_for_form(form);

	now.rest_bytes = rest_bytes(now.shape, question->total_bytes);
	now.is_single_transfer =
		form == COPYTUNE_FORM_BATCH && ct_is_single_transfer(now.route, question->count);
	now.shape.is_unaligned = question->is_unaligned;
	now.form = ct_form_is_strided(form) ? form : COPYTUNE_FORM_BATCH;
	answer.weighs_waits = now.entry && now.entry->timed & ~view->barred &&
			      (!goal || goal == COPYTUNE_GOAL_BUSY);
	if (answer.weighs_waits && question->knows_waits) {
		goal = COPYTUNE_GOAL_LATENCY;
		now.is_crowded = take_waits(&now, question);
	}
	if (form == COPYTUNE_FORM_BATCH)
		answer_for_batch(view, &now, goal, question, usable, &answer);
	else if (ct_form_is_strided(form))
		set_choice(&answer, choose_strided(view, &now, goal, usable, question));
	else
		set_choice(&answer, choose_device_indexed(&now, usable));
	if (!now.entry)
		return answer;
	if (form != COPYTUNE_FORM_BATCH)
		price(&now, answer.strategy, &answer);
	answer.kernel_load_us = (float)now.entry->kernel_load_us;
	if (now.has_neighbours || goal == COPYTUNE_GOAL_BUSY)
		answer.link_blocks = (unsigned)now.entry->link_blocks;
	if (answer.strategy == COPYTUNE_STRATEGY_STAGED) {
		struct ct_staging_step step =
			ct_staging_for(&now.entry->staging[now.route], question);

		answer.threads = (unsigned)step.threads;
		answer.chunk_bytes = step.chunk_bytes;
	}
	return answer;
}
