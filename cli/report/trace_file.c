/* SPDX-License-Identifier: Apache-2.0 */
/* Reading a trace; see copytune-trace(5). */
#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "cli/report/report.h"
#include "probe/samples/csv.h"

/* Far more than the rows of every kind. */
#define MAX_BYTES CT_MIB

struct reader {
	struct ct_input input;
	struct ct_csv_record record;
	char separator;                     /* 0 before the header */
	size_t places[CT_TRACE_COLUMN_END]; /* from 1 */
	struct ct_error *error;
};

static int read_input(const char *path, struct ct_input *input, struct ct_error *error)
{
	int status = ct_input_read(path, MAX_BYTES, input, error);

	return status ? status : ct_csv_decode(input, error);
}

bool ct_file_is_trace(const char *path)
{
	struct ct_input input;
	struct ct_error unused;
	bool is_trace = read_input(path, &input, &unused) == 0 &&
			strcasestr(input.text, "host_ns") && strcasestr(input.text, "up_to_bytes");

	ct_input_free(&input);
	return is_trace;
}

/* Lines above the header are titles. */
static int seek_header(struct reader *reader, const char *text)
{
	for (const char *separator = CT_CSV_SEPARATORS; *separator && !reader->separator;
	     separator++) {
		if (ct_csv_split(text, *separator, &reader->record, reader->error))
			continue;
		memset(reader->places, 0, sizeof(reader->places));
		for (size_t i = 0; i < reader->record.count; i++)
			reader->places[ct_word_find(&ct_trace_columns, reader->record.cells[i])] =
				i + 1;
		if (reader->places[CT_TRACE_HOST_NS] && reader->record.count > 1)
			reader->separator = *separator;
	}
	for (int column = 1; reader->separator && column < CT_TRACE_SAVED_NS; column++)
		if (!reader->places[column])
			return ct_fail(reader->error, EX_DATAERR,
				       "the header has no column '%s'; add it",
				       ct_word_name(&ct_trace_columns, column));
	return ct_csv_split(text, reader->separator, &reader->record, reader->error);
}

static const char *cell(const struct reader *reader, int column)
{
	size_t place = reader->places[column];

	return place && place <= reader->record.count ? reader->record.cells[place - 1] : "";
}

/* Every number is whole, so a mark before three digits groups thousands. */
static int read_number(const struct reader *reader, const char *text, size_t *number)
{
	struct ct_csv_number undressed = ct_csv_undress(text);
	char *mark = strchr(undressed.plain, '.');

	if (undressed.is_doubtful && mark)
		memmove(mark, mark + 1, strlen(mark));
	return ct_parse_count(undressed.plain, number, reader->error);
}

static int read_row(const struct reader *reader, struct ct_trace *trace)
{
	struct ct_trace_row row = { .saved_ns = NAN };
	size_t saved_ns, *numbers[] = { &row.up_to_bytes, &row.calls, &row.copies, &row.bytes,
					&row.host_ns };
	const char *route = cell(reader, CT_TRACE_ROUTE), *saved = cell(reader, CT_TRACE_SAVED_NS);

	if ((!ct_name_is(route, CT_OTHER_ROUTE) &&
	     ct_word_parse(&ct_routes, route, &row.route, reader->error)) ||
	    ct_word_parse(&ct_strategies, cell(reader, CT_TRACE_ASKED), &row.asked,
			  reader->error) ||
	    ct_word_parse(&ct_strategies, cell(reader, CT_TRACE_STRATEGY), &row.strategy,
			  reader->error))
		return EX_DATAERR;
	for (size_t i = 0; i < CT_LENGTH(numbers); i++)
		if (read_number(reader, cell(reader, CT_TRACE_UP_TO_BYTES + (int)i), numbers[i]))
			return EX_DATAERR;
	if (__builtin_popcountll(row.up_to_bytes) != 1)
		return ct_fail(reader->error, EX_DATAERR,
			       "up_to_bytes is %zu, and not a power of two", row.up_to_bytes);
	if (*saved && read_number(reader, saved + (*saved == '-'), &saved_ns))
		return EX_DATAERR;
	if (*saved)
		row.saved_ns = *saved == '-' ? -(double)saved_ns : (double)saved_ns;
	return ct_trace_add(trace, &row) ? 0 : ct_fail_memory(reader->error);
}

static int read_note(const struct reader *reader, struct ct_trace *trace)
{
	char *value = strchr(reader->record.cells[0], '#') + 1;
	const char *key = strsep(&value, ":");

	if (!value)
		return 0;
	value += strspn(value, CT_CSV_SEPARATORS " ");
	value[strcspn(value, CT_CSV_SEPARATORS)] = '\0';
	trace->is_observed |= ct_name_is(key, "observed") && ct_name_is(value, "true");
	if (ct_name_is(key, "trace") && !ct_name_is(value, "1"))
		return ct_fail(reader->error, EX_DATAERR,
			       "this copytune reads traces of format 1, not %.20s; upgrade it",
			       value);
	return 0;
}

static int read_line(struct reader *reader, const char *text, struct ct_trace *trace)
{
	bool is_note = text[*text == '"'] == '#';
	int status;

	if (!is_note && !reader->separator)
		return seek_header(reader, text);
	status = ct_csv_split(text, (char)(is_note ? 0 : reader->separator), &reader->record,
			      reader->error);
	if (status || !reader->record.filled)
		return status;
	if (is_note)
		return read_note(reader, trace);
	/* Files that were joined repeat the header. */
	return ct_name_is(cell(reader, CT_TRACE_ROUTE), "route") ? 0 : read_row(reader, trace);
}

int ct_trace_read(const char *path, struct ct_trace *trace, struct ct_error *error)
{
	struct reader reader = { .error = error };
	int status = read_input(path, &reader.input, error);
	unsigned line = 1;

	for (const char *text = reader.input.text; !status && *text; text = reader.record.next) {
		if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
			text += 3;
		status =
			ct_input_blame(&reader.input, line, read_line(&reader, text, trace), error);
		line += reader.record.lines;
	}
	if (status == 0 && !reader.separator)
		status = ct_fail(error, EX_DATAERR,
				 "%s: it is not a trace; draw traces apart from other files", path);
	ct_input_free(&reader.input);
	return status;
}
