/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/stats/trace.h"

#include <math.h>

#include "base/array.h"
#include "base/quantity.h"

static const char *const column_names[CT_TRACE_COLUMN_END] = {
	NULL,     "route", "asked",   "strategy", "up_to_bytes", "calls",
	"copies", "bytes", "host_ns", "saved_ns", "moving_ns",
};

const struct ct_words ct_trace_columns = CT_WORDS("column", column_names);

static const char *const driver_names[] = { [CT_UNTUNED] = "driver", [CT_ON_THREADS] = "threads" };
static const char *const libc_names[] = { [CT_UNTUNED] = "libc", [CT_ON_THREADS] = "threads" };
static const struct ct_words driver_or_threads = CT_WORDS("strategy", driver_names);
static const struct ct_words libc_or_threads = CT_WORDS("strategy", libc_names);

static const struct ct_trace_route routes[CT_TRACE_ROUTE_END] = {
	/* The route was not looked for, or is none that copytune measures. */
	[COPYTUNE_ROUTE_UNKNOWN] = { "other", "other copies", &ct_strategies },
	[COPYTUNE_ROUTE_D2D] = { .phrase = "device-to-device" },
	[COPYTUNE_ROUTE_H2D] = { .phrase = "host-to-device, pinned" },
	[COPYTUNE_ROUTE_D2H] = { .phrase = "device-to-host, pinned" },
	[COPYTUNE_ROUTE_PAGEABLE_H2D] = { .phrase = "host-to-device, pageable" },
	[COPYTUNE_ROUTE_PAGEABLE_D2H] = { .phrase = "device-to-host, pageable" },
	[CT_HOST_ALLOC] = { "host-alloc", "pinning, cudaHostAlloc", &driver_or_threads },
	[CT_HOST_REGISTER] = { "host-register", "pinning, cudaHostRegister", &driver_or_threads },
	[CT_HOST_MEMCPY] = { "memcpy", "filling pinned, memcpy", &libc_or_threads },
	[CT_HOST_PREAD] = { "pread", "filling pinned, pread", &libc_or_threads },
	[CT_HOST_TO_HOST] = { "h2h", "host-to-host", &driver_or_threads },
};

struct ct_trace_route ct_trace_route(int route)
{
	if (routes[route].name)
		return routes[route];
	return (struct ct_trace_route){ ct_route_table[route].name, routes[route].phrase,
					&ct_strategies };
}

void ct_trace_accumulate(struct ct_trace_row *sum, const struct ct_trace_row *row)
{
	sum->calls += row->calls;
	sum->copies += row->copies;
	sum->bytes += row->bytes;
	sum->host_ns += row->host_ns;
	sum->moving_ns += row->moving_ns;
	if (!isnan(row->saved_ns))
		sum->saved_ns = row->saved_ns + (isnan(sum->saved_ns) ? 0 : sum->saved_ns);
}

