/* SPDX-License-Identifier: Apache-2.0 */
#include "base/phrase.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

struct ct_short_text ct_figure_phrase(double value)
{
	struct ct_short_text label;

	snprintf(label.text, sizeof(label.text), "%.*f", (value < 99.95) + (value < 9.995), value);
	return label;
}

struct ct_short_text ct_bytes_phrase(size_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct ct_short_text label;
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 1024; unit++)
		value /= 1024;
	snprintf(label.text, sizeof(label.text), "%.*g %s", value < 999.5 ? 3 : 4, value,
		 units[unit]);
	return label;
}

struct ct_short_text ct_duration_phrase(double time_ns)
{
	double time_ms = fabs(time_ns) / 1e6;
	bool is_long = time_ms >= 999.5;
	struct ct_short_text label;

	snprintf(label.text, sizeof(label.text), "%s%.24s %s",
		 time_ns < 0 && time_ms >= 0.005 ? "-" : "",
		 ct_figure_phrase(is_long ? time_ms / 1e3 : time_ms).text, is_long ? "s" : "ms");
	return label;
}
