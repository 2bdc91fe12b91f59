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

/* The strategies of a host call: the function that the program called, or copytune's threads. */
enum {
	UNTUNED = 1,
	THREADS
};

static const char *const driver_names[] = { [UNTUNED] = "driver", [THREADS] = "threads" };
static const char *const libc_names[] = { [UNTUNED] = "libc", [THREADS] = "threads" };
static const struct ct_words driver_or_threads = CT_WORDS("strategy", driver_names);
static const struct ct_words libc_or_threads = CT_WORDS("strategy", libc_names);

static const struct ct_trace_route host_routes[CT_HOST_CALL_END] = {
	[CT_HOST_ALLOC] = { "host-alloc", "allocating pinned memory", &driver_or_threads },
	[CT_HOST_REGISTER] = { "host-register", "registering host memory", &driver_or_threads },
	[CT_HOST_MEMCPY] = { "memcpy", "copying within host memory", &libc_or_threads },
	[CT_HOST_PREAD] = { "pread", "reading files into pinned memory", &libc_or_threads },
};

struct ct_trace_route ct_trace_route(int route)
{
	if (ct_is_host_route(route))
		return host_routes[route - CT_ROUTE_END];
	/* The route was not looked for, or is none that copytune measures. */
	if (route == COPYTUNE_ROUTE_UNKNOWN)
		return (struct ct_trace_route){ "other", "other copies, left to the driver",
						&ct_strategies };
	return (struct ct_trace_route){ ct_route_table[route].name, ct_route_table[route].phrase,
					&ct_strategies };
}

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

static bool add_cell(const struct ct_counts *counts, int size_class, struct ct_trace_row row,
		     struct ct_trace *trace)
{
	row.up_to_bytes = (size_t)1 << size_class;
	row.calls = counts->calls;
	row.copies = counts->copies;
	row.bytes = counts->bytes;
	row.host_ns = counts->host_ns;
	row.saved_ns = NAN;
	return !row.calls || ct_trace_add(trace, &row);
}

static bool add_copies(const struct ct_counters *counters, int route, int asked, int strategy,
		       struct ct_trace *trace)
{
	struct ct_trace_row row = { .route = route, .asked = asked, .strategy = strategy };
	bool added = true;

	for (int size = 0; size < CT_SIZE_CLASSES; size++)
		for (int shard = 0; shard < CT_COUNTER_SHARDS; shard++)
			added &= add_cell(
				&counters->cells[shard][route][asked - 1][strategy - 1][size], size,
				row, trace);
	return added;
}

static bool add_host_calls(const struct ct_counters *counters, int call, bool is_tuned,
			   struct ct_trace *trace)
{
	struct ct_trace_row row = { .route = CT_ROUTE_END + call,
				    .asked = UNTUNED,
				    .strategy = is_tuned ? THREADS : UNTUNED };
	bool added = true;

	for (int size = 0; size < CT_SIZE_CLASSES; size++)
		added &= add_cell(&counters->host_cells[call][is_tuned][size], size, row, trace);
	return added;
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
				added &= add_copies(counters, route, asked, strategy, trace);
	for (int call = 0; call < CT_HOST_CALL_END; call++) {
		added &= add_host_calls(counters, call, false, trace);
		added &= add_host_calls(counters, call, true, trace);
	}
	return added ? 0 : ct_fail_memory(error);
}

struct ct_trace_row ct_trace_sum(const struct ct_trace *trace, int route, int strategy)
{
	struct ct_trace_row sum = { .route = route, .strategy = strategy, .saved_ns = NAN };

	for (size_t i = 0; i < trace->count; i++)
		if (trace->rows[i].route == route && trace->rows[i].strategy == strategy)
			accumulate(&sum, &trace->rows[i]);
	return sum;
}

struct ct_trace_row ct_trace_total(const struct ct_trace *trace, bool of_host_calls)
{
	struct ct_trace_row total = { .saved_ns = NAN };

	for (size_t i = 0; i < trace->count; i++)
		if (ct_is_host_route(trace->rows[i].route) == of_host_calls)
			accumulate(&total, &trace->rows[i]);
	return total;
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

static void print_table(const struct ct_trace *trace, bool of_host_calls)
{
	struct ct_trace_row sums[CT_TRACE_ROUTE_END * CT_STRATEGY_END],
		total = ct_trace_total(trace, of_host_calls);
	bool has_estimates = !isnan(total.saved_ns);
	size_t count = 0;

	if (!total.calls)
		return;
	for (int route = 0; route < CT_TRACE_ROUTE_END; route++) {
		ct_for_each_strategy(strategy) {
			sums[count] = ct_trace_sum(trace, route, strategy);
			count += sums[count].calls && ct_is_host_route(route) == of_host_calls;
		}
	}
	qsort(sums, count, sizeof(*sums), by_falling_time);
	fprintf(stderr, "%-13s %-9s %10s %12s %11s%s\n", of_host_calls ? "host call" : "route",
		trace->is_observed ? "would use" : "strategy", "calls", "MiB", "host ms",
		!has_estimates       ? ""
		: trace->is_observed ? " would save*"
				     : "   saved ms*");
	for (size_t i = 0; i < count; i++) {
		struct ct_trace_route route = ct_trace_route(sums[i].route);

		print_sum(&sums[i], route.name, ct_word_name(route.strategies, sums[i].strategy),
			  has_estimates);
	}
	/* A sum of pinned bytes and copied bytes would mean nothing. */
	if (!of_host_calls)
		print_sum(&total, "total", "", has_estimates);
	if (has_estimates)
		fputs("* An estimate in ms, from the probe's times on an idle GPU.\n", stderr);
}

void ct_trace_print(const struct ct_trace *trace)
{
	print_table(trace, false);
	print_table(trace, true);
	if (!trace->count)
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
		struct ct_trace_route route = ct_trace_route(row->route);

		fprintf(draft.stream, "%s,%s,%s,%zu,%zu,%zu,%zu,%zu,", route.name,
			ct_word_name(route.strategies, row->asked),
			ct_word_name(route.strategies, row->strategy), row->up_to_bytes, row->calls,
			row->copies, row->bytes, row->host_ns);
		if (!isnan(row->saved_ns))
			fprintf(draft.stream, "%.0f", row->saved_ns);
		fputc('\n', draft.stream);
	}
	return ct_draft_commit(&draft, error);
}
