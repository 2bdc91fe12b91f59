/* SPDX-License-Identifier: Apache-2.0 */
/* The sums of the counters, as a table and as a file; see copytune-trace(5). */
#pragma once

#include "copy/stats/counters.h"

/* With 1, preloading counts what it would do, and leaves every copy to the driver. */
#define CT_OBSERVE_VARIABLE "COPYTUNE_OBSERVE"

/* A row's route is that of a CUDA copy, or CT_ROUTE_END + an enum ct_host_call. */
#define CT_TRACE_ROUTE_END (CT_ROUTE_END + CT_HOST_CALL_END)

static inline bool ct_is_host_route(int route)
{
	return route >= CT_ROUTE_END;
}

/* How a trace speaks of a route. `strategies` names the `asked` and `strategy` of its rows. */
struct ct_trace_route {
	const char *name, *phrase;
	const struct ct_words *strategies;
};

struct ct_trace_route ct_trace_route(int route);

enum ct_trace_column {
	CT_TRACE_ROUTE = 1,
	CT_TRACE_ASKED,
	CT_TRACE_STRATEGY,
	CT_TRACE_UP_TO_BYTES,
	CT_TRACE_CALLS,
	CT_TRACE_COPIES,
	CT_TRACE_BYTES,
	CT_TRACE_HOST_NS,
	CT_TRACE_SAVED_NS,
	CT_TRACE_COLUMN_END,
};

extern const struct ct_words ct_trace_columns;

struct ct_trace_row {
	int route, asked, strategy;
	size_t up_to_bytes, calls, copies, bytes, host_ns;
	double saved_ns; /* an estimate, or NAN */
};

/* Starts zeroed. Free `rows`. */
struct ct_trace {
	struct ct_trace_row *rows;
	size_t count;
	bool is_observed;
	struct ct_error reason; /* why the policy did not apply, or "" */
};

/* Adds a row, or adds to the one of its kind. False when out of memory. */
bool ct_trace_add(struct ct_trace *trace, const struct ct_trace_row *row);

int ct_trace_from_counters(const struct ct_counters *counters, struct ct_trace *trace,
			   struct ct_error *error);

/* Sums the rows of a route and a strategy. */
struct ct_trace_row ct_trace_sum(const struct ct_trace *trace, int route, int strategy);

/* Sums the rows of the host calls, or else those of the CUDA copies. */
struct ct_trace_row ct_trace_total(const struct ct_trace *trace, bool of_host_calls);

/* On standard error. */
void ct_trace_print(const struct ct_trace *trace);
int ct_trace_write(const struct ct_trace *trace, const char *path, struct ct_error *error);
