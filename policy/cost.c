/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/cost.h"

/*
 * On wide rows both the kernel and the copy engine fill the link, and their times differ only by
 * noise. So the copy engine keeps a strided copy unless it is slower by this factor.
 */
#define CE_MARGIN 1.1F

/* Below this width the copy engine is so slow that staging may gain nothing without the kernel. */
#define WIDE_ROW_BYTES 256

/* Indexing ct_strategy_table here would put a second copy of that table in the library. */
static const struct ct_strategy *row_of(int strategy)
{
	return (const struct ct_strategy *)ct_strategies.rows + strategy;
}

/* The queue in which a strategy waits. Where the flag has no effect, `overlap` acts as `batch`. */
static enum copytune_queue queue_of(const struct ct_entry *entry, int route, int strategy)
{
	const struct ct_strategy *row =
		row_of(ct_is_batch_call(strategy) && !entry->flag_works ? COPYTUNE_STRATEGY_BATCH
									: strategy);

	if (!(row->needs_sms_on & 1U << route))
		return COPYTUNE_QUEUE_CE;
	return row->is_urgent ? COPYTUNE_QUEUE_KERNEL : COPYTUNE_QUEUE_SM;
}

/* What the cost model needs from a view and a question, with every value in range. */
struct inputs {
	const struct ct_entry *entry;
	int route;
	int form; /* whose times apply: a strided form, else COPYTUNE_FORM_BATCH */
	unsigned barred;
	struct ct_shape shape;
	size_t rest_bytes; /* see rest_bytes() */
	float wait_us[COPYTUNE_QUEUES];
	bool has_compute;        /* another stream runs kernels, which a copy on the SMs slows */
	bool shares_link;        /* another stream copies the other way */
	bool is_contended;       /* by kernels, on the link or on the copy engine */
	bool is_single_transfer; /* one plain copy between the device and pinned memory */
};

/* A strategy that the host has barred counts as not timed, so that no comparison picks it. */
static const struct ct_times *times_of(const struct inputs *in, int form, int route, int strategy)
{
	static const struct ct_times none;

	return in->barred & 1U << strategy ? &none : &in->entry->times[form][route][strategy];
}

static bool is_timed(const struct inputs *in, int strategy)
{
	return times_of(in, in->form, in->route, strategy)->knot_count > 0;
}

/* The mean size of the copies other than the largest, rounded up. */
static size_t rest_bytes(struct ct_shape shape, size_t total_bytes)
{
	return shape.count > 1 && shape.largest_bytes > shape.mean_bytes &&
			       total_bytes > shape.largest_bytes
		       ? (total_bytes - shape.largest_bytes - 1) / (shape.count - 1) + 1
		       : shape.mean_bytes;
}

static float copies_time_us(const struct inputs *in, const struct ct_times *times)
{
	float each_us = ct_times_each_us(times, in->rest_bytes);

	if (in->rest_bytes == in->shape.mean_bytes)
		return (float)in->shape.count * each_us;
	return (float)(in->shape.count - 1) * each_us +
	       ct_times_each_us(times, in->shape.largest_bytes);
}

/* Sets the strategy of `answer`, and the queue, time and cost that follow from it. */
static void estimate(const struct inputs *in, int strategy, struct copytune_answer *answer)
{
	const struct ct_times *times = times_of(in, in->form, in->route, strategy);
	float copies_us = times->knot_count ? copies_time_us(in, times) : 0;

	answer->strategy = strategy;
	answer->queue = queue_of(in->entry, in->route, strategy);
	answer->time_us = answer->cost_us = times->knot_count ? times->start_us + copies_us : 0;
	if (!times->knot_count)
		return;
	answer->cost_us += in->wait_us[answer->queue];
	/*
	 * Two cases pay for the transfer twice. Kernels that copy in opposite directions take turns
	 * on the link, while copy engines work at once. And a kernel holds its SMs for all of a
	 * single transfer, which it makes no faster.
	 */
	if ((in->shares_link || in->is_single_transfer) && answer->queue != COPYTUNE_QUEUE_CE)
		answer->cost_us += copies_us;
	else if (in->has_compute)
		answer->cost_us += times->loss * copies_us;
}

/*
 * Moves the answer to another queue if that costs less, given the waits. Strategies in the same
 * queue wait equally long, so among them the choice of the ranges stands.
 */
