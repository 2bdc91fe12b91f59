/* SPDX-License-Identifier: Apache-2.0 */
/* CSV as spreadsheets save it: text, records, cells and numbers. */
#pragma once

#include "base/input.h"

#define CT_CSV_MAX_CELLS 1024
#define CT_CSV_MAX_RECORD_BYTES (16 * CT_KIB)
#define CT_CSV_SEPARATORS ",;\t|"

/* Turns UTF-16 with a byte-order mark into UTF-8, and refuses what is not text. */
int ct_csv_decode(struct ct_input *input, struct ct_error *error);

struct ct_csv_record {
	char *cells[CT_CSV_MAX_CELLS]; /* without their quotes, or blanks around them */
	size_t count;
	size_t filled;    /* how many are not empty */
	const char *next; /* the text after the record and its line end */
	unsigned lines;   /* a quoted cell may span several */
	char bytes[CT_CSV_MAX_RECORD_BYTES];
};

/* Splits the record that starts at `text`. With a `separator` of '\0' it is all one cell. */
int ct_csv_split(const char *text, char separator, struct ct_csv_record *record,
		 struct ct_error *error);

/* A number as a spreadsheet may have dressed it. */
struct ct_csv_number {
	char plain[64];   /* without groups of thousands, and with a point for the decimal mark */
	char mark;        /* the decimal mark that it had, or 0 */
	bool is_doubtful; /* as in 1,234, where that mark could group thousands instead */
};

struct ct_csv_number ct_csv_undress(const char *text);