bool ct_trace_add(struct ct_trace *trace, const struct ct_trace_row *row)
{
	struct ct_trace_row *rows = trace->rows;

	for (size_t i = trace->count; i-- > 0;) {
		if (rows[i].route == row->route && rows[i].asked == row->asked &&
		    rows[i].strategy == row->strategy && rows[i].up_to_bytes == row->up_to_bytes) {
			ct_trace_accumulate(&rows[i], row);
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

struct ct_trace_row ct_trace_total(const struct ct_trace *trace)
{
	struct ct_trace_row total = { .saved_ns = NAN };

	for (size_t i = 0; i < trace->count; i++)
		ct_trace_accumulate(&total, &trace->rows[i]);
	return total;
}

static struct ct_trace_row counted_row(const struct ct_counts *counts)
{
	return (struct ct_trace_row){ .calls = counts->calls,
				      .bytes = counts->bytes,
				      .host_ns = counts->host_ns };
}

/* Each call is taken to be like the mean of its cell. */
static void add_quick_calls(const struct ct_counts *counts, const struct ct_host_rates *rates,
			    struct ct_trace_row *sum)
{
	struct ct_seen_call call = { sum->route, sum->asked, sum->strategy, .copies = 1 };
	struct ct_trace_row row = counted_row(counts);

	if (!row.calls)
		return;
	call.bytes = row.bytes / row.calls;
	call.host_us = call.share_us = (double)row.host_ns / 1e3 / (double)row.calls;
	row.copies = row.calls;
	row.moving_ns = 1e3 * (double)row.calls * ct_estimate_call(rates, &call).moving_us;
	ct_trace_accumulate(sum, &row);
}

static bool add_rows(const struct ct_counters *counters, int route, int asked, int strategy,
		     struct ct_trace *trace)
{
	int shards = strategy == asked && !ct_is_host_route(route) ? CT_COUNTER_SHARDS : 0;
	bool added = true;

	for (int size = 0; size < CT_SIZE_CLASSES; size++) {
		const struct ct_estimated_counts *cell =
			&counters->estimated[route][asked - 1][strategy - 1][size];
		struct ct_trace_row row = counted_row(&cell->counts);

		row.route = route;
		row.asked = asked;
		row.strategy = strategy;
		row.up_to_bytes = (size_t)1 << size;
		row.copies = cell->copies;
		row.moving_ns = (double)cell->moving_ns;
		row.saved_ns = (double)cell->saved_ns;
		for (int shard = 0; shard < shards; shard++)
			add_quick_calls(&counters->quick[shard][route][asked - 1][size],
					&counters->rates, &row);
		added &= !row.calls || ct_trace_add(trace, &row);
	}
	return added;
}

/*
 * Ranks that run side by side take, and save, the same wall time together. But processes that copy
 * little must not dilute the time of one that copies much.
 */
static void divide_among_processes(const struct ct_counters *counters, struct ct_trace *trace)
{
	double span_ns = (double)(counters->last_ns - counters->first_ns);
	double side_by_side = (double)counters->spans_ns / CT_MAX(span_ns, 1);
	double like_busiest =
		ct_trace_total(trace).moving_ns / (double)CT_MAX(counters->busiest_ns, 1);

	trace->processes = CT_MAX(CT_MIN(side_by_side, like_busiest), 1);
	for (size_t i = 0; i < trace->count; i++) {
		trace->rows[i].moving_ns /= trace->processes;
		trace->rows[i].saved_ns /= trace->processes;
	}
	trace->cpu_gain_ns = (double)counters->cpu_gain_ns / trace->processes;
	trace->kernel_gain_ns = (double)counters->kernel_gain_ns / trace->processes;
}

static long number_in(const char *variable)
{
	const char *text = secure_getenv(variable);
	struct ct_error unused;
	size_t number;

	return text && !ct_parse_count(text, &number, &unused) && number <= INT_MAX ? (long)number
										    : -1;
}

/* torchrun, Open MPI, MPICH and Slurm. Each may be started by a later one, whose variables stay. */
static void find_rank(struct ct_trace *trace)
{
	static const char *const variables[][2] = {
		{ "RANK", "WORLD_SIZE" },
		{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
		{ "PMI_RANK", "PMI_SIZE" },
		{ "SLURM_PROCID", "SLURM_NTASKS" },
	};

	trace->rank = -1;
	for (size_t i = 0; i < CT_LENGTH(variables) && trace->rank < 0; i++) {
		trace->rank = number_in(variables[i][0]);
		trace->ranks = number_in(variables[i][1]);
	}
}

int ct_trace_from_counters(const struct ct_counters *counters, double wall_ns,
			   struct ct_trace *trace, struct ct_error *error)
{
	bool added = true;

	*trace = (struct ct_trace){ .is_observed = counters->is_observed,
				    .wall_ns = wall_ns,
				    .has_measured_rates = counters->rates.are_measured };
	ct_error_set(&trace->reason, "%.*s", (int)sizeof(counters->reason.message) - 1,
		     counters->reason.message);
	for (int route = 0; route < CT_TRACE_ROUTE_END; route++)
		for (int asked = 1; asked < CT_ASKED_END; asked++)
			ct_for_each_strategy(strategy)
				added &= add_rows(counters, route, asked, strategy, trace);
	divide_among_processes(counters, trace);
	find_rank(trace);
	return added ? 0 : ct_fail_memory(error);
}

void ct_trace_print(FILE *out, const struct ct_trace *trace)
{
	fprintf(out, "# trace: 1\n# written_by: " PACKAGE_STRING "\n# observed: %s\n",
		trace->is_observed ? "true" : "false");
	if (trace->rank >= 0)
		fprintf(out, "# rank: %ld\n", trace->rank);
	if (trace->wall_ns > 0)
		fprintf(out, "# wall_ns: %.0f\n", trace->wall_ns);
	for (int column = 1; column < CT_TRACE_COLUMN_END; column++)
		fprintf(out, "%s%c", column_names[column],
			column + 1 < CT_TRACE_COLUMN_END ? ',' : '\n');
	for (const struct ct_trace_row *row = trace->rows; row < trace->rows + trace->count;
	     row++) {
		struct ct_trace_route route = ct_trace_route(row->route);

		fprintf(out, "%s,%s,%s,%zu,%zu,%zu,%zu,%zu,%.0f,%.0f\n", route.name,
			ct_word_name(route.strategies, row->asked),
			ct_word_name(route.strategies, row->strategy), row->up_to_bytes, row->calls,
			row->copies, row->bytes, row->host_ns, row->saved_ns, row->moving_ns);
	}
}
