/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/samples/csv.h"

#include <assert.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static int convert_utf16(struct ct_input *input, struct ct_error *error)
{
	size_t left = input->length, room = input->length / 2 * 3;
	char *text = calloc(room + 1, 1), *in = input->text, *out = text;
	iconv_t utf16 = iconv_open("UTF-8", "UTF-16");
	bool converted = text && utf16 != (iconv_t)-1 && iconv(utf16, &in, &left, &out, &room) == 0;
	int status = converted ? 0
			       : ct_fail(error, EX_DATAERR,
					 "%s: cannot read its UTF-16: %m; save it as UTF-8",
					 input->name);

	if (utf16 != (iconv_t)-1)
		iconv_close(utf16);
	free(input->text);
	input->text = text;
	input->length = (size_t)(out - text);
	return status;
}

int ct_csv_decode(struct ct_input *input, struct ct_error *error)
{
	if ((!strncmp(input->text, "\xff\xfe", 2) || !strncmp(input->text, "\xfe\xff", 2)) &&
	    convert_utf16(input, error))
		return EX_DATAERR;
	if (strlen(input->text) < input->length)
		return ct_input_refuse(input, ct_input_line(input, strlen(input->text)), error,
				       "a NUL byte, so this is not text; save the file as UTF-8");
	return 0;
}

int ct_csv_read(const char *path, size_t limit_bytes, struct ct_input *input,
		struct ct_error *error)
{
	int status = ct_input_read(path, limit_bytes, input, error);

	return status ? status : ct_csv_decode(input, error);
}

static bool ends_line(char c)
{
	return c == '\0' || c == '\n' || c == '\r';
}

static const char *skip_padding(const char *text, char separator)
{
	while (*text == ' ' || (*text == '\t' && separator != '\t'))
		text++;
	return text;
}

/* Copies the cell at `record->next` to `*out`. Quotes count only in a cell that starts with one. */
static int take_cell(struct ct_csv_record *record, char separator, char **out,
		     struct ct_error *error)
{
	const char *in = skip_padding(record->next, separator);
	const char *limit = record->bytes + sizeof(record->bytes) - 1;
	bool has_quotes = *in == '"', quoted = false;
	char *cell = *out, *end = cell;

	for (; *in && end < limit && (quoted || (*in != separator && !ends_line(*in))); in++) {
		if (has_quotes && *in == '"' && !(quoted && in[1] == '"')) {
			quoted = !quoted;
			continue;
		}
		in += quoted && *in == '"';
		record->lines += *in == '\n' || (*in == '\r' && in[1] != '\n');
		*end++ = *in;
	}
	if (quoted)
		return ct_fail(error, EX_DATAERR, "a quote is never closed; close or remove it");
	if (end >= limit || record->count == CT_CSV_MAX_CELLS)
		return ct_fail(error, EX_DATAERR,
			       "the line is too long, the limits are %zu KiB and %d cells; check "
			       "that it is the right file",
			       CT_CSV_MAX_RECORD_BYTES / CT_KIB, CT_CSV_MAX_CELLS);
	while (end > cell && (end[-1] == ' ' || end[-1] == '\t'))
		end--;
	while (end - cell >= 2 && end[-2] == '\xc2' && end[-1] == '\xa0') /* no-break space */
		end -= 2;
	*end = '\0';
	*out = end + 1;
	record->cells[record->count++] = cell;
	record->filled += end > cell;
	record->next = in;
	return 0;
}

int ct_csv_split(const char *text, char separator, struct ct_csv_record *record,
		 struct ct_error *error)
{
	char *out = record->bytes;
	int status;

	record->separator = separator;
	record->count = record->filled = 0;
	record->lines = 1;
	record->next = text;
	while ((status = take_cell(record, separator, &out, error)) == 0 &&
	       !ends_line(*record->next))
		record->next++;
	record->next += *record->next == '\r';
	record->next += *record->next == '\n';
	return status;
}

