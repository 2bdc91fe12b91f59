/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/steps.h"

#include <stdio.h>
#include <string.h>

#include "base/format.h"
#include "base/quantity.h"
#include "base/text.h"

/* Reads "8MiB 6 x 1MiB" from right to left, since the first size may hold a space: "8 MiB". */
static bool parse_step(char *text, struct ct_step *step, bool has_chunk, struct ct_error *error)
{
	char *chunk = text + strcspn(text, "xX"), *threads = chunk;

	if (has_chunk != (*chunk != '\0'))
		return false;
	if (has_chunk)
		*chunk++ = '\0';
	while (threads > text && !ct_is_digit(*threads))
		threads--;
	while (threads > text && *threads != ' ')
		threads--;
	if (threads == text)
		return false;
	*threads++ = '\0';
	*step = (struct ct_step){ 0 };
	if (ct_parse_size(text, &step->from_bytes, error) ||
	    ct_parse_count(threads, &step->threads, error) || step->threads > CT_MOST_THREADS)
		return false;
	return !has_chunk || (!ct_parse_size(chunk, &step->chunk_bytes, error) &&
			      step->chunk_bytes > 0 && step->threads > 0);
}

int ct_steps_parse(const char *text, struct ct_steps *steps, bool has_chunks,
		   struct ct_error *error)
{
	const char *rest = text;

	steps->step_count = 0;
	do {
		struct ct_step *step = &steps->steps[steps->step_count];
		char item[64];

		if (steps->step_count == CT_MAX_STEPS ||
		    !ct_text_take(&rest, ",", item, sizeof(item)) ||
		    !parse_step(item, step, has_chunks, error) ||
		    (steps->step_count && step->from_bytes <= step[-1].from_bytes))
			return ct_fail(
				error, EX_DATAERR,
				"'%.80s' is not a row of %s; write up to %d rising sizes, "
				"each with %d to %d threads%s",
				text, has_chunks ? "staging" : "threads", CT_MAX_STEPS, has_chunks,
				CT_MOST_THREADS,
				has_chunks ? " and a chunk, as in '1MiB 4 x 256KiB, 8MiB 6 x 1MiB'"
					   : ", as in '2MiB 4, 8MiB 6'");
		steps->step_count++;
	} while (*rest);
	return 0;
}

struct ct_steps_text ct_steps_text(const struct ct_steps *steps)
{
	struct ct_steps_text spelt = { "" };
	char *end = spelt.text;

	for (unsigned i = 0; i < steps->step_count; i++) {
		const struct ct_step *step = &steps->steps[i];

		end += sprintf(end, "%s%.24s %zu", i ? ", " : "",
			       ct_size_text(step->from_bytes).text, step->threads);
		if (step->chunk_bytes)
			end += sprintf(end, " x %.24s", ct_size_text(step->chunk_bytes).text);
	}
	return spelt;
}

struct ct_step ct_step_for(const struct ct_steps *steps, size_t bytes)
{
	unsigned count = steps->step_count;

	while (count && steps->steps[count - 1].from_bytes > bytes)
		count--;
	return count ? steps->steps[count - 1] : (struct ct_step){ 0 };
}
