/* SPDX-License-Identifier: Apache-2.0 */
/* The one way in for files: policies, configurations and samples. */
#pragma once

#include "base/error.h"

struct ct_input {
	const char *name; /* for messages; borrowed */
	char *text;       /* the file's bytes, followed by a NUL */
	size_t length;
};

/*
 * Reads a regular file of at most `limit_bytes`, and never blocks on anything else. Fails with
 * EX_NOINPUT when the file is missing or closed to this user, and EX_DATAERR when it is unfit.
 */
int ct_input_read(const char *path, size_t limit_bytes, struct ct_input *input,
		  struct ct_error *error);
void ct_input_free(struct ct_input *input);
bool ct_input_equal(const struct ct_input *a, const struct ct_input *b);

/* The line, from 1, that holds the byte at `offset`. */
size_t ct_input_line(const struct ct_input *input, size_t offset);

/* Puts "NAME: line N: " before the message in `error`, and returns `status`. */
static inline int ct_input_blame(const struct ct_input *input, size_t line, int status,
				 struct ct_error *error)
{
	if (status)
		ct_error_prefix(error, "%s: line %zu: ", input->name, line);
	return status;
}

/* Fails with EX_DATAERR and a message about that line. */
#define ct_input_refuse(input, line, error, ...)                                                   \
	(ct_error_set(error, __VA_ARGS__), ct_input_blame(input, line, EX_DATAERR, error),         \
	 EX_DATAERR)