/* The column that a cell of the header names, or 0. */
static int find_column(const struct ct_words *columns, const char *cell)
{
	struct ct_short_text name;

	ct_text_copy(name.text, sizeof(name.text), ct_skip_blanks(cell));
	for (char *space = strchr(name.text, ' '); space; space = strchr(space, ' '))
		*space = '_';
	return ct_word_find(columns, name.text);
}

bool ct_csv_is_header(const struct ct_csv_record *record, const struct ct_words *columns)
{
	size_t known = 0;

	for (size_t i = 0; i < record->count; i++)
		known += find_column(columns, record->cells[i]) != 0;
	return known >= 3;
}

static int refuse_missing(const struct ct_csv_record *record, const char *name,
			  struct ct_error *error)
{
	for (size_t i = 0; i < record->count; i++)
		if (ct_name_resembles(record->cells[i], name))
			return ct_fail(error, EX_DATAERR,
				       "unknown column '%.60s'; did you mean '%s'?",
				       record->cells[i], name);
	return ct_fail(error, EX_DATAERR, "the header has no column '%s'; add it", name);
}

int ct_csv_parse_header(const struct ct_csv_record *record, const struct ct_words *columns,
			unsigned required, struct ct_csv_header *header, struct ct_error *error)
{
	assert(columns->end <= (int)CT_LENGTH(header->places));
	*header = (struct ct_csv_header){ .separator = record->separator,
					  .cell_count = record->count };
	for (size_t i = 0; i < record->count; i++) {
		int column = find_column(columns, record->cells[i]);

		if (column && header->places[column])
			return ct_fail(error, EX_DATAERR,
				       "the column '%s' is there twice; remove one",
				       ct_word_name(columns, column));
		header->places[column] = i + 1;
	}
	for (int column = 1; column < columns->end; column++)
		if (required & 1U << column && !header->places[column])
			return refuse_missing(record, ct_word_name(columns, column), error);
	return 0;
}

const char *ct_csv_cell(const struct ct_csv_header *header, const struct ct_csv_record *record,
			int column)
{
	size_t place = header->places[column];

	return place && place <= record->count ? record->cells[place - 1] : "";
}

/* The length of a mark at `text` that has a group of exactly three digits after it, or 0. */
static size_t group_mark_length(const char *text)
{
	/* Besides ASCII: the no-break space, its narrow form, and the typographic apostrophe. */
	static const char marks[][4] = { ",",           ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf",
					 "\xe2\x80\x99" };

	for (size_t i = 0; i < CT_LENGTH(marks); i++) {
		if (*text == *marks[i] && strncmp(text, marks[i], strlen(marks[i])) == 0 &&
		    strspn(text + strlen(marks[i]), DIGITS) == 3)
			return strlen(marks[i]);
	}
	return 0;
}

struct ct_csv_number ct_csv_undress(const char *text)
{
	struct ct_csv_number number = { 0 };
	const char *digits = text + (*text == '+'), *first = digits + strspn(digits, DIGITS),
		   *rest = first;
	int length = (int)CT_MIN(first - digits, 40);
	bool may_group = length && length <= 3 && *digits != '0' && group_mark_length(first);
	bool is_lone = may_group && strchr(".,", *first) && first[4] != '.' && first[4] != ',';

	memcpy(number.plain, digits, (size_t)length);
	for (size_t mark; may_group && !is_lone && length < 40 && *rest == *first &&
			  (mark = group_mark_length(rest));
	     length += 3) {
		memcpy(number.plain + length, rest + mark, 3);
		rest += mark + 3;
	}
	if ((*rest == '.' || *rest == ',') && (rest == first || *rest != *first))
		number.mark = *rest++;
	number.is_doubtful = is_lone && !first[4];
	if (number.mark)
		number.plain[length++] = '.';
	memcpy(number.plain + length, rest,
	       strnlen(rest, sizeof(number.plain) - 1 - (size_t)length));
	return number;
}
