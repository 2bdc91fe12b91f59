/* SPDX-License-Identifier: Apache-2.0 */
#include "base/quantity.h"

#include <string.h>

#include "base/text.h"

#define LAST_TIME_S 253402300799 /* the end of 9999, the last year with four digits */

struct unit {
	char name[8];
	uint64_t factor; /* 0 ends the list */
};

struct kind {
	const char *what, *example;
	const struct unit *units;
};

static const struct unit size_units[] = {
	{ "kib", CT_KIB }, { "mib", CT_MIB }, { "b", 1 },       { "", 1 },        { "byte", 1 },
	{ "bytes", 1 },    { "k", CT_KIB },   { "kb", CT_KIB }, { "ki", CT_KIB }, { "m", CT_MIB },
	{ "mb", CT_MIB },  { "mi", CT_MIB },  { "g", CT_GIB },  { "gb", CT_GIB }, { "gib", CT_GIB },
	{ "gi", CT_GIB },  { "", 0 },
};

/* No "m": it is minutes to some and months or milliseconds to others. */
static const struct unit duration_units[] = {
	{ "us", 1 },
	{ "\xc2\xb5s", 1 },
	{ "ms", CT_MS },
	{ "", CT_SECOND },
	{ "s", CT_SECOND },
	{ "sec", CT_SECOND },
	{ "second", CT_SECOND },
	{ "seconds", CT_SECOND },
	{ "min", CT_MINUTE },
	{ "minute", CT_MINUTE },
	{ "minutes", CT_MINUTE },
	{ "h", CT_HOUR },
	{ "hour", CT_HOUR },
	{ "hours", CT_HOUR },
	{ "d", CT_DAY },
	{ "day", CT_DAY },
	{ "days", CT_DAY },
	{ "", 0 },
};

static const struct unit no_units[] = { { "", 1 }, { "", 0 } };
static const struct unit millionths[] = { { "", 1000000 }, { "", 0 } };

static const struct kind size_kind = { "size", "262144, 256KiB or 1.5MiB", size_units };
static const struct kind duration_kind = { "duration", "50us, 2ms, 4s, 5min, 6h or 30d",
					   duration_units };
static const struct kind count_kind = { "count", "1 or 1024", no_units };
static const struct kind decimal_kind = { "number", "7 or 7.25", millionths };

static int refuse(const struct kind *kind, const char *text, const char *cause,
		  struct ct_error *error)
{
	return ct_fail(error, EX_DATAERR, "'%.60s': %s; write a %s such as %s", text, cause,
		       kind->what, kind->example);
}

static int parse(const struct kind *kind, const char *text, uint64_t *value, struct ct_error *error)
{
	const char *digits = ct_skip_blanks(text), *point, *end;
	const struct unit *unit = kind->units;
	uint64_t whole = 0, part = 0;
	bool overflow = false;

	if (*digits == '-')
		return ct_fail(error, EX_DATAERR,
			       "'%.60s': a %s cannot be negative; write one such as %s", text,
			       kind->what, kind->example);
	if (strchr(digits, ','))
		return refuse(kind, text, "the comma is ambiguous (decimals or thousands?)", error);
	digits += *digits == '+';
	for (point = digits; ct_is_digit(*point); point++)
		overflow |= __builtin_mul_overflow(whole, 10, &whole) ||
			    __builtin_add_overflow(whole, *point - '0', &whole);
	for (end = point + (*point == '.'); ct_is_digit(*end);)
		end++;
	if (end - digits == (*point == '.'))
		return refuse(kind, text, *digits ? "not a number" : "the value is empty", error);

	while (unit->factor && !ct_name_is(end, unit->name))
		unit++;
	if (!unit->factor)
		return refuse(kind, text, "unknown unit", error);
	/* "131.072" is a whole number where the point groups thousands. */
	if (unit->factor == 1 && end > point && !(end - point == 2 && point[1] == '0'))
		return refuse(kind, text, "the point is ambiguous in a whole number", error);

	for (const char *digit = end - 1; digit > point; digit--)
		part = (part + (uint64_t)(*digit - '0') * unit->factor) / 10;
	if (overflow || __builtin_mul_overflow(whole, unit->factor, &whole) ||
	    __builtin_add_overflow(whole, part, &whole))
		return refuse(kind, text, "too large", error);
	*value = whole;
	return 0;
}

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "CUDA hosts are 64-bit");

int ct_parse_size(const char *text, size_t *bytes, struct ct_error *error)
{
	return parse(&size_kind, text, bytes, error);
}

