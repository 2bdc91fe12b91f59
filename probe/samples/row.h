/* SPDX-License-Identifier: Apache-2.0 */
/* The table in a samples file: its header and its rows. For read.c. */
#pragma once

#include "probe/samples/csv.h"
#include "probe/samples/samples.h"

/* What a table's times have shown of one mark, the point or the comma. */
struct ct_mark {
	bool is_decimal;     /* as in 9,63 */
	unsigned doubt_line; /* of the first time such as 1,234, in which it may group thousands */
	struct ct_short_text doubt;
};

struct ct_header {
	char separator; /* or 0 before the first header */
	size_t cell_count;
	size_t places[CT_COLUMN_END]; /* from 1; 0 for a column that is missing */
	struct ct_mark point, comma;
};

/* Whether the record names enough of the columns to be meant as the header. */
bool ct_header_recognise(const struct ct_csv_record *record);

int ct_header_parse(const struct ct_csv_record *record, char separator, struct ct_header *header,
		    struct ct_error *error);

/* The route that the record names, or 0. */
int ct_header_route(const struct ct_header *header, const struct ct_csv_record *record);

/* A lone point or comma in a time is taken for the decimal mark... */
int ct_sample_parse(struct ct_header *header, const struct ct_csv_record *record, unsigned line,
		    struct ct_sample *sample, struct ct_error *error);

/* ...and this, at the table's end, fails if that was a guess. */
int ct_header_check_marks(const struct ct_header *header, const struct ct_input *input,
			  struct ct_error *error);
