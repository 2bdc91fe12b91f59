/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/samples/row.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/quantity.h"

/* Far beyond any measurement, and low enough that sums and products cannot overflow. */
#define MAX_BATCH_BYTES ((size_t)1 << 50)
#define MIN_TIME_US 1e-6
#define MAX_TIME_US 1e12

/* 1,024 is grouped and 4.00 has empty decimals, but 1,000 could be either, and is refused. */
static int parse_whole(const char *text, bool is_size, size_t *value, struct ct_error *error)
{
	struct ct_csv_number number = ct_csv_undress(text);
	char *point = strchrnul(number.plain, '.');
	bool has_no_decimals = !*point || !point[1 + CT_MIN(strspn(point + 1, "0"), 2)];

	if (number.is_doubtful && strcmp(point, ".000") != 0)
		memmove(point, point + 1, strlen(point));
	else if (has_no_decimals)
		*point = '\0';
	if (!number.plain[strspn(number.plain, "0123456789")])
		text = number.plain;
	if ((is_size ? ct_parse_size : ct_parse_count)(text, value, error))
		return EX_DATAERR;
	return *value ? 0 : ct_fail(error, EX_DATAERR, "0 copies nothing; remove the row");
}

/* No copy takes no time, so in an optional column 0 is another way to say "not measured". */
static int parse_time(struct ct_table *table, const char *text, unsigned line, bool required,
		      double *time_us, struct ct_error *error)
{
	struct ct_csv_number number = ct_csv_undress(ct_skip_blanks(text));
	struct ct_mark *mark = number.mark == ',' ? &table->comma : &table->point;
	char *end;

	*time_us = strtod(number.plain, &end);
	if (*end || end == number.plain || number.plain[strspn(number.plain, "0123456789.eE+-")])
		return ct_fail(error, EX_DATAERR,
			       "'%.60s' is not a number; write one such as 9.63, or remove the row",
			       text);
	if (*time_us == 0 && !required)
		*time_us = NAN;
	else if (*time_us < MIN_TIME_US || *time_us > MAX_TIME_US)
		return ct_fail(error, EX_DATAERR, "'%.60s' %s; correct it or remove the row", text,
			       *time_us < 0 ? "is negative" : "cannot be a time in microseconds");
	mark->is_decimal |= number.mark && !number.is_doubtful;
	if (number.is_doubtful && !mark->doubt_line) {
		mark->doubt_line = line;
		ct_text_copy(mark->doubt.text, sizeof(mark->doubt.text), text);
	}
	return 0;
}

int ct_table_check_marks(const struct ct_table *table, const struct ct_input *input,
			 struct ct_error *error)
{
	const struct ct_mark *point = &table->point, *comma = &table->comma;
	bool has_commas = comma->is_decimal, has_only_commas = has_commas && !point->is_decimal;
	const struct ct_mark *mark = comma->doubt_line && !has_only_commas ? comma : point;

	if (!mark->doubt_line || (mark == point && !has_commas))
		return 0;
	return ct_input_refuse(input, mark->doubt_line, error,
			       "'%s' is ambiguous (decimals or thousands?); save the numbers "
			       "without separators for thousands, or with a decimal point",
			       mark->doubt.text);
}

static int parse_cell(struct ct_table *table, int column, const char *text, unsigned line,
		      struct ct_sample *sample, struct ct_error *error)
{
	bool is_required = CT_REQUIRED_COLUMNS & 1U << column;

	if (!*text)
		return is_required ? ct_fail(error, EX_DATAERR,
					     "the cell is empty; fill it or remove the row")
				   : 0;
	switch (column) {
	case CT_COLUMN_ROUTE:
		return ct_word_parse(&ct_routes, text, &sample->route, error);
	case CT_COLUMN_COUNT:
		return parse_whole(text, false, &sample->count, error);
	case CT_COLUMN_BYTES:
		return parse_whole(text, true, &sample->bytes, error);
	case CT_COLUMN_STRATEGY:
		return ct_word_parse(&ct_strategies, text, &sample->strategy, error);
	case CT_COLUMN_ENGINE:
		return ct_word_parse(&ct_engines, text, &sample->engine, error);
	default:
		return parse_time(table, text, line, is_required,
				  &sample->time_us[column - CT_COLUMN_METRICS], error);
	}
}

/* Spreadsheets add and drop empty cells at a row's end. Any other difference shifts the values. */
static int check_length(const struct ct_csv_header *header, const struct ct_csv_record *record,
			struct ct_error *error)
{
	const char *latency = ct_csv_cell(header, record, CT_COLUMN_METRICS + CT_LATENCY);
	bool may_be_split = header->separator == ',' && !strpbrk(latency, ".,");

	for (size_t i = header->cell_count; i < record->count; i++)
		if (*record->cells[i] || may_be_split)
			return ct_fail(error, EX_DATAERR,
				       "the row has %zu cells and the header %zu; if numbers hold "
				       "commas, quote them or separate the cells with semicolons",
				       record->count, header->cell_count);
	if (record->count < header->cell_count && !strchr("\r\n", record->next[-1]))
		return ct_fail(error, EX_DATAERR,
			       "the last row is cut short; copy the file again, or remove the row");
	return 0;
}

int ct_sample_parse(struct ct_table *table, const struct ct_csv_record *record, unsigned line,
		    struct ct_sample *sample, struct ct_error *error)
{
	*sample = (struct ct_sample){ 0 };
	for (int metric = 0; metric < CT_METRIC_END; metric++)
		sample->time_us[metric] = NAN;
	if (check_length(&table->header, record, error))
		return EX_DATAERR;
	for (int column = 1; column < CT_COLUMN_END; column++) {
		const char *text = ct_csv_cell(&table->header, record, column);

		if (parse_cell(table, column, text, line, sample, error)) {
			ct_error_prefix(error, "%s: ", ct_word_name(&ct_columns, column));
			return EX_DATAERR;
		}
	}
	if (sample->bytes > MAX_BATCH_BYTES / sample->count)
		return ct_fail(error, EX_DATAERR,
			       "the batch is too large for any GPU; check 'count' and 'bytes'");
	return 0;
}
