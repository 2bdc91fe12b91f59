#include "probe/samples/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"

static bool ends_line(char c)
{
	return c == '\0' || c == '\n' || c == '\r';
}

static const char *skip_padding(const char *text, char delimiter)
{
	while (*text == ' ' || (*text == '\t' && delimiter != '\t'))
		text++;
	return text;
}

/* Copies the cell at `record->next` to `*out`. Quotes count only in a cell that starts with one. */
static int take_cell(struct ct_csv_record *record, char delimiter, char **out,
		     struct ct_error *error)
{
	const char *in = skip_padding(record->next, delimiter);
	const char *limit = record->bytes + sizeof(record->bytes) - 1;
	bool has_quotes = *in == '"', quoted = false;
	char *cell = *out, *end = cell;

	for (; *in && end < limit && (quoted || (*in != delimiter && !ends_line(*in))); in++) {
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

int ct_csv_split(const char *text, char delimiter, struct ct_csv_record *record,
		 struct ct_error *error)
{
	char *out = record->bytes;
	int status;

	record->count = record->filled = 0;
	record->lines = 1;
	record->next = text;
	while ((status = take_cell(record, delimiter, &out, error)) == 0 &&
	       !ends_line(*record->next))
		record->next++;
	record->next += *record->next == '\r';
	record->next += *record->next == '\n';
	return status;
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

const char *ct_csv_undress(const char *text, struct ct_short_text *digits)
{
	size_t length = strspn(text, DIGITS), mark_length;
	const char *first = text + length, *rest = first;
	bool may_group = length <= 3 && *text != '0';

	if (length == 0 || !*rest || strlen(text) >= sizeof(digits->text) ||
	    strcmp(rest, ",000") == 0 || strcmp(rest, ".000") == 0)
		return text;
	memcpy(digits->text, text, length);
	for (; may_group && *rest == *first && (mark_length = group_mark_length(rest));
	     length += 3) {
		memcpy(digits->text + length, rest + mark_length, 3);
		rest += mark_length + 3;
	}
	digits->text[length] = '\0';
	if ((*rest == '.' || *rest == ',') && (rest == first || *rest != *first))
		rest += 1 + CT_MIN(strspn(rest + 1, "0"), 2);
	return *rest ? text : digits->text;
}

static const char *take_digits(const char *text, double *value)
{
	for (; ct_is_digit(*text); text++)
		*value = 10 * *value + (*text - '0');
	return text;
}

static struct ct_csv_mark *mark_of(struct ct_csv_notation *notation, char c)
{
	return c == '.' ? &notation->point : c == ',' ? &notation->comma : NULL;
}

/* Takes the groups of thousands at `text`, unless they could as well be decimals. */
static const char *take_groups(const char *text, double *value)
{
	const char *first = text;
	size_t length = group_mark_length(text);

	if ((*text == '.' || *text == ',') && length && text[4] != '.' && text[4] != ',')
		return text;
	while (length && *text == *first && group_mark_length(text) == length)
		text = take_digits(text + length, value);
	return text > first && *text == *first ? first : text;
}

int ct_csv_decimal(const char *text, unsigned line, struct ct_csv_notation *notation, double *value,
		   struct ct_error *error)
{
	const char *digits = ct_skip_blanks(text), *end;
	struct ct_csv_mark *mark;
	double scaled = 0, exponent = 0, places = 0;
	bool may_group;

	if (*digits == '-')
		return ct_fail(error, EX_DATAERR,
			       "'%.60s' is negative; correct it or remove the row", text);
	digits += *digits == '+';
	end = take_digits(digits, &scaled);
	may_group = end > digits && end - digits <= 3 && *digits != '0';
	if (may_group)
		end = take_groups(end, &scaled);
	may_group = may_group && end - digits <= 3;

	mark = mark_of(notation, *end);
	if (mark && ct_is_digit(end[1])) {
		const char *fraction = end + 1;

		end = take_digits(fraction, &scaled);
		places = (double)(end - fraction);
		if (!may_group || places != 3 || *end) {
			mark->is_decimal = true;
		} else if (!mark->doubt_line) {
			mark->doubt_line = line;
			ct_text_copy(mark->doubt.text, sizeof(mark->doubt.text), text);
		}
	}
	if (end > digits && (*end == 'e' || *end == 'E') && end[1] &&
	    ct_is_digit(end[1 + (end[1] == '-' || end[1] == '+')])) {
		bool negative = end[1] == '-';

		end = take_digits(end + 1 + !ct_is_digit(end[1]), &exponent);
		places += negative ? exponent : -exponent;
	}
	/* Dividing by a power of ten rounds once, so every spelling of a number gives the same. */
	*value = places > 0 ? scaled / pow(10, places) : scaled * pow(10, -places);
	if (end == digits || *end || !isfinite(*value))
		return ct_fail(error, EX_DATAERR,
			       "'%.60s' is not a number; write one such as 9.63, or remove the row",
			       text);
	return 0;
}

const struct ct_csv_mark *ct_csv_ambiguity(const struct ct_csv_notation *notation)
{
	const struct ct_csv_mark *point = &notation->point, *comma = &notation->comma;

	if (comma->doubt_line && (!comma->is_decimal || point->is_decimal))
		return comma;
	return point->doubt_line && comma->is_decimal ? point : NULL;
}
