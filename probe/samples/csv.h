/* SPDX-License-Identifier: Apache-2.0 */
/* CSV as spreadsheets save it: text, records, headers and numbers. */
#pragma once

#include "base/input.h"
#include "base/words.h"

#define CT_CSV_MAX_CELLS 1024
#define CT_CSV_MAX_RECORD_BYTES (16 * CT_KIB)
#define CT_CSV_MAX_COLUMNS 15
#define CT_CSV_SEPARATORS ",;\t|"

/* Any line may start with this, since files can be joined. */
#define CT_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Turns UTF-16 with a byte-order mark into UTF-8, and refuses what is not text. */
int ct_csv_decode(struct ct_input *input, struct ct_error *error);

/* ct_input_read(), then ct_csv_decode(). Free `input` after a failure too. */
int ct_csv_read(const char *path, size_t limit_bytes, struct ct_input *input,
		struct ct_error *error);

struct ct_csv_record {
	char *cells[CT_CSV_MAX_CELLS]; /* without their quotes, or blanks around them */
	char separator;
	size_t count;
	size_t filled;    /* how many are not empty */
	const char *next; /* the text after the record and its line end */
	unsigned lines;   /* a quoted cell may span several */
	char bytes[CT_CSV_MAX_RECORD_BYTES];
};

/* Splits the record that starts at `text`. With a `separator` of '\0' it is all one cell. */
int ct_csv_split(const char *text, char separator, struct ct_csv_record *record,
		 struct ct_error *error);

struct ct_csv_header {
	char separator; /* or 0 before the first header */
	size_t cell_count;
	size_t places[CT_CSV_MAX_COLUMNS + 1]; /* of each column, from 1; 0 if it is missing */
};

/* Whether the record names enough of `columns` to be meant as the header. */
bool ct_csv_is_header(const struct ct_csv_record *record, const struct ct_words *columns);

/* Fails if a column is there twice, or if one in `required`, a set of bits, is missing. */
int ct_csv_parse_header(const struct ct_csv_record *record, const struct ct_words *columns,
			unsigned required, struct ct_csv_header *header, struct ct_error *error);

/* The record's cell in that column, or "". */
const char *ct_csv_cell(const struct ct_csv_header *header, const struct ct_csv_record *record,
			int column);

/* A number as a spreadsheet may have formatted it. */
struct ct_csv_number {
	char plain[64];   /* without groups of thousands, and with a point for the decimal mark */
	char mark;        /* the decimal mark that it had, or 0 */
	bool is_doubtful; /* as in 1,234, where that mark could group thousands instead */
};

struct ct_csv_number ct_csv_undress(const char *text);
