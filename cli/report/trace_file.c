/* SPDX-License-Identifier: Apache-2.0 */
/* Reading a trace; see copytune-trace(5). */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/report.h"
#include "probe/samples/csv.h"

#define REQUIRED_COLUMNS ((1U << CT_TRACE_SAVED_NS) - 1)

/* Beyond any real count, and within what a size_t holds. */
#define MOST_NUMBER 1e19

/* A spreadsheet that shows a number with an exponent may save only three of its digits. */
#define ROUNDING 0.005

struct reader {
	struct ct_input input;
	struct ct_csv_record record;
	struct ct_csv_header header;
	double wall_ns; /* from the note above the next header, or 0 */
	struct ct_error *error;
};

/* Whether the line is meant as a header, under any separator. If so, it is split in `record`. */
static bool split_header(const char *text, struct ct_csv_record *record)
{
	struct ct_error unused;

	for (const char *separator = CT_CSV_SEPARATORS; *separator; separator++)
		if (ct_csv_split(text, *separator, record, &unused) == 0 &&
		    ct_csv_is_header(record, &ct_trace_columns))
			return true;
	return false;
}

/* By the first header. That of samples has three of a trace's columns too, but none of these. */
static bool is_trace(const char *text)
{
	struct ct_csv_record record;
	struct ct_csv_header header;
	struct ct_error unused;

	while (*text) {
		if (split_header(ct_name_skip(text, CT_BYTE_ORDER_MARK), &record)) {
			ct_csv_parse_header(&record, &ct_trace_columns, 0, &header, &unused);
			return header.places[CT_TRACE_ASKED] ||
			       header.places[CT_TRACE_UP_TO_BYTES] ||
			       header.places[CT_TRACE_HOST_NS];
		}
		text += strcspn(text, "\r\n");
		text += strspn(text, "\r\n");
	}
	return false;
}

bool ct_file_is_trace(const char *path)
{
	struct ct_input input;
	struct ct_error unused;
	bool is_found =
		ct_csv_read(path, CT_TRACE_MAX_BYTES, &input, &unused) == 0 && is_trace(input.text);

	ct_input_free(&input);
	return is_found;
}

static const char *cell(const struct reader *reader, int column)
{
	return ct_csv_cell(&reader->header, &reader->record, column);
}

/* Every number is whole, so a mark before three digits groups thousands. NAN if it is none. */
static double number_in(const char *text)
{
	struct ct_csv_number undressed = ct_csv_undress(text + (*text == '-'));
	char *mark = strchr(undressed.plain, '.'), *end;
	double number;

	if (undressed.is_doubtful && mark)
		memmove(mark, mark + 1, strlen(mark));
	number = strtod(undressed.plain, &end);
	if (!ct_is_digit(*undressed.plain) || *end || strpbrk(undressed.plain, "xX") ||
	    number != floor(number) || number > MOST_NUMBER)
		return NAN;
	return *text == '-' ? -number : number;
}

static int read_kind(const struct reader *reader, struct ct_trace_row *row)
{
	const char *name = cell(reader, CT_TRACE_ROUTE);
	const struct ct_words *strategies;

	while (row->route < CT_TRACE_ROUTE_END &&
	       !ct_name_is(name, ct_trace_route(row->route).name))
		row->route++;
	if (row->route == CT_TRACE_ROUTE_END &&
	    ct_word_parse(&ct_routes, name, &row->route, reader->error))
		return EX_DATAERR;
	strategies = ct_trace_route(row->route).strategies;
	if (ct_word_parse(strategies, cell(reader, CT_TRACE_ASKED), &row->asked, reader->error))
		return EX_DATAERR;
	return ct_word_parse(strategies, cell(reader, CT_TRACE_STRATEGY), &row->strategy,
			     reader->error);
}

/* An empty cell in an optional column gives NAN. */
static int read_number(const struct reader *reader, int column, double *number)
{
	const char *text = cell(reader, column);

	*number = number_in(text);
	if (*number >= 0 || (column == CT_TRACE_SAVED_NS && *number < 0) ||
	    (!*text && !(REQUIRED_COLUMNS & 1U << column)))
		return 0;
	return ct_fail(reader->error, EX_DATAERR,
		       "%s: '%.60s' is not a count; write a whole number, such as 4096",
		       ct_word_name(&ct_trace_columns, column), text);
}

