/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/stats/trace.h"

#include <math.h>

#include "base/array.h"
#include "base/output.h"

static const char *const column_names[CT_TRACE_COLUMN_END] = {
	NULL,    "route",  "asked", "strategy", "up_to_bytes",
	"calls", "copies", "bytes", "host_ns",  "saved_ns",
};

const struct ct_words ct_trace_columns = CT_WORDS("column", column_names);

static void accumulate(struct ct_trace_row *sum, const struct ct_trace_row *row)
{
	sum->calls += row->calls;
	sum->copies += row->copies;
	sum->bytes += row->bytes;
	sum->host_ns += row->host_ns;
	if (!isnan(row->saved_ns))
		sum->saved_ns = row->saved_ns + (isnan(sum->saved_ns) ? 0 : sum->saved_ns);
}

bool ct_trace_add(struct ct_trace *trace, const struct ct_trace_row *row)
{
	struct ct_trace_row *rows = trace->rows;

	for (size_t i = trace->count; i-- > 0;) {
		if (rows[i].route == row->route && rows[i].asked == row->asked &&
		    rows[i].strategy == row->strategy && rows[i].up_to_bytes == row->up_to_bytes) {
			accumulate(&rows[i], row);
			return true;
		}
	}
	rows = ct_array_grow(rows, trace->count, sizeof(*rows));
	if (!rows)
		return false;
	trace->rows = rows;
	rows[trace->count++] = *row;
	return true;
}

static bool add_kind(const struct ct_counters *counters, struct ct_trace_row row,
		     struct ct_trace *trace)
{
	for (int size_class = 0; size_class < CT_SIZE_CLASSES; size_class++) {
		for (int shard = 0; shard < CT_COUNTER_SHARDS; shard++) {
			const struct ct_counts *counts =
				&counters->cells[shard][row.route][row.asked - 1][row.strategy - 1]
						[size_class];

			row.up_to_bytes = (size_t)1 << size_class;
			row.calls = counts->calls;
			row.copies = counts->copies;
			row.bytes = counts->bytes;
			row.host_ns = counts->host_ns;
			if (row.calls && !ct_trace_add(trace, &row))
				return false;
		}
	}
	return true;
}

int ct_trace_from_counters(const struct ct_counters *counters, struct ct_trace *trace,
			   struct ct_error *error)
{
	bool added = true;

	trace->is_observed |= counters->is_observed;
	ct_error_set(&trace->reason, "%.*s", (int)sizeof(counters->reason.message) - 1,
		     counters->reason.message);
	for (int route = 0; route < CT_ROUTE_END; route++)
		for (int asked = 1; asked < CT_ASKED_END; asked++)
			ct_for_each_strategy(strategy)
				added &= add_kind(counters,
						  (struct ct_trace_row){ .route = route,
									 .asked = asked,
									 .strategy = strategy,
									 .saved_ns = NAN },
						  trace);
	return added ? 0 : ct_fail_memory(error);
}

struct ct_trace_row ct_trace_sum(const struct ct_trace *trace, int route, int strategy)
{
	struct ct_trace_row sum = { .route = route, .strategy = strategy, .saved_ns = NAN };

	for (size_t i = 0; i < trace->count; i++)
		if ((route < 0 || trace->rows[i].route == route) &&
		    (strategy < 0 || trace->rows[i].strategy == strategy))
			accumulate(&sum, &trace->rows[i]);
	return sum;
}

const char *ct_trace_route_name(int route)
{
	return route ? ct_word_name(&ct_routes, route) : CT_OTHER_ROUTE;
}

static int by_falling_time(const void *left, const void *right)
{
	const struct ct_trace_row *a = left, *b = right;

	return CT_COMPARE(b->host_ns, a->host_ns);
}

static void print_sum(const struct ct_trace_row *sum, const char *route, const char *strategy,
		      bool has_estimates)
{
	fprintf(stderr, "%-13s %-9s %10zu %12.1f %11.1f", route, strategy, sum->calls,
		(double)sum->bytes / CT_MIB, (double)sum->host_ns / 1e6);
	if (has_estimates && !isnan(sum->saved_ns))
		fprintf(stderr, " %11.1f", fabs(sum->saved_ns) < 5e4 ? 0 : sum->saved_ns / 1e6);
	fputc('\n', stderr);
}

static void print_table(const struct ct_trace *trace)
{
	struct ct_trace_row sums[CT_ROUTE_END * CT_STRATEGY_END],
		total = ct_trace_sum(trace, -1, -1);
	bool has_estimates = !isnan(total.saved_ns);
	size_t count = 0;

	for (int route = 0; route < CT_ROUTE_END; route++) {
		ct_for_each_strategy(strategy) {
			sums[count] = ct_trace_sum(trace, route, strategy);
			count += sums[count].calls > 0;
		}
	}
	qsort(sums, count, sizeof(*sums), by_falling_time);
	fprintf(stderr, "%-13s %-9s %10s %12s %11s%s\n", "route",
		trace->is_observed ? "would use" : "strategy", "calls", "MiB", "host ms",
		!has_estimates       ? ""
		: trace->is_observed ? " would save*"
				     : "   saved ms*");
	for (size_t i = 0; i < count; i++)
		print_sum(&sums[i], ct_trace_route_name(sums[i].route),
			  ct_word_name(&ct_strategies, sums[i].strategy), has_estimates);
	print_sum(&total, "total", "", has_estimates);
	if (has_estimates)
		fputs("* An estimate in ms, from the probe's times on an idle GPU.\n", stderr);
}

void ct_trace_print(const struct ct_trace *trace)
{
	if (trace->count)
		print_table(trace);
	else
		ct_notice("the program used CUDA, but made no copy by a call that copytune sees; "
			  "see copytune(1)");
	if (trace->is_observed)
		ct_notice("only observed: the driver made every copy");
	if (*trace->reason.message)
		ct_notice("no policy applied: %s", trace->reason.message);
}

int ct_trace_write(const struct ct_trace *trace, const char *path, struct ct_error *error)
{
	struct ct_draft draft;

	if (ct_draft_begin(&draft, path, false, error))
		return EX_CANTCREAT;
	fprintf(draft.stream, "# trace: 1\n# written_by: " PACKAGE_STRING "\n# observed: %s\n",
		trace->is_observed ? "true" : "false");
	for (int column = 1; column < CT_TRACE_COLUMN_END; column++)
		fprintf(draft.stream, "%s%c", column_names[column],
			column + 1 < CT_TRACE_COLUMN_END ? ',' : '\n');
	for (const struct ct_trace_row *row = trace->rows; row < trace->rows + trace->count;
	     row++) {
		fprintf(draft.stream, "%s,%s,%s,%zu,%zu,%zu,%zu,%zu,",
			ct_trace_route_name(row->route), ct_word_name(&ct_strategies, row->asked),
			ct_word_name(&ct_strategies, row->strategy), row->up_to_bytes, row->calls,
			row->copies, row->bytes, row->host_ns);
		if (!isnan(row->saved_ns))
			fprintf(draft.stream, "%.0f", row->saved_ns);
		fputc('\n', draft.stream);
	}
	return ct_draft_commit(&draft, error);
}
