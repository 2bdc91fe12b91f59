/* SPDX-License-Identifier: Apache-2.0 */
/* The rows of a samples file. For read.c. */
#pragma once

#include "probe/samples/csv.h"
#include "probe/samples/samples.h"

#define CT_REQUIRED_COLUMNS                                                                        \
	(((1U << CT_COLUMN_ENGINE) - 1) | 1U << (CT_COLUMN_METRICS + CT_LATENCY))

/* What a table's times have shown of one mark, the point or the comma. */
struct ct_mark {
	bool is_decimal;     /* as in 9,63 */
	unsigned doubt_line; /* of the first time such as 1,234, in which it may group thousands */
	struct ct_short_text doubt;
};

/* A header, and what the rows under it have shown so far. */
struct ct_table {
	struct ct_csv_header header;
	struct ct_mark point, comma;
};

/* A lone point or comma in a time is taken for the decimal mark... */
int ct_sample_parse(struct ct_table *table, const struct ct_csv_record *record, unsigned line,
		    struct ct_sample *sample, struct ct_error *error);

/* ...and this, at the table's end, fails if that was a guess. */
int ct_table_check_marks(const struct ct_table *table, const struct ct_input *input,
			 struct ct_error *error);
