/* SPDX-License-Identifier: Apache-2.0 */
/* From a samples file to recordings: which lines are notes, headers and rows, and whose. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "probe/samples/row.h"

#define MAX_TITLE_LINES 100
#define MAX_NOTES 24
#define PADDING CT_CSV_SEPARATORS " "

struct reader {
	const struct ct_input *input;
	struct ct_samples *samples;
	struct ct_error *error;

	unsigned line;
	struct ct_csv_record record;
	struct ct_table table;
	unsigned title_line, title_count; /* lines that only a header after them can excuse */

	struct ct_recording recording; /* the one being read */
	unsigned recording_line;
	unsigned note_lines[MAX_NOTES];
};

static int blame(const struct reader *reader, unsigned line, int status)
{
	return ct_input_blame(reader->input, line, status, reader->error);
}

/* The least from which a crossover can be found: two strategies, each at two sizes. */
static bool can_be_fitted(const struct ct_recording *recording)
{
	size_t first_bytes[CT_ROUTE_END][CT_STRATEGY_END] = { 0 };
	unsigned with_two_sizes[CT_ROUTE_END] = { 0 };

	for (size_t i = 0; i < recording->count; i++) {
		const struct ct_sample *sample = &recording->samples[i];
		size_t *first = &first_bytes[sample->route][sample->strategy];

		if (!*first)
			*first = sample->bytes;
		else if (*first != sample->bytes)
			with_two_sizes[sample->route] |= 1U << sample->strategy;
		if (__builtin_popcount(with_two_sizes[sample->route]) >= 2)
			return true;
	}
	return false;
}

static int check_recording(const struct ct_recording *recording, struct ct_error *error)
{
	if (!*recording->origin.gpu.uuid)
		return ct_fail(error, EX_DATAERR,
			       "the samples do not say which GPU they are from; add a line "
			       "'# uuid: GPU-...' with the UUID from 'nvidia-smi -L'");
	if (!recording->origin.gpu.cuda)
		return ct_fail(
			error, EX_DATAERR,
			"the samples do not say which CUDA version they are from; add a line "
			"such as '# cuda: 13.2' with the version from 'nvidia-smi'");
	if (!can_be_fitted(recording))
		return ct_fail(error, EX_DATAERR,
			       "too few rows (%zu) to fit; measure at least two strategies at two "
			       "sizes on one route",
			       recording->count);
	return 0;
}

/* Notes that the first recording lacks. */
static void fill_in_notes(struct ct_recording *kept, const struct ct_recording *later, int route)
{
	if (!kept->staging[route].step_count)
		kept->staging[route] = later->staging[route];
	ct_for_each_strided_form(form)
		ct_for_each_strategy(strategy)
			if (!ct_strided_times(kept, form)[route][strategy].knot_count)
				ct_strided_times(kept, form)[route][strategy] =
					ct_strided_times(later, form)[route][strategy];
}

/* Moves `recording` into `samples`. A second one of a GPU and CUDA version adds repeats. */
static int keep_recording(struct ct_samples *samples, struct ct_recording *recording,
			  struct ct_error *error)
{
	struct ct_recording *kept = ct_samples_find(samples, &recording->origin.gpu);

	if (kept) {
		for (size_t row = 0; row < recording->count; row++)
			if (!ct_recording_add(kept, &recording->samples[row]))
				return ct_fail_memory(error);
		ct_for_each_route(route)
			fill_in_notes(kept, recording, route);
		for (int task = 1; task < CT_HOST_TASK_END; task++)
			if (!kept->host_threads[task].step_count)
				kept->host_threads[task] = recording->host_threads[task];
		kept->dropped |= recording->dropped;
		free(recording->samples);
		return 0;
	}
	if (samples->count == CT_POLICY_MAX_ENTRIES)
		return ct_fail(error, EX_DATAERR, "too many GPUs, the limit is %d; split the file",
			       CT_POLICY_MAX_ENTRIES);
	kept = ct_array_grow(samples->recordings, samples->count, sizeof(*kept));
	if (!kept)
		return ct_fail_memory(error);
	samples->recordings = kept;
	kept[samples->count++] = *recording;
	return 0;
}

