/* SPDX-License-Identifier: Apache-2.0 */
#include "base/words.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

const char *ct_word_name(const struct ct_words *words, int value)
{
	if (value <= 0 || value >= words->end)
		return NULL;
	return *(const char *const *)((const char *)words->rows + value * words->row_bytes);
}

int ct_word_find(const struct ct_words *words, const char *text)
{
	for (int value = 1; value < words->end; value++)
		if (ct_name_is(text, ct_word_name(words, value)))
			return value;
	return 0;
}

int ct_word_parse(const struct ct_words *words, const char *text, int *value,
		  struct ct_error *error)
{
	char all[384] = "";
	int likely = 0, resemblances = 0;

	*value = ct_word_find(words, text);
	if (*value)
		return 0;
	for (int i = 1; i < words->end; i++) {
		size_t used = strlen(all);

		snprintf(all + used, sizeof(all) - used, "%s%s", used ? ", " : "",
			 ct_word_name(words, i));
		if (ct_name_resembles(text, ct_word_name(words, i))) {
			likely = i;
			resemblances++;
		}
	}
	if (resemblances == 1)
		return ct_fail(error, EX_DATAERR, "unknown %s '%.60s'; did you mean '%s'?",
			       words->what, text, ct_word_name(words, likely));
	return ct_fail(error, EX_DATAERR, "unknown %s '%.60s'; use one of %s", words->what, text,
		       all);
}
