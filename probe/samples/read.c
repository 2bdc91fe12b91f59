/* From a samples file to recordings: which lines are notes, headers and rows, and whose. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/text.h"
#include "probe/samples/row.h"

#define MAX_TITLE_LINES 100
#define PADDING CT_CSV_DELIMITERS " "

enum note {
	NOTE_GPU = 1,
	NOTE_UUID,
	NOTE_CUDA,
	NOTE_DRIVER,
	NOTE_CPU,
	NOTE_TIME,
	NOTE_METHOD,
	NOTE_SETTINGS,
	NOTE_MEMORY_CEILING,
	NOTE_LINK_CEILING,
	NOTE_DROPPED,
	NOTE_END,
};

static const char *const note_names[NOTE_END] = {
	[NOTE_GPU] = "gpu",
	[NOTE_UUID] = "uuid",
	[NOTE_CUDA] = "cuda",
	[NOTE_DRIVER] = "driver",
	[NOTE_CPU] = "cpu",
	[NOTE_TIME] = "time",
	[NOTE_METHOD] = "method",
	[NOTE_SETTINGS] = "settings",
	[NOTE_MEMORY_CEILING] = "memory_ceiling_gb_s",
	[NOTE_LINK_CEILING] = "link_ceiling_gb_s",
	[NOTE_DROPPED] = "dropped",
};

struct reader {
	const struct ct_input *input;
	struct ct_samples *samples;
	struct ct_error *error;

	unsigned line;
	struct ct_csv_record record;
	struct ct_header header; /* without a delimiter until the first one */
	struct ct_csv_notation notation;
	unsigned title_line, title_count; /* lines that only a header after them can excuse */

	struct ct_recording recording; /* the one being read */
	unsigned recording_line;
	unsigned note_lines[NOTE_END];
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

/* Moves `recording` into `samples`. A second one of a GPU and CUDA version adds repeats. */
static int keep_recording(struct ct_samples *samples, struct ct_recording *recording,
			  struct ct_error *error)
{
	const struct ct_gpu *gpu = &recording->origin.gpu;
	struct ct_recording *kept;

