/* SPDX-License-Identifier: Apache-2.0 */
/* One GPU's entry in a policy file. */
#include <stdlib.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "policy/reader.h"

/* Appends the row that the node spells, such as "overlap <= 184KiB < batch". */
static int read_row(const struct ct_reader *reader, const struct ct_node *node, size_t from_count,
		    struct ct_ranges *ranges)
{
	const char *rest = node->text;

	for (size_t below_bytes = 0; below_bytes != SIZE_MAX;) {
		struct ct_short_text name, bound;
		const char *sign = strchr(rest, '<');
		bool bounded = sign && sign[1] == '=' && strchr(sign + 1, '<');
		bool valid = ct_text_take(&rest, "<", name.text, sizeof(name.text)) &&
			     *ct_skip_blanks(name.text) && (bounded || !sign);
		size_t up_to_bytes = SIZE_MAX;
		int strategy = CT_AS_BELOW;

		if (valid && bounded) {
			rest = sign + strlen("<=");
			valid = ct_text_take(&rest, "<", bound.text, sizeof(bound.text));
		}
		if (valid && bounded && ct_parse_size(bound.text, &up_to_bytes, reader->error))
			return ct_reader_blame(reader, node, EX_DATAERR);
		if (!valid || up_to_bytes <= below_bytes || (bounded && up_to_bytes == SIZE_MAX))
			return ct_reader_refuse(
				reader, node,
				"'%.80s' is not a row of ranges; write rising sizes between "
				"strategies, as in 'overlap <= 184KiB < batch'",
				node->text);
		if (!ct_name_is(name.text, "flag") && !ct_name_is(name.text, "best") &&
		    ct_read_word(reader, node, &ct_strategies, name.text, &strategy))
			return EX_DATAERR;
		if (!ct_ranges_append(ranges, from_count, up_to_bytes, strategy))
			return ct_fail_memory(reader->error);
		below_bytes = up_to_bytes;
	}
	return 0;
}

struct row {
	size_t from_count;
	const struct ct_node *node;
};

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return CT_COMPARE(a->from_count, b->from_count);
}

static int read_rows(const struct ct_reader *reader, const struct ct_node *mapping,
		     struct ct_ranges *ranges)
{
	int status = ct_reader_expect(reader, mapping, CT_NODE_MAPPING);
	struct row *rows;
	size_t count = 0;

	ct_for_each_child(node, mapping)
		count++;
	if (status || count == 0)
		return status;
	rows = calloc(count, sizeof(*rows));
	if (!rows)
		return ct_fail_memory(reader->error);

	count = 0;
	for (const struct ct_node *node = mapping->children; node && !status; node = node->next) {
		rows[count].node = node;
		status = ct_reader_blame(
			reader, node,
			ct_parse_count(node->key, &rows[count++].from_count, reader->error));
	}
	/* Another tool may have sorted the counts as text. */
	qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t i = 0; i < count && !status; i++) {
		if (rows[i].from_count == (i ? rows[i - 1].from_count : 0))
			status = ct_reader_refuse(
				reader, rows[i].node,
				"the count is 0 or set twice; give each row its own, from 1 up");
		else
			status = read_row(reader, rows[i].node, rows[i].from_count, ranges);
	}
	free(rows);
	return status;
}

static int read_goal(const struct ct_reader *reader, const struct ct_node *node, int goal,
		     void *target)
{
	struct ct_ranges *by_goal = target;

	return read_rows(reader, node, &by_goal[goal]);
}

static int read_route(const struct ct_reader *reader, const struct ct_node *node, int route,
		      void *target)
{
	struct ct_ranges(*by_route)[CT_GOAL_END] = target;

	return ct_read_mapping(reader, node, &ct_goals, read_goal, by_route[route]);
}

static int read_times(const struct ct_reader *reader, const struct ct_node *node, int strategy,
		      void *target)
{
	struct ct_times *times = target;

	return ct_reader_blame(reader, node,
			       ct_times_parse(node->text, &times[strategy], reader->error));
}

