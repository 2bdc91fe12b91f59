/* CSV as spreadsheets save it: records, cells and decimal numbers. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define CT_CSV_MAX_CELLS 1024
#define CT_CSV_MAX_RECORD_BYTES (16 * CT_KIB)
#define CT_CSV_DELIMITERS ",;\t|"

struct ct_csv_record {
	char *cells[CT_CSV_MAX_CELLS]; /* without their quotes, or blanks around them */
	size_t count;
	size_t filled;    /* how many are not empty */
	const char *next; /* the text after the record and its line end */
	unsigned lines;   /* a quoted cell may span several */
	char bytes[CT_CSV_MAX_RECORD_BYTES];
};

/* Splits the record that starts at `text`. With a `delimiter` of '\0' it is all one cell. */
int ct_csv_split(const char *text, char delimiter, struct ct_csv_record *record,
		 struct ct_error *error);

/*
 * Takes off a whole number what a spreadsheet may have put on: groups of thousands, and decimals
 * that are 0. Returns `digits->text`, or `text` if that is anything else, or as doubtful as 1,000.
 */
const char *ct_csv_undress(const char *text, struct ct_short_text *digits);

/* What a table's numbers have shown of one mark, the point or the comma. */
struct ct_csv_mark {
	bool is_decimal;     /* as in 9,63 */
	unsigned doubt_line; /* the first number such as 1,234, in which it may group thousands */
	struct ct_short_text doubt;
};

struct ct_csv_notation {
	struct ct_csv_mark point, comma;
};

/* Reads a number that is not negative. A lone point or comma is taken as the decimal mark... */
int ct_csv_decimal(const char *text, unsigned line, struct ct_csv_notation *notation, double *value,
		   struct ct_error *error);

/* ...and this, at the table's end, gives the mark for which that was a guess, or NULL. */
const struct ct_csv_mark *ct_csv_ambiguity(const struct ct_csv_notation *notation);
