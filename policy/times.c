/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/times.h"

#include <stdio.h>
#include <string.h>

#include "base/format.h"
#include "base/quantity.h"
#include "base/text.h"

/* A knot's size is a float, which may round up. It must still convert back to a size_t. */
#define MOST_KNOT_BYTES (SIZE_MAX / 2)

/* Reads one item, such as "start 6.5" or "4KiB 0.55", into `times`. */
static bool parse_item(char *item, struct ct_times *times, struct ct_error *error)
{
	char *space = strrchr(item, ' ');
	double value;
	size_t bytes;

	if (!space || ct_parse_decimal(space + 1, &value, error))
		return false;
	*space = '\0';
	if (ct_name_is(item, "start"))
		times->start_us = (float)value;
	else if (ct_name_is(item, "loss"))
		times->loss = (float)value;
	else if (times->knot_count == CT_MAX_KNOTS || ct_parse_size(item, &bytes, error) ||
		 bytes > MOST_KNOT_BYTES ||
		 (float)bytes <=
			 (times->knot_count ? times->knots[times->knot_count - 1].bytes : 0))
		return false;
	else
		times->knots[times->knot_count++] = (struct ct_knot){ (float)bytes, (float)value };
	return true;
}

int ct_times_parse(const char *text, struct ct_times *times, struct ct_error *error)
{
	bool is_valid = true;
	char item[40];

	*times = (struct ct_times){ 0 };
	for (const char *rest = text; *rest && is_valid;)
		is_valid = ct_text_take(&rest, ",", item, sizeof(item)) &&
			   parse_item(item, times, error);
	if (is_valid && times->knot_count)
		return 0;
	return ct_fail(error, EX_DATAERR,
		       "'%.80s' is not a row of times; write up to %d rising sizes, as in "
		       "'start 6.5, loss 0.1, 4KiB 0.55, 1MiB 11.7'",
		       text, CT_MAX_KNOTS);
}

/* Enough for three significant digits: a row of a strided copy can take under a nanosecond. */
static int decimals_for(float time_us)
{
	double scaled = time_us;
	int decimals = 0;

	for (; decimals < 6 && scaled < 99.95; decimals++)
		scaled *= 10;
	return decimals;
}

struct ct_times_text ct_times_text(const struct ct_times *times)
{
	struct ct_times_text spelt = { "" };
	char *end = spelt.text;

	if (times->knot_count)
		end += sprintf(end, "start %.1f", times->start_us);
	if (times->knot_count && times->loss >= 0.05)
		end += sprintf(end, ", loss %.1f", times->loss);
	for (const struct ct_knot *knot = times->knots; knot < times->knots + times->knot_count;
	     knot++)
		end += sprintf(end, ", %s %.*f", ct_size_text((size_t)knot->bytes).text,
			       decimals_for(knot->each_us), knot->each_us);
	return spelt;
}