static void choose_by_waits(const struct ct_view *view, const struct inputs *in, unsigned usable,
			    struct copytune_answer *answer)
{
	unsigned candidates = usable & ~in->entry->dropped;
	enum copytune_queue idle_queue = answer->queue;

	/* A set threshold picks the engine: of the driver's calls, only its flag may be used. */
	if (ct_view_is_set(view))
		candidates &=
			~(CT_BATCH_CALLS | 1U << COPYTUNE_STRATEGY_LOOP) |
			1U << ct_view_choose(view, in->route, 0, in->shape, usable & CT_BATCH_CALLS)
					.strategy;
	ct_for_each_in(strategy, candidates) {
		struct copytune_answer candidate = *answer;

		estimate(in, strategy, &candidate);
		candidate.reason = ct_rule_phrases[CT_RULE_WAITS];
		if (candidate.queue != idle_queue && candidate.time_us > 0 &&
		    candidate.cost_us < answer->cost_us)
			*answer = candidate;
	}
}

/*
 * One large copy can lift the mean size into the batch call's range, although that call is slow for
 * the many small copies. So try the strategy that the small copies would get alone, and take it if
 * it costs less for the whole batch.
 */
static void choose_for_small_copies(const struct inputs *in, int goal, unsigned usable,
				    struct copytune_answer *answer)
{
	struct ct_choice choice = ct_entry_choose(
		in->entry, in->route, goal, ct_shape_even(in->shape.count, in->rest_bytes),
		usable & ~in->entry->dropped & ~in->barred & ~CT_BATCH_CALLS);
	struct copytune_answer candidate = *answer;

	if (!choice.range)
		return;
	estimate(in, choice.strategy, &candidate);
	candidate.reason = ct_rule_phrases[CT_RULE_UNEVEN];
	if (candidate.time_us > 0 && candidate.cost_us < answer->cost_us)
		*answer = candidate;
}

/* Returns whether other work competes with the copy. */
static bool read_waits(struct inputs *in, const struct copytune_question *question)
{
	float *wait_us = in->wait_us;

	for (int queue = 0; queue < COPYTUNE_QUEUES; queue++)
		wait_us[queue] = question->wait_us[queue] > 0 ? question->wait_us[queue] : 0;
	/* A kernel at normal priority waits at least as long as one at the highest priority. */
	ct_for_each_in(strategy, question->strategies)
		if (row_of(strategy)->is_urgent)
			wait_us[COPYTUNE_QUEUE_SM] =
				CT_MAX(wait_us[COPYTUNE_QUEUE_SM], wait_us[COPYTUNE_QUEUE_KERNEL]);
	in->has_compute = wait_us[COPYTUNE_QUEUE_SM] > 0;
	in->shares_link = question->shares_link;
	/* A shared link slows every strategy alike, but looks like a wait for the copy engine. */
	if (in->shares_link)
		wait_us[COPYTUNE_QUEUE_CE] = 0;
	return in->has_compute || in->shares_link || wait_us[COPYTUNE_QUEUE_CE] > 0;
}

/*
 * For a batch of unknown route: the routes on which `strategy` is also the right choice. The flag
 * picks the engine only on d2d, so elsewhere both batch calls count as one. Strategies that block
 * count too, because any caller may use them on an idle stream.
 */
static unsigned suited_routes(const struct ct_view *view, const struct inputs *in, int goal,
			      unsigned usable, enum copytune_strategy strategy)
{
	unsigned suited = CT_ON(UNKNOWN);
	unsigned candidates = usable & ~view->barred & ~CT_BATCH_CALLS & ~(1U << strategy);

	goal = goal ? goal : view->goal;
	if (ct_view_choose(view, COPYTUNE_ROUTE_D2D, goal, in->shape, usable).strategy == strategy)
		suited |= CT_ON(D2D);
	for (int route = COPYTUNE_ROUTE_D2D + 1; route < CT_ROUTE_END; route++)
		if (!ct_entry_choose(in->entry, route, goal, in->shape, candidates).range)
			suited |= 1U << route;
	if (usable & 1U << COPYTUNE_STRATEGY_STAGED &&
	    ct_view_host_threads(view, COPYTUNE_HOST_MAPPED,
				 in->shape.count * in->shape.mean_bytes))
		suited &= ~CT_ON(PAGEABLE_H2D);
	for (int route = 1; route < CT_ROUTE_END && in->is_contended; route++)
		if (in->wait_us[queue_of(in->entry, route, strategy)] > 0)
			suited &= ~(1U << route);
	return suited;
}

