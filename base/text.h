/* SPDX-License-Identifier: Apache-2.0 */
/* Text as people type it. Nothing here depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

static inline bool ct_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline const char *ct_skip_blanks(const char *text)
{
	while ((signed char)*text <= ' ') {
		if (*text == ' ' || *text == '\t' || *text == '\r' || *text == '\n')
			text++;
		else if (text[0] == '\xc2' && text[1] == '\xa0') /* no-break space */
			text += 2;
		else
			break;
	}
	return text;
}

/* Orders names without regard to letter case, to blanks around them, or to '-' against '_'. */
int ct_name_compare(const char *a, const char *b);

bool ct_name_is(const char *text, const char *name);

/* `text` after `prefix`, compared as names are, or all of it if it starts otherwise. */
const char *ct_name_skip(const char *text, const char *prefix);

/* Whether `typed` looks like a slip of the fingers for `name`. */
bool ct_name_resembles(const char *typed, const char *name);

/* Reads true/false, yes/no, on/off or 1/0. Returns whether `text` was one of them. */
bool ct_text_to_bool(const char *text, bool *value);

/* The boolean in an environment variable, or `otherwise`. */
bool ct_environment_switch(const char *variable, bool otherwise);

/* Makes `text` one line of printable UTF-8, with '?' for each byte that is not. */
void ct_text_clean(char *text);

/* Copies as much of `from` as fits, and cleans it. All text from outside comes in this way. */
void ct_text_copy(char *to, size_t capacity, const char *from);

/*
 * Copies `*text` into `item`, as ct_text_copy() does, up to the first of `separators` or its end.
 * Moves `*text` past that separator and the blanks after it. False if the item did not fit.
 */
bool ct_text_take(const char **text, const char *separators, char *item, size_t capacity);
