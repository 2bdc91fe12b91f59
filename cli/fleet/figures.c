/* SPDX-License-Identifier: Apache-2.0 */
/* The names and units of what a fleet is compared by. */
#include <stdio.h>

#include "cli/fleet/fleet.h"
#include "cli/phrase.h"

static const struct {
	const char *key, *name, *unit;
} others[CT_FIGURE_END] = {
	[CT_CE_RATE] = { "ce_gb_s", "copy engine rate", "GB/s" },
	[CT_CE_LATENCY] = { "ce_latency_us", "copy engine latency", "us" },
	[CT_SM_LATENCY] = { "sm_latency_us", "SM latency", "us" },
	[CT_THRESHOLD] = { "threshold_bytes", "threshold", NULL },
	[CT_LINK_GENERATION] = { "link_generation", "link generation", NULL },
	[CT_LINK_WIDTH] = { "link_width", "link width", NULL },
};

static struct ct_short_text label(int figure, const char *after_route, const char *otherwise)
{
	struct ct_short_text text;

	snprintf(text.text, sizeof(text.text), "%s%s",
		 otherwise ? otherwise : ct_word_name(&ct_routes, figure),
		 otherwise ? "" : after_route);
	return text;
}

struct ct_short_text ct_figure_key(int figure)
{
	return label(figure, "_gb_s", others[figure].key);
}

struct ct_short_text ct_figure_name(int figure)
{
	return label(figure, " peak", others[figure].name);
}

struct ct_short_text ct_figure_value(int figure, double value)
{
	const char *unit = figure < CT_ROUTE_END ? "GB/s" : others[figure].unit;
	struct ct_short_text text;

	if (figure == CT_THRESHOLD)
		return ct_threshold_phrase(value < (double)SIZE_MAX ? (size_t)value : SIZE_MAX);
	if (unit)
		return ct_amount_phrase(value, unit);
	snprintf(text.text, sizeof(text.text), "%s%.0f", figure == CT_LINK_WIDTH ? "x" : "", value);
	return text;
}