static int read_row(const struct reader *reader, struct ct_trace *trace)
{
	double numbers[CT_TRACE_COLUMN_END], size, power;
	struct ct_trace_row row = { 0 };

	if (read_kind(reader, &row))
		return EX_DATAERR;
	for (int column = CT_TRACE_UP_TO_BYTES; column < CT_TRACE_COLUMN_END; column++)
		if (read_number(reader, column, &numbers[column]))
			return EX_DATAERR;
	size = numbers[CT_TRACE_UP_TO_BYTES];
	power = exp2(round(log2(fmax(size, 1))));
	if (fabs(size - power) > ROUNDING * power)
		return ct_fail(reader->error, EX_DATAERR,
			       "up_to_bytes is %.0f, and not a power of two", size);
	row.up_to_bytes = (size_t)power;
	row.calls = (size_t)numbers[CT_TRACE_CALLS];
	row.copies = (size_t)numbers[CT_TRACE_COPIES];
	row.bytes = (size_t)numbers[CT_TRACE_BYTES];
	row.host_ns = (size_t)numbers[CT_TRACE_HOST_NS];
	row.saved_ns = numbers[CT_TRACE_SAVED_NS];
	row.moving_ns =
		numbers[isnan(numbers[CT_TRACE_MOVING_NS]) ? CT_TRACE_HOST_NS : CT_TRACE_MOVING_NS];
	return ct_trace_add(trace, &row) ? 0 : ct_fail_memory(reader->error);
}

static int read_note(struct reader *reader, struct ct_trace *trace)
{
	char *value = strchr(reader->record.cells[0], '#') + 1;
	const char *key = strsep(&value, ":");

	if (!value)
		return 0;
	value += strspn(value, CT_CSV_SEPARATORS " ");
	value[strcspn(value, CT_CSV_SEPARATORS)] = '\0';
	trace->is_observed |= ct_name_is(key, "observed") && ct_name_is(value, "true");
	if (ct_name_is(key, "wall_ns"))
		reader->wall_ns = number_in(value);
	if (ct_name_is(key, "trace") && !ct_name_is(value, "1"))
		return ct_fail(reader->error, EX_DATAERR,
			       "this copytune reads traces of format 1, not %.20s; upgrade it",
			       value);
	return 0;
}

/* Each run in a file has a header of its own. The wall time is known only if that of each is. */
static int read_header(struct reader *reader, struct ct_trace *trace)
{
	bool knows_wall = reader->wall_ns > 0 && (trace->wall_ns > 0 || !trace->runs);

	trace->wall_ns = knows_wall ? trace->wall_ns + reader->wall_ns : 0;
	trace->runs++;
	reader->wall_ns = 0;
	return ct_csv_parse_header(&reader->record, &ct_trace_columns, REQUIRED_COLUMNS,
				   &reader->header, reader->error);
}

/* Lines above the first header are titles. */
static int read_line(struct reader *reader, const char *text, struct ct_trace *trace)
{
	bool is_note = text[*text == '"'] == '#';
	int status;

	if (!is_note && split_header(text, &reader->record))
		return read_header(reader, trace);
	status = ct_csv_split(text, (char)(is_note ? 0 : reader->header.separator), &reader->record,
			      reader->error);
	if (status || !reader->record.filled)
		return status;
	if (is_note)
		return read_note(reader, trace);
	return reader->header.separator ? read_row(reader, trace) : 0;
}

int ct_trace_read(const char *path, struct ct_trace *trace, struct ct_error *error)
{
	struct reader reader = { .error = error };
	int status = ct_csv_read(path, CT_TRACE_MAX_BYTES, &reader.input, error);
	const char *text = status == 0 && is_trace(reader.input.text) ? reader.input.text : "";

	for (unsigned line = 1; !status && *text; line += reader.record.lines) {
		status = read_line(&reader, ct_name_skip(text, CT_BYTE_ORDER_MARK), trace);
		ct_input_blame(&reader.input, line, status, error);
		text = reader.record.next;
	}
	if (status == 0 && !reader.header.separator)
		status = ct_fail(error, EX_DATAERR,
				 "%s: it is not a trace; draw traces apart from other files", path);
	ct_input_free(&reader.input);
	return status;
}
