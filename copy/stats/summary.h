/* SPDX-License-Identifier: Apache-2.0 */
/* A trace in a few lines: where the time went, what was saved, and what to try next. */
#pragma once

#include "copy/stats/trace.h"

#define CT_MOST_SUMMARY_ROWS (CT_TRACE_ROUTE_END * CT_STRATEGY_END)

/* In a summary, the strategy is 0 for the calls that were left as the program made them. */
static inline int ct_summary_strategy(const struct ct_trace_row *row)
{
	return row->strategy == row->asked ? 0 : row->strategy;
}

/* Sums the rows by route and summary strategy, the longest time first. Returns how many. */
size_t ct_summary_rows(const struct ct_trace *trace,
		       struct ct_trace_row rows[CT_MOST_SUMMARY_ROWS]);

/* Who made the calls of such a row: "driver", "libc", or the strategy's name. */
const char *ct_summary_maker(int route, int strategy);

/* The row's GB/s, and its saving. Each may be "-". */
struct ct_short_text ct_summary_rate(const struct ct_trace_row *row);
struct ct_short_text ct_summary_saving(const struct ct_trace_row *row);

/* Prints it all in one write, so that the summaries of several ranks do not mix. */
void ct_summary_write(FILE *out, const struct ct_trace *trace);
