/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/phrase.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/format.h"
#include "base/quantity.h"

struct ct_short_text ct_threshold_phrase(size_t bytes)
{
	return bytes == CT_NEVER || bytes == CT_ALWAYS ? ct_threshold_text(bytes)
						       : ct_bytes_phrase(bytes);
}

struct ct_short_text ct_copies_phrase(size_t count)
{
	struct ct_short_text label;

	snprintf(label.text, sizeof(label.text), "%zu %s", count, count == 1 ? "copy" : "copies");
	return label;
}

struct ct_short_text ct_age_phrase(int64_t age_s)
{
	static const struct {
		const char *name;
		int64_t seconds;
	} units[] = { { "day", 86400 }, { "hour", 3600 }, { "minute", 60 } };
	struct ct_short_text label;

	for (size_t i = 0; i < CT_LENGTH(units); i++) {
		int64_t count = age_s / units[i].seconds;

		if (count < 0)
			return (struct ct_short_text){ "in the future" };
		if (count == 0)
			continue;
		snprintf(label.text, sizeof(label.text), "%" PRId64 " %s%s ago", count,
			 units[i].name, count == 1 ? "" : "s");
		return label;
	}
	return (struct ct_short_text){ "just now" };
}

const char *ct_source_phrase(enum copytune_source source)
{
	static const char *const phrases[] = {
		[COPYTUNE_SOURCE_DEFAULT] = "the built-in default",
		[COPYTUNE_SOURCE_MEASURED] = "measured",
		[COPYTUNE_SOURCE_SAME_MODEL] = "measured on another GPU of this model",
		[COPYTUNE_SOURCE_SET] = "set in the policy",
		[COPYTUNE_SOURCE_ENVIRONMENT] = "set by COPYTUNE_THRESHOLD",
	};

	return phrases[source];
}

struct ct_short_text ct_amount_phrase(double value, const char *unit)
{
	struct ct_short_text phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%.24s %s", ct_figure_phrase(value).text, unit);
	return phrase;
}

const char *ct_engine_phrase(int engine)
{
	return engine == CT_ENGINE_CE ? "the copy engine" : "the SMs";
}

struct ct_short_text ct_link_phrase(const struct ct_origin *origin)
{
	struct ct_short_text label = { "" };

	if (origin->link_generation && origin->link_width)
		snprintf(label.text, sizeof(label.text), "generation %u, x%u",
			 (unsigned)origin->link_generation, (unsigned)origin->link_width);
	return label;
}

struct ct_phrase ct_gpu_phrase(const struct ct_gpu *gpu)
{
	struct ct_phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%s, CUDA %s, %s",
		 *gpu->name ? gpu->name : "GPU", ct_cuda_text(gpu->cuda).text, gpu->uuid);
	return phrase;
}

struct ct_phrase ct_set_phrase(const struct ct_words *words, unsigned set)
{
	struct ct_phrase phrase = { "" };
	char *end = phrase.text;

	for (int word = 1; word < words->end; word++)
		if (set & 1U << word)
			end = stpcpy(stpcpy(end, end == phrase.text ? "" : ", "),
				     ct_word_name(words, word));
	return phrase;
}

struct ct_phrase ct_allowed_phrase(const struct ct_configured *configured)
{
	return configured->barred ? ct_set_phrase(&ct_strategies, ~configured->barred)
				  : (struct ct_phrase){ "all" };
}

struct ct_phrase ct_sizes_phrase(size_t above_bytes, size_t up_to_bytes)
{
	struct ct_phrase phrase = { " of any size" };
	char *end = phrase.text;

	if (above_bytes)
		end = stpcpy(stpcpy(end, " above "), ct_bytes_phrase(above_bytes).text);
	if (up_to_bytes < SIZE_MAX)
		stpcpy(stpcpy(end, " up to "), ct_bytes_phrase(up_to_bytes).text);
	return phrase;
}

const char *ct_gaps_phrase(int form)
{
	return form == COPYTUNE_FORM_HOST_STRIDED ? "in host memory" : "on the device";
}

struct ct_short_text ct_row_rate_phrase(const struct ct_times *times, size_t width)
{
	double each_us = ct_times_each_us(times, width);

	return each_us > 0 ? ct_figure_phrase((double)width / each_us / 1e3)
			   : (struct ct_short_text){ "-" };
}
