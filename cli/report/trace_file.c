/* SPDX-License-Identifier: Apache-2.0 */
/* Reading a trace; see copytune-trace(5). */
#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "cli/report/report.h"
#include "probe/samples/csv.h"

/* Far more than the rows of every kind. */
#define MAX_BYTES CT_MIB

#define REQUIRED_COLUMNS ((1U << CT_TRACE_SAVED_NS) - 1)

struct reader {
	struct ct_input input;
	struct ct_csv_record record;
	struct ct_csv_header header;
	struct ct_error *error;
};

static bool is_trace(const char *text)
{
	return strcasestr(text, "host_ns") && strcasestr(text, "up_to_bytes");
}

bool ct_file_is_trace(const char *path)
{
	struct ct_input input;
	struct ct_error unused;
	bool is_found = ct_csv_read(path, MAX_BYTES, &input, &unused) == 0 && is_trace(input.text);

	ct_input_free(&input);
	return is_found;
}

/* Lines above the header are titles. */
static int seek_header(struct reader *reader, const char *text)
{
	for (const char *separator = CT_CSV_SEPARATORS; *separator; separator++)
		if (ct_csv_split(text, *separator, &reader->record, reader->error) == 0 &&
		    ct_csv_is_header(&reader->record, &ct_trace_columns))
			return ct_csv_parse_header(&reader->record, &ct_trace_columns,
						   REQUIRED_COLUMNS, &reader->header,
						   reader->error);
	return ct_csv_split(text, '\0', &reader->record, reader->error);
}

static const char *cell(const struct reader *reader, int column)
{
	return ct_csv_cell(&reader->header, &reader->record, column);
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

static int read_row(const struct reader *reader, struct ct_trace *trace)
{
	struct ct_trace_row row = { .saved_ns = NAN };
	size_t saved_ns, *numbers[] = { &row.up_to_bytes, &row.calls, &row.copies, &row.bytes,
					&row.host_ns };
	const char *saved = cell(reader, CT_TRACE_SAVED_NS);

	if (read_kind(reader, &row))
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

	if (!is_note && !reader->header.separator)
		return seek_header(reader, text);
	status = ct_csv_split(text, (char)(is_note ? 0 : reader->header.separator), &reader->record,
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
	int status = ct_csv_read(path, MAX_BYTES, &reader.input, error);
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