static int read_route_times(const struct ct_reader *reader, const struct ct_node *node, int route,
			    void *target)
{
	struct ct_times(*by_route)[CT_STRATEGY_END] = target;

	return ct_read_mapping(reader, node, &ct_strategies, read_times, by_route[route]);
}

static int read_staging(const struct ct_reader *reader, const struct ct_node *node, int route,
			void *target)
{
	struct ct_steps *staging = target;

	return ct_reader_blame(reader, node,
			       ct_steps_parse(node->text, &staging[route], true, reader->error));
}

static int read_host_threads(const struct ct_reader *reader, const struct ct_node *node, int task,
			     void *target)
{
	struct ct_steps *by_task = target;

	return ct_reader_blame(reader, node,
			       ct_steps_parse(node->text, &by_task[task], false, reader->error));
}

static int read_peak(const struct ct_reader *reader, const struct ct_node *node, int route,
		     void *target)
{
	double *peak_gb_s = target;

	return ct_read_value(reader, node, FIGURE, &peak_gb_s[route]);
}

static int read_figure(const struct ct_reader *reader, const struct ct_node *node, int key,
		       void *figures)
{
	return ct_read_field(reader, node, &ct_engine_fields[key], figures);
}

static int read_engine(const struct ct_reader *reader, const struct ct_node *node, int engine,
		       void *target)
{
	struct ct_engine_figures *engines = target;

	return ct_read_mapping(reader, node, &ct_engine_keys, read_figure, &engines[engine]);
}

static int read_entry_member(const struct ct_reader *reader, const struct ct_node *node, int key,
			     void *target)
{
	struct ct_entry *entry = target;

	if (key < CT_LAYER_END)
		return ct_read_mapping(reader, node, &ct_routes, read_route, entry->ranges[key]);
	switch (key) {
	case CT_ENTRY_DROPPED:
		return ct_read_strategies(reader, node, &entry->dropped);
	case CT_ENTRY_ENGINES:
		return ct_read_mapping(reader, node, &ct_engines, read_engine, entry->engines);
	case CT_ENTRY_PEAKS:
		return ct_read_mapping(reader, node, &ct_routes, read_peak, entry->peak_gb_s);
	case CT_ENTRY_BEST_PEAKS:
		return ct_read_mapping(reader, node, &ct_routes, read_peak, entry->best_gb_s);
	case CT_ENTRY_ACCEPTED_PEAKS:
		return ct_read_mapping(reader, node, &ct_routes, read_peak, entry->accepted_gb_s);
	case CT_ENTRY_PREVIOUS_PEAKS:
		return ct_read_mapping(reader, node, &ct_routes, read_peak, entry->previous_gb_s);
	case CT_ENTRY_TIMES:
	case CT_ENTRY_STRIDED:
	case CT_ENTRY_HOST_STRIDED:
		return ct_read_mapping(reader, node, &ct_routes, read_route_times,
				       entry->times[key - CT_ENTRY_TIMES]);
	case CT_ENTRY_STAGING:
		return ct_read_mapping(reader, node, &ct_routes, read_staging, entry->staging);
	case CT_ENTRY_HOST_THREADS:
		return ct_read_mapping(reader, node, &ct_host_tasks, read_host_threads,
				       entry->host_threads);
	default:
		return ct_read_field(reader, node, &ct_entry_fields[key], entry);
	}
}

int ct_read_entry(const struct ct_reader *reader, const struct ct_node *mapping,
		  struct ct_entry *entry)
{
	int status;

	*entry = (struct ct_entry){ .flag_works = true, .threshold = COPYTUNE_DEFAULT_THRESHOLD };
	status = ct_read_mapping(reader, mapping, &ct_entry_keys, read_entry_member, entry);
	ct_for_each_timed_form(form)
		ct_for_each_route(route)
			ct_for_each_strategy(strategy)
				if (entry->times[form][route][strategy].knot_count)
					entry->timed |= 1U << strategy;
	return status;
}