int ct_parse_threshold(const char *text, size_t *bytes, struct ct_error *error)
{
	if (ct_name_is(text, "never"))
		*bytes = CT_NEVER;
	else if (ct_name_is(text, "always"))
		*bytes = CT_ALWAYS;
	else
		return ct_parse_size(text, bytes, error);
	return 0;
}

int ct_parse_duration(const char *text, uint64_t *duration_us, struct ct_error *error)
{
	return parse(&duration_kind, text, duration_us, error);
}

int ct_parse_count(const char *text, size_t *count, struct ct_error *error)
{
	return parse(&count_kind, text, count, error);
}

int ct_parse_decimal(const char *text, double *value, struct ct_error *error)
{
	uint64_t scaled = 0;
	int status = parse(&decimal_kind, text, &scaled, error);

	if (status == 0)
		*value = (double)scaled / 1e6;
	return status;
}

int ct_parse_bool(const char *text, bool *value, struct ct_error *error)
{
	if (ct_text_to_bool(text, value))
		return 0;
	return ct_fail(error, EX_DATAERR, "'%.60s' is not a switch; write true or false", text);
}

/* Takes one to `most` digits off `*text`, or returns -1. */
static int take_digits(const char **text, int most)
{
	int value = ct_is_digit(**text) ? 0 : -1;

	for (; most > 0 && ct_is_digit(**text); most--)
		value = 10 * value + *(*text)++ - '0';
	return value;
}

/* Takes one of the characters in `set` off `*text`, if it is there. */
static bool take(const char **text, const char *set)
{
	if (!**text || !strchr(set, **text))
		return false;
	++*text;
	return true;
}

int ct_parse_cuda(const char *text, int *version, struct ct_error *error)
{
	const char *rest = ct_skip_blanks(text);
	int major = take_digits(&rest, 3);
	int minor = take(&rest, ".") ? take_digits(&rest, 2) : 0;

	if (major <= 0 || minor < 0 || *ct_skip_blanks(rest))
		return ct_fail(error, EX_DATAERR,
			       "'%.60s' is not a CUDA version; write one such as 13.2", text);
	*version = 1000 * major + 10 * minor;
	return 0;
}

/* Not timegm(): it takes a lock, which a child forked at that moment would wait on for ever. */
static int64_t days_since_1970(int year, int month, int day)
{
	/* Years that start in March have the leap day at their end. */
	int years = year - (month < 3), months = (month + 9) % 12;
	int leap_days = years / 4 - years / 100 + years / 400;

	return 365 * years + leap_days + (153 * months + 2) / 5 + day - 719469;
}

int ct_parse_time(const char *text, int64_t *time_s, struct ct_error *error)
{
	static const struct {
		char before[4];
		int least, most;
	} fields[] = { { "", 1970, 9999 }, { "-", 1, 12 }, { "-", 1, 31 },
		       { "Tt ", 0, 23 },   { ":", 0, 59 }, { ":", 0, 60 } };
	const char *rest = ct_skip_blanks(text);
	int value[CT_LENGTH(fields)], offset_s = 0;
	bool valid = true;

	for (size_t i = 0; i < CT_LENGTH(fields); i++) {
		value[i] = i == 0 || take(&rest, fields[i].before) ? take_digits(&rest, 4) : -1;
		valid &= value[i] >= fields[i].least && value[i] <= fields[i].most;
	}
	if (take(&rest, "."))
		take_digits(&rest, 9);
	rest = ct_skip_blanks(rest);
	if (take(&rest, "+-")) {
		int sign = rest[-1] == '-' ? -1 : 1;
		int hours = take_digits(&rest, 2);
		int minutes = take(&rest, ":") || ct_is_digit(*rest) ? take_digits(&rest, 2) : 0;

		valid &= hours >= 0 && minutes >= 0;
		offset_s = sign * 60 * (60 * hours + minutes);
	} else {
		take(&rest, "Zz");
	}
	if (!valid || *ct_skip_blanks(rest))
		return ct_fail(error, EX_DATAERR,
			       "'%.60s' is not a time; write one such as 2026-01-31T12:00:00Z",
			       text);
	*time_s = 24 * days_since_1970(value[0], value[1], value[2]) + value[3];
	*time_s = 60 * (60 * *time_s + value[4]) + value[5] - offset_s;
	*time_s = CT_MIN(CT_MAX(*time_s, 0), LAST_TIME_S);
	return 0;
}
