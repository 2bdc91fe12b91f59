/* SPDX-License-Identifier: Apache-2.0 */
#include "base/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/quantity.h"

struct unit {
	const char *name;
	uint64_t factor;
};

/* `units` run from the largest down to a factor of 1. */
static struct ct_short_text in_largest_unit(uint64_t value, const struct unit *units)
{
	struct ct_short_text result;

	while (units->factor > 1 && (value == 0 || value % units->factor))
		units++;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", value / units->factor,
		 units->name);
	return result;
}

struct ct_short_text ct_size_text(size_t bytes)
{
	static const struct unit units[] = {
		{ "GiB", CT_GIB }, { "MiB", CT_MIB }, { "KiB", CT_KIB }, { "B", 1 }
	};

	return in_largest_unit(bytes, units);
}

struct ct_short_text ct_threshold_text(size_t bytes)
{
	if (bytes == CT_NEVER)
		return (struct ct_short_text){ "never" };
	if (bytes == CT_ALWAYS)
		return (struct ct_short_text){ "always" };
	return ct_size_text(bytes);
}

struct ct_short_text ct_duration_text(uint64_t duration_us)
{
	static const struct unit units[] = { { "d", CT_DAY },      { "h", CT_HOUR },
					     { "min", CT_MINUTE }, { "s", CT_SECOND },
					     { "ms", CT_MS },      { "us", 1 } };

	return in_largest_unit(duration_us, units);
}

struct ct_short_text ct_cuda_text(int version)
{
	struct ct_short_text result;

	snprintf(result.text, sizeof(result.text), "%d.%d", version / 1000, version % 1000 / 10);
	return result;
}

struct ct_short_text ct_time_text(int64_t time_s)
{
	struct ct_short_text result = { "" };
	time_t seconds = time_s;
	struct tm utc;

	if (time_s && gmtime_r(&seconds, &utc))
		strftime(result.text, sizeof(result.text), "%Y-%m-%dT%H:%M:%SZ", &utc);
	return result;
}

struct ct_short_text ct_figure_text(double value)
{
	struct ct_short_text result = { "" };

	if (value >= 0.05 && value < 1e12)
		snprintf(result.text, sizeof(result.text), "%.1f", value);
	return result;
}