static int end_recording(struct reader *reader)
{
	int status = check_recording(&reader->recording, reader->error);

	if (status == 0)
		status = keep_recording(reader->samples, &reader->recording, reader->error);
	if (status)
		return blame(reader, reader->recording_line, status);
	reader->recording = (struct ct_recording){ 0 };
	reader->recording_line = reader->line;
	memset(reader->note_lines, 0, sizeof(reader->note_lines));
	return 0;
}

static int add_dropped(struct ct_recording *recording, const char *text, struct ct_error *error)
{
	int strategy, status = ct_word_parse(&ct_strategies, text, &strategy, error);

	if (status == 0)
		recording->dropped |= 1U << strategy;
	return status;
}

/* A spreadsheet takes a row's commas for the ends of cells, and may put another mark there. */
static const char *with_commas(char *text)
{
	for (char *mark = text; mark && (mark = strpbrk(mark, CT_CSV_SEPARATORS));)
		*mark++ = ',';
	return text ? ct_skip_blanks(text) : "";
}

/* `text` starts with one of `words`, whose value is the index into `rows`. */
static int add_steps(const struct ct_words *words, struct ct_steps *rows, bool has_chunks,
		     char *text, struct ct_error *error)
{
	int row, status = ct_word_parse(words, strsep(&text, ":"), &row, error);

	return status ? status : ct_steps_parse(with_commas(text), &rows[row], has_chunks, error);
}

static int add_strided(struct ct_recording *recording, int form, char *text, struct ct_error *error)
{
	int route, strategy, status = ct_word_parse(&ct_routes, strsep(&text, ":"), &route, error);

	if (status == 0)
		status = ct_word_parse(&ct_strategies, text ? strsep(&text, ":") : "", &strategy,
				       error);
	return status ? status
		      : ct_times_parse(with_commas(text),
				       &ct_strided_times(recording, form)[route][strategy], error);
}

