/* SPDX-License-Identifier: Apache-2.0 */
/* The sums of the counters, and their file; see copytune-trace(5). */
#pragma once

#include <stdio.h>

#include "copy/stats/counters.h"

/* With 1, preloading counts what it would do, and leaves every copy to the driver. */
#define CT_OBSERVE_VARIABLE "COPYTUNE_OBSERVE"

/* Room for the rows of thousands of ranks. */
#define CT_TRACE_MAX_BYTES (64 * CT_MIB)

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
	CT_TRACE_MOVING_NS,
	CT_TRACE_COLUMN_END,
};

extern const struct ct_words ct_trace_columns;

struct ct_trace_row {
	int route, asked, strategy;
	size_t up_to_bytes, calls, copies, bytes, host_ns;
	double saved_ns; /* NAN in some traces of release 1.1 */
	double moving_ns;
};

/* Starts zeroed. Free `rows`. */
struct ct_trace {
	struct ct_trace_row *rows;
	size_t count;
	bool is_observed;
	double wall_ns; /* or 0 if it is not known */
	size_t runs;    /* that were read from files */

	/* The rest comes only from counters. */
	long rank, ranks; /* from the environment; each is -1 if it is not known */
	double processes; /* that copied side by side; the estimates are divided by this */
	double cpu_gain_ns, kernel_gain_ns;
	bool has_measured_rates;
	struct ct_error reason; /* why the policy did not apply, or "" */
};

/* Adds a row, or adds to the one of its kind. False when out of memory. */
bool ct_trace_add(struct ct_trace *trace, const struct ct_trace_row *row);

/* Adds the counts and times of `row` to `sum`, whose `saved_ns` may be NAN. */
void ct_trace_accumulate(struct ct_trace_row *sum, const struct ct_trace_row *row);

/* Free `trace->rows` after a failure too. */
int ct_trace_from_counters(const struct ct_counters *counters, double wall_ns,
			   struct ct_trace *trace, struct ct_error *error);

struct ct_trace_row ct_trace_total(const struct ct_trace *trace);

/* Prints the file's text. */
void ct_trace_print(FILE *out, const struct ct_trace *trace);
