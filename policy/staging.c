/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/staging.h"

#include <stdio.h>
#include <string.h>

#include "base/format.h"
#include "base/quantity.h"

/* Reads "8MiB 6 x 1MiB" from right to left, since the first size may hold a space: "8 MiB". */
static bool parse_step(char *text, struct ct_staging_step *step, struct ct_error *error)
{
	char *chunk = strpbrk(text, "xX"), *threads = chunk;

	if (!chunk)
		return false;
	*chunk++ = '\0';
	while (threads > text && !ct_is_digit(*threads))
		threads--;
	while (threads > text && *threads != ' ')
		threads--;
	*threads++ = '\0';
	return !ct_parse_size(text, &step->from_bytes, error) &&
	       !ct_parse_count(threads, &step->threads, error) &&
	       !ct_parse_size(chunk, &step->chunk_bytes, error) && step->threads > 0 &&
	       step->threads <= CT_MOST_THREADS && step->chunk_bytes > 0;
}

int ct_staging_parse(const char *text, struct ct_staging *staging, struct ct_error *error)
{
	const char *rest = text;

	staging->step_count = 0;
	do {
		struct ct_staging_step *step = &staging->steps[staging->step_count];
		char item[64];

		if (staging->step_count == CT_MAX_STAGING_STEPS ||
		    !ct_text_take(&rest, ",", item, sizeof(item)) ||
		    !parse_step(item, step, error) ||
		    (staging->step_count && step->from_bytes <= step[-1].from_bytes))
			return ct_fail(
				error, EX_DATAERR,
				"'%.80s' is not a row of staging; write up to %d rising sizes, "
				"each with 1 to %d threads and a chunk, as in '1MiB 4 x 256KiB, "
				"8MiB 6 x 1MiB'",
				text, CT_MAX_STAGING_STEPS, CT_MOST_THREADS);
		staging->step_count++;
	} while (*rest);
	return 0;
}

struct ct_staging_text ct_staging_text(const struct ct_staging *staging)
{
	struct ct_staging_text spelt = { "" };
	char *end = spelt.text;

	for (unsigned i = 0; i < staging->step_count; i++)
		end += sprintf(end, "%s%.24s %zu x %.24s", i ? ", " : "",
			       ct_size_text(staging->steps[i].from_bytes).text,
			       staging->steps[i].threads,
			       ct_size_text(staging->steps[i].chunk_bytes).text);
	return spelt;
}

struct ct_staging_step ct_staging_for(const struct ct_staging *staging,
				      const struct copytune_question *question)
{
	size_t total_bytes = question->total_bytes;
	unsigned step = 0;

	/* The CPU moves a whole cache line even for a narrower row, so count that much. */
	if (ct_form_is_strided(question->form))
		total_bytes = CT_MAX(total_bytes, question->count * CT_CACHE_LINE_BYTES);
	while (step + 1 < staging->step_count && staging->steps[step + 1].from_bytes <= total_bytes)
		step++;
	return staging->step_count ? staging->steps[step] : (struct ct_staging_step){ 0 };
}
