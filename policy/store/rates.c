/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/rates.h"

#include <stdio.h>
#include <string.h>

#include "base/quantity.h"

/* Within these limits every rate can be written with two decimals, and all fit in the text. */
#define LEAST_GB_S 0.01
#define MOST_GB_S 9999

/* The typical values are from Xeon hosts on PCIe 5. */
static const struct {
	const char *name;
	double typical_gb_s;
} rates[CT_RATE_END] = {
	[CT_RATE_UPLOAD] = { "upload", 8.5 },     [CT_RATE_DOWNLOAD] = { "download", 13 },
	[CT_RATE_ALLOC] = { "alloc", 2.8 },       [CT_RATE_REGISTER] = { "register", 3.8 },
	[CT_RATE_MEMCPY] = { "memcpy", 7 },       [CT_RATE_LONG_MEMCPY] = { "long_memcpy", 9.5 },
	[CT_RATE_PREAD] = { "pread", 4.5 },       [CT_RATE_FILE_PAGES] = { "file_pages", 30 },
	[CT_RATE_NEW_PAGES] = { "new_pages", 2 }, [CT_RATE_HUGE_PAGES] = { "huge_pages", 5.5 },
};

/* The rate that the text gives under this name, or 0. */
static double find_gb_s(const char *text, const char *name)
{
	struct ct_short_text item;
	struct ct_error unused;
	double gb_s;

	while (*text && ct_text_take(&text, ",;", item.text, sizeof(item.text))) {
		const char *value = ct_name_skip(item.text, name);

		if (value != item.text && ct_parse_decimal(value, &gb_s, &unused) == 0)
			return gb_s;
	}
	return 0;
}

bool ct_rates_parse(const char *text, double gb_s[CT_RATE_END])
{
	bool has_all = true;

	for (int rate = 0; rate < CT_RATE_END; rate++) {
		gb_s[rate] = find_gb_s(text, rates[rate].name);
		if (gb_s[rate] < LEAST_GB_S) {
			gb_s[rate] = rates[rate].typical_gb_s;
			has_all = false;
		}
	}
	return has_all;
}

void ct_rates_format(const double gb_s[CT_RATE_END], char text[CT_RATES_TEXT_BYTES])
{
	char *end = text;

	*end = '\0';
	for (int rate = 0; rate < CT_RATE_END; rate++)
		if (gb_s[rate] >= LEAST_GB_S)
			end += sprintf(end, "%s%s %.2f", end > text ? ", " : "", rates[rate].name,
				       CT_MIN(gb_s[rate], MOST_GB_S));
}