/* A spreadsheet pads a note with empty cells, and may give its value a cell of its own. */
static char *without_padding(char *text)
{
	size_t length = strlen(text);

	while (length > 0 && strchr(PADDING, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, PADDING);
}

/* `text` is what follows the '#'. Anything but a known key is a comment. */
static int read_note(struct reader *reader, char *text)
{
	const char *key = strsep(&text, ":");
	int note = text ? ct_word_find(&ct_notes, key) : 0, status = 0;
	const struct ct_field *field = (const struct ct_field *)ct_notes.rows + note;

	if (!note)
		return 0;
	text = without_padding(text);
	if (ct_name_is(key, "gpu") && (reader->note_lines[note] || reader->recording.count))
		status = end_recording(reader);
	if (status)
		return status;
	if (ct_name_is(key, "dropped"))
		status = add_dropped(&reader->recording, text, reader->error);
	else if (ct_name_is(key, "staging"))
		status =
			add_steps(&ct_routes, reader->recording.staging, true, text, reader->error);
	else if (ct_name_is(key, "host_threads"))
		status = add_steps(&ct_host_tasks, reader->recording.host_threads, false, text,
				   reader->error);
	else if (ct_name_is(key, ct_times_key(COPYTUNE_FORM_STRIDED)))
		status =
			add_strided(&reader->recording, COPYTUNE_FORM_STRIDED, text, reader->error);
	else if (ct_name_is(key, ct_times_key(COPYTUNE_FORM_HOST_STRIDED)))
		status = add_strided(&reader->recording, COPYTUNE_FORM_HOST_STRIDED, text,
				     reader->error);
	else if (reader->note_lines[note])
		status = ct_fail(reader->error, EX_DATAERR,
				 "'%s' is set twice (first on line %u); start each GPU with a "
				 "'# gpu:' line",
				 field->name, reader->note_lines[note]);
	else
		status = ct_field_parse(field, &reader->recording, text, reader->error);
	reader->note_lines[note] = reader->line;
	return blame(reader, reader->line, status);
}

static int refuse_title(const struct reader *reader)
{
	return ct_input_refuse(reader->input, CT_MAX(reader->title_line, 1), reader->error, "%s",
			       reader->table.header.separator
				       ? "not a row of the table; start a comment with '#'"
				       : "no header; the rows must follow a line such as "
					 "'route,count,bytes,strategy,latency_us'");
}

static int read_row(struct reader *reader)
{
	struct ct_sample sample;
	int status;

	if (reader->title_count)
		return refuse_title(reader);
	status = ct_sample_parse(&reader->table, &reader->record, reader->line, &sample,
				 reader->error);
	if (status == 0 && !ct_recording_add(&reader->recording, &sample))
		status = ct_fail_memory(reader->error);
	return blame(reader, reader->line, status);
}

static int split(struct reader *reader, const char *text, char separator)
{
	return blame(reader, reader->line,
		     ct_csv_split(text, separator, &reader->record, reader->error));
}

static int read_header(struct reader *reader)
{
	reader->title_count = 0;
	if (ct_table_check_marks(&reader->table, reader->input, reader->error))
		return EX_DATAERR;
	reader->table = (struct ct_table){ 0 };
	return blame(reader, reader->line,
		     ct_csv_parse_header(&reader->record, &ct_columns, CT_REQUIRED_COLUMNS,
					 &reader->table.header, reader->error));
}

/* The header names the separator, which can thus differ between files that were joined. */
static int read_other(struct reader *reader, const char *text)
{
	size_t filled = 0;

	for (const char *separator = CT_CSV_SEPARATORS; *separator; separator++) {
		if (split(reader, text, *separator))
			continue;
		if (ct_csv_is_header(&reader->record, &ct_columns))
			return read_header(reader);
		filled = CT_MAX(filled, reader->record.filled);
	}
	if (split(reader, text, reader->table.header.separator))
		return EX_DATAERR;
	/* Under a header, a line this full is a faulty row, not the next file's title. */
	if (reader->table.header.separator && filled > 3)
		return read_row(reader);
	if (reader->title_count++ == 0)
		reader->title_line = reader->line;
	return reader->title_count > MAX_TITLE_LINES ? refuse_title(reader) : 0;
}

/* Leaves `reader->record` saying where the next line starts. */
static int read_line(struct reader *reader, const char *text)
{
	const char *start = text + strspn(text, PADDING "\"");
	int status;

	if (*start == '#' || strchr("\r\n", *start)) {
		char *mark;

		status = split(reader, text, '\0');
		mark = status ? NULL : strchr(reader->record.cells[0], '#');
		return mark ? read_note(reader, mark + 1) : status;
	}
	if (!reader->table.header.separator)
		return read_other(reader, text);
	status = split(reader, text, reader->table.header.separator);
	if (status == 0 && ct_word_find(&ct_routes, ct_csv_cell(&reader->table.header,
								&reader->record, CT_COLUMN_ROUTE)))
		return read_row(reader);
	return read_other(reader, text);
}

static int read_lines(struct reader *reader)
{
	int status = 0;

	for (const char *text = reader->input->text; *text && !status; text = reader->record.next) {
		status = read_line(reader, ct_name_skip(text, CT_BYTE_ORDER_MARK));
		reader->line += reader->record.lines;
	}
	if (status == 0 && (reader->title_count || !reader->table.header.separator))
		status = refuse_title(reader);
	if (status == 0)
		status = ct_table_check_marks(&reader->table, reader->input, reader->error);
	return status ? status : end_recording(reader);
}

int ct_samples_parse(const struct ct_input *input, struct ct_samples *samples,
		     struct ct_error *error)
{
	struct reader reader = {
		.input = input, .samples = samples, .error = error, .line = 1, .recording_line = 1
	};
	int status = read_lines(&reader);

	free(reader.recording.samples);
	if (status)
		ct_samples_free(samples);
	return status;
}

int ct_samples_read(const char *path, struct ct_samples *samples, struct ct_error *error)
{
	struct ct_input input;
	int status = ct_csv_read(path, CT_SAMPLES_MAX_BYTES, &input, error);

	if (status == 0 && ct_input_line(&input, input.length) > CT_SAMPLES_MAX_LINES + 1)
		status = ct_fail(error, EX_DATAERR,
				 "%s: too many lines, the limit is %d; split the file", path,
				 CT_SAMPLES_MAX_LINES);
	if (status == 0)
		status = ct_samples_parse(&input, samples, error);
	else
		ct_samples_free(samples);
	ct_input_free(&input);
	return status;
}
