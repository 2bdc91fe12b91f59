/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/choices.h"

struct ct_choice ct_line_choose(const struct ct_line *line, size_t bytes)
{
	return ct_view_choose(line->view, line->route, line->goal,
			      ct_shape_even(line->count, bytes),
			      line->usable & ct_strategies_when_idle(line->route, line->count));
}

static size_t range_end(const struct ct_ranges *ranges, size_t count, size_t bytes)
{
	const struct ct_range *row = ct_ranges_row(ranges, count);

	return row ? ct_row_find(row, bytes)->up_to_bytes : SIZE_MAX;
}

/* The least size, from `bytes` on, after which the choice may change. */
static size_t next_edge(const struct ct_line *line, size_t bytes)
{
	const struct ct_entry *entry = line->view->entry;
	size_t edge = bytes <= COPYTUNE_DEFAULT_THRESHOLD ? COPYTUNE_DEFAULT_THRESHOLD : SIZE_MAX;

	if (bytes <= line->view->threshold)
		edge = CT_MIN(edge, line->view->threshold);
	for (int layer = 1; entry && layer < CT_LAYER_END; layer++) {
		size_t end = range_end(&entry->ranges[layer][line->route][line->goal], line->count,
				       bytes);

		edge = CT_MIN(edge, end);
	}
	return edge;
}

bool ct_line_next_range(const struct ct_line *line, struct ct_size_range *range)
{
	if (range->up_to_bytes == SIZE_MAX)
		return false;
	range->above_bytes = range->up_to_bytes;
	range->strategy = ct_line_choose(line, range->above_bytes + 1).strategy;
	do
		range->up_to_bytes = next_edge(line, range->up_to_bytes + 1);
	while (range->up_to_bytes < SIZE_MAX &&
	       (int)ct_line_choose(line, range->up_to_bytes + 1).strategy == range->strategy);
	return true;
}

struct ct_size_range ct_line_range(const struct ct_line *line, size_t bytes)
{
	struct ct_size_range range = { 0 };

	while (range.up_to_bytes < bytes)
		ct_line_next_range(line, &range);
	return range;
}

bool ct_lines_agree(const struct ct_line *a, const struct ct_line *b)
{
	struct ct_size_range range = { 0 }, other = { 0 };

	while (ct_line_next_range(a, &range) && ct_line_next_range(b, &other))
		if (range.strategy != other.strategy || range.up_to_bytes != other.up_to_bytes)
			return false;
	return true;
}

/* The lesser of `limit` and the first row's count above `count`. A `limit` of 0 is none. */
static size_t next_row(const struct ct_ranges *ranges, size_t count, size_t limit)
{
	for (size_t i = 0; i < ranges->count; i++) {
		size_t from_count = ranges->items[i].from_count;

		if (from_count > count)
			return limit ? CT_MIN(limit, from_count) : from_count;
	}
	return limit;
}

size_t ct_line_next_count(const struct ct_line *line)
{
	const struct ct_entry *entry = line->view->entry;
	struct ct_line later = *line;

	do {
		/* A single copy has the threshold to itself. */
		size_t next = later.count == 1 ? 2 : 0;

		for (int layer = 1; entry && layer < CT_LAYER_END; layer++)
			next = next_row(&entry->ranges[layer][line->route][line->goal], later.count,
					next);
		later.count = next;
	} while (later.count && ct_lines_agree(line, &later));
	return later.count;
}

struct copytune_question ct_line_question(const struct ct_line *line, int form, size_t bytes)
{
	size_t count = CT_MIN(line->count, SIZE_MAX / bytes); /* so that the total fits */

	return (struct copytune_question){
		.route = line->route,
		.goal = line->goal,
		.strategies = line->usable,
		.may_block = true,
		.count = count,
		.total_bytes = count * bytes,
		.largest_bytes = bytes,
		.form = form,
		.is_unaligned = bytes % CT_ALIGNED_BYTES != 0,
	};
}

struct copytune_answer ct_line_answer(const struct ct_line *line, int form, size_t bytes,
				      float sm_wait_us, float ce_wait_us)
{
	struct copytune_question question = ct_line_question(line, form, bytes);

	question.goal = COPYTUNE_GOAL_BUSY;
	question.knows_waits = true;
	question.wait_us[COPYTUNE_QUEUE_KERNEL] = question.wait_us[COPYTUNE_QUEUE_SM] = sm_wait_us;
	question.wait_us[COPYTUNE_QUEUE_CE] = ce_wait_us;
	return ct_view_answer(line->view, &question);
}

unsigned ct_timed_routes(const struct ct_entry *entry, int form)
{
	unsigned routes = 0;

	ct_for_each_route(route)
		ct_for_each_strategy(strategy)
			if (entry->times[form][route][strategy].knot_count)
				routes |= 1U << route;
	return routes;
}