/* Staging was timed with the kernel. Without it, the copy engine adds this time for the rows. */
static float engine_rows_us(const struct inputs *in)
{
	int route =
		in->route == COPYTUNE_ROUTE_PAGEABLE_H2D ? COPYTUNE_ROUTE_H2D : COPYTUNE_ROUTE_D2H;
	const struct ct_times *times =
		times_of(in, COPYTUNE_FORM_STRIDED, route, COPYTUNE_STRATEGY_LOOP);

	return times->knot_count ? times->start_us + copies_time_us(in, times) : 0;
}

/*
 * A strided copy gets the loop, which is the driver's 2D call, unless another strategy costs less.
 */
static struct ct_choice choose_strided(const struct ct_view *view, const struct inputs *in,
				       int goal, unsigned usable,
				       const struct copytune_question *question)
{
	struct copytune_answer best = { .strategy = COPYTUNE_STRATEGY_LOOP }, candidate;
	bool has_kernel = question->strategies & 1U << COPYTUNE_STRATEGY_KERNEL;
	bool needs_missing_kernel = !has_kernel && in->shape.mean_bytes < WIDE_ROW_BYTES;

	if (!in->entry)
		return ct_choice_by_rule(best.strategy, view->is_disabled
								? CT_RULE_DISABLED
								: CT_RULE_NO_STRIDED_TIMES);
	/*
	 * The driver's time for such a download varies wildly with the width, so no gain is
	 * certain.
	 */
	if (needs_missing_kernel && in->route == COPYTUNE_ROUTE_PAGEABLE_D2H)
		return ct_choice_by_rule(best.strategy, CT_RULE_NARROW_ROWS);
	/*
	 * Staging's strided times come from short copies on one thread, and are too high for long
	 * ones. So staging also gets every copy that it would get if the rows had no gaps.
	 */
	if (!needs_missing_kernel &&
	    ct_view_choose(view, in->route, goal, ct_shape_even(1, question->total_bytes), usable)
			    .strategy == COPYTUNE_STRATEGY_STAGED)
		return ct_choice_by_rule(COPYTUNE_STRATEGY_STAGED, CT_RULE_AS_CONTIGUOUS);
	estimate(in, best.strategy, &best);
	/* The goal is still busy only if the waits are not known. The SMs may then be full. */
	if (goal == COPYTUNE_GOAL_BUSY && best.queue == COPYTUNE_QUEUE_CE &&
	    !ct_route_is_pageable(in->route))
		return ct_choice_by_rule(best.strategy, CT_RULE_BUSY_GOAL);
	if (best.queue == COPYTUNE_QUEUE_CE)
		best.cost_us /= CE_MARGIN;
	ct_for_each_in(strategy, usable & ~in->entry->dropped) {
		estimate(in, strategy, &candidate);
		if (strategy == COPYTUNE_STRATEGY_STAGED && !has_kernel)
			candidate.cost_us += engine_rows_us(in);
		if (candidate.time_us > 0 &&
		    (best.time_us == 0 || candidate.cost_us < best.cost_us))
			best = candidate;
	}
	if (!(usable & ~in->entry->dropped & ~in->barred & ~(1U << COPYTUNE_STRATEGY_LOOP)))
		return ct_choice_by_rule(best.strategy, CT_RULE_NOTHING_ELSE);
	return ct_choice_by_rule(best.strategy, best.time_us > 0 ? CT_RULE_STRIDED_TIMES
								 : CT_RULE_NO_STRIDED_TIMES);
}

/*
 * A strategy that cannot read indices on the device has to wait for the stream. So take one that
 * can, whatever its speed, unless it was dropped, or is not timed while the batch calls are.
 */
static struct ct_choice choose_device_indexed(const struct inputs *in, unsigned usable)
{
	const struct ct_entry *entry = in->entry;