	for (size_t i = 0; i < samples->count; i++) {
		kept = &samples->recordings[i];
		if (kept->origin.gpu.cuda != gpu->cuda ||
		    ct_uuid_compare(kept->origin.gpu.uuid, gpu->uuid) != 0)
			continue;
		for (size_t row = 0; row < recording->count; row++)
			if (!ct_recording_add(kept, &recording->samples[row]))
				return ct_fail_memory(error);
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

static int copy_text(char *to, size_t capacity, const char *text)
{
	ct_text_copy(to, capacity, text);
	return 0;
}

static int add_dropped(struct ct_recording *recording, const char *text, struct ct_error *error)
{
	int strategy, status = ct_word_parse(&ct_strategies, text, &strategy, error);

	if (status == 0)
		recording->dropped |= 1U << strategy;
	return status;
}

static int set_note(struct ct_recording *recording, enum note note, const char *text,
		    struct ct_error *error)
{
	struct ct_origin *origin = &recording->origin;
	struct ct_gpu *gpu = &origin->gpu;

	switch (note) {
	case NOTE_GPU:
		return copy_text(gpu->name, sizeof(gpu->name), text);
	case NOTE_UUID:
		return copy_text(gpu->uuid, sizeof(gpu->uuid), text);
	case NOTE_CUDA:
		return ct_parse_cuda(text, &gpu->cuda, error);
	case NOTE_DRIVER:
		return copy_text(gpu->driver, sizeof(gpu->driver), text);
	case NOTE_CPU:
		return copy_text(gpu->cpu, sizeof(gpu->cpu), text);
	case NOTE_TIME:
		return ct_parse_time(text, &origin->time_s, error);
	case NOTE_METHOD:
		return copy_text(origin->method, sizeof(origin->method), text);
	case NOTE_SETTINGS:
		return copy_text(origin->settings, sizeof(origin->settings), text);
	case NOTE_MEMORY_CEILING:
		return ct_parse_decimal(text, &recording->memory_ceiling_gb_s, error);
	case NOTE_LINK_CEILING:
		return ct_parse_decimal(text, &recording->link_ceiling_gb_s, error);
	case NOTE_DROPPED:
		return add_dropped(recording, text, error);
	case NOTE_END:
		break;
	}
	return 0;
}

/* A spreadsheet pads a note with empty cells, and may give its value a cell of its own. */
static const char *without_padding(char *text)
{
	size_t length = strlen(text);

	while (length > 0 && strchr(PADDING, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, PADDING);
}

/* `text` is what follows the '#'. Anything but a known key is a comment. */
static int read_note(struct reader *reader, char *text)
{
	static const struct ct_words notes = CT_WORDS("key", note_names);
	const char *key = strsep(&text, ":");
	int note = text ? ct_word_find(&notes, key) : 0, status = 0;

	if (note < NOTE_GPU || note >= NOTE_END)
		return 0;
	if (note == NOTE_GPU && (reader->note_lines[NOTE_GPU] || reader->recording.count))
		status = end_recording(reader);
	if (status)
		return status;
	if (reader->note_lines[note] && note != NOTE_DROPPED)
		status = ct_fail(reader->error, EX_DATAERR,
				 "'%s' is set twice (first on line %u); start each GPU with a "
				 "'# gpu:' line",
				 note_names[note], reader->note_lines[note]);
	else
		status = set_note(&reader->recording, note, without_padding(text), reader->error);
	reader->note_lines[note] = reader->line;
	return blame(reader, reader->line, status);
}

static int end_table(struct reader *reader)
{
	const struct ct_csv_mark *mark = ct_csv_ambiguity(&reader->notation);

	if (mark)
		return blame(reader, mark->doubt_line,
			     ct_fail(reader->error, EX_DATAERR,
				     "'%s' is ambiguous (decimals or thousands?); save the numbers "
				     "without separators for thousands, or with a decimal point",
				     mark->doubt.text));
	reader->notation = (struct ct_csv_notation){ 0 };
	return 0;
}

static int refuse_title(const struct reader *reader)
{
	return blame(reader, CT_MAX(reader->title_line, 1),
		     ct_fail(reader->error, EX_DATAERR, "%s",
			     reader->header.delimiter
				     ? "not a row of the table; start a comment with '#'"
				     : "no header; the rows must follow a line such as "
				       "'route,count,bytes,strategy,latency_us'"));
}

static int read_row(struct reader *reader)
{
	struct ct_sample sample;
	int status;

	if (reader->title_count)
		return refuse_title(reader);
	status = ct_sample_parse(&reader->header, &reader->record, reader->line, &reader->notation,
				 &sample, reader->error);
	if (status == 0 && !ct_recording_add(&reader->recording, &sample))
		status = ct_fail_memory(reader->error);
	return blame(reader, reader->line, status);
}

static int split(struct reader *reader, const char *text, char delimiter)
{
	return blame(reader, reader->line,
		     ct_csv_split(text, delimiter, &reader->record, reader->error));
}

/* The header shows the delimiter, which can thus differ between files that were joined. */
static int read_other(struct reader *reader, const char *text)
{
	size_t filled = 0;

	for (const char *delimiter = CT_CSV_DELIMITERS; *delimiter; delimiter++) {
		if (split(reader, text, *delimiter))
			continue;
		if (ct_header_recognise(&reader->record)) {
			int status = end_table(reader);

			reader->title_count = 0;
			return status ? status
				      : blame(reader, reader->line,
					      ct_header_parse(&reader->record, *delimiter,
							      &reader->header, reader->error));
		}
		filled = CT_MAX(filled, reader->record.filled);
	}
	if (split(reader, text, reader->header.delimiter))
		return EX_DATAERR;
	/* Under a header, a line with this much in it is a faulty row, not the next file's title.
	 */
	if (reader->header.delimiter && filled > 3)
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
	if (!reader->header.delimiter)
		return read_other(reader, text);
	status = split(reader, text, reader->header.delimiter);
	if (status == 0 && ct_header_route(&reader->header, &reader->record))
		return read_row(reader);
	return read_other(reader, text);
}

static int read_lines(struct reader *reader)
{
	int status = 0;

	for (const char *text = reader->input->text; *text && !status; text = reader->record.next) {
		if (strncmp(text, "\xef\xbb\xbf", 3) == 0) /* where files were joined */
			text += 3;
		status = read_line(reader, text);
		reader->line += reader->record.lines;
	}
	if (status == 0 && (reader->title_count || !reader->header.delimiter))
		status = refuse_title(reader);
	if (status == 0)
		status = end_table(reader);
	return status ? status : end_recording(reader);
}

int ct_samples_parse(const struct ct_input *input, struct ct_samples *samples,
		     struct ct_error *error)
{
	struct reader reader = {
		.input = input, .samples = samples, .error = error, .line = 1, .recording_line = 1
	};
	int status;

	*samples = (struct ct_samples){ 0 };
	status = read_lines(&reader);
	free(reader.recording.samples);
	if (status)
		ct_samples_free(samples);
	return status;
}

int ct_samples_read(const char *path, struct ct_samples *samples, struct ct_error *error)
{
	struct ct_input input;
	int status = ct_input_read_lines(path, CT_SAMPLES_MAX_BYTES, CT_SAMPLES_MAX_LINES, &input,
					 error);

	*samples = (struct ct_samples){ 0 };
	if (status == 0)
		status = ct_samples_parse(&input, samples, error);
	ct_input_free(&input);
	return status;
}
