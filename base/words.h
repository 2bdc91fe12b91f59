/* SPDX-License-Identifier: Apache-2.0 */
/* Names for the values of an enumeration, in which 0 means "none". */
#pragma once

#include "base/error.h"

/* A table with a row for each value. A row is its name, or a struct that starts with its name. */
struct ct_words {
	const char *what;
	const void *rows;
	size_t row_bytes;
	int end;
};

#define CT_WORDS(what, rows)                                                                       \
	{                                                                                          \
		what, rows, sizeof((rows)[0]), CT_LENGTH(rows)                                     \
	}

/* The name of `value`, or NULL. */
const char *ct_word_name(const struct ct_words *words, int value);

/* The value that `text` names, or 0. */
int ct_word_find(const struct ct_words *words, const char *text);

/* The same, but an unknown word is an error that suggests the likely one or lists them all. */
int ct_word_parse(const struct ct_words *words, const char *text, int *value,
		  struct ct_error *error);