	ct_for_each_in(strategy, usable & ~in->barred & ~(entry ? entry->dropped : 0))
		if (!entry || is_timed(in, strategy) ||
		    !(is_timed(in, COPYTUNE_STRATEGY_BATCH) ||
		      is_timed(in, COPYTUNE_STRATEGY_OVERLAP)))
			return ct_choice_by_rule(strategy, CT_RULE_DEVICE_INDICES);
	return ct_choice_by_rule(COPYTUNE_STRATEGY_LOOP, CT_RULE_NOTHING_ELSE);
}

static void set_choice(struct copytune_answer *answer, struct ct_choice choice)
{
	answer->strategy = choice.strategy;
	answer->reason = ct_rule_phrases[choice.rule];
}

static void answer_for_batch(const struct ct_view *view, const struct inputs *in, int goal,
			     const struct copytune_question *question, unsigned usable,
			     struct copytune_answer *answer)
{
	/* A single transfer gets the kernel only to avoid a wait for the copy engine. */
	unsigned when_idle = ct_strategies_when_idle(in->route, in->shape.count);

	set_choice(answer, ct_view_choose(view, in->route, goal, in->shape, usable & when_idle));
	if (!in->route)
		answer->suited_routes =
			in->entry ? suited_routes(view, in, goal,
						  question->strategies & CT_ALL_STRATEGIES,
						  answer->strategy)
				  : CT_ON_ANY;
	if (!in->entry)
		return;
	estimate(in, answer->strategy, answer);
	if (in->rest_bytes < in->shape.mean_bytes && ct_is_batch_call(answer->strategy) &&
	    !ct_view_is_set(view))
		choose_for_small_copies(in, goal ? goal : view->goal, usable, answer);
	if (in->is_contended)
		choose_by_waits(view, in,
				in->wait_us[COPYTUNE_QUEUE_CE] > 0 ? usable : usable & when_idle,
				answer);
}

void ct_view_ask(const struct ct_view *view, const struct copytune_question *question,
		 struct copytune_answer *answer)
{
	struct inputs in = {
		.entry = view->entry,
		.barred = view->barred,
		.route = (unsigned)question->route < CT_ROUTE_END ? (int)question->route : 0,
		.shape = ct_shape_uneven(question->count, question->total_bytes,
					 question->largest_bytes),
	};
	int goal = question->goal > 0 && question->goal < CT_GOAL_END ? (int)question->goal
								      : view->set_goal;
	int form = question->form;
	unsigned usable = question->strategies & ct_strategies_on(in.route, question->may_block) &
			  ct_strategies_for_form(form);

	in.rest_bytes = rest_bytes(in.shape, question->total_bytes);
	in.is_single_transfer =
		form == COPYTUNE_FORM_BATCH && ct_is_single_transfer(in.route, question->count);
	in.shape.is_unaligned = question->is_unaligned;
	in.form = ct_form_is_strided(form) ? form : COPYTUNE_FORM_BATCH;
	*answer = (struct copytune_answer){ .size = sizeof(*answer) };
	answer->weighs_waits = in.entry && in.entry->timed & ~view->barred &&
			       (!goal || goal == COPYTUNE_GOAL_BUSY);
	if (answer->weighs_waits && question->knows_waits) {
		/* Start from the choice for an idle GPU, and add the waits to its cost. */
		goal = COPYTUNE_GOAL_LATENCY;
		in.is_contended = read_waits(&in, question);
	}
	if (form == COPYTUNE_FORM_BATCH)
		answer_for_batch(view, &in, goal, question, usable, answer);
	else if (ct_form_is_strided(form))
		set_choice(answer, choose_strided(view, &in, goal, usable, question));
	else
		set_choice(answer, choose_device_indexed(&in, usable));
	if (!in.entry)
		return;
	if (form != COPYTUNE_FORM_BATCH)
		estimate(&in, answer->strategy, answer);
	answer->kernel_load_us = (float)in.entry->kernel_load_us;
	if (in.has_compute || goal == COPYTUNE_GOAL_BUSY)
		answer->link_blocks = (unsigned)in.entry->link_blocks;
	if (answer->strategy == COPYTUNE_STRATEGY_STAGED) {
		struct ct_step step = ct_staging_for(&in.entry->staging[in.route], question);

		answer->threads = (unsigned)step.threads;
		answer->chunk_bytes = step.chunk_bytes;
	}
}
