/* The one way in for files: policies, configurations and samples. */
#pragma once

#include "base/error.h"

struct ct_input {
	const char *name; /* for messages; borrowed */
	char *text;       /* UTF-8 without a byte-order mark, followed by a NUL */
	size_t length;
};

/*
 * Reads a regular file of at most `limit_bytes`, and never blocks on anything else. Fails with
 * EX_NOINPUT when the file is missing or closed to this user, and EX_DATAERR when it is unfit.
 */
int ct_input_read(const char *path, size_t limit_bytes, struct ct_input *input,
		  struct ct_error *error);

/* The same with a limit on lines too, which it checks before it spends memory on the file. */
int ct_input_read_lines(const char *path, size_t limit_bytes, size_t limit_lines,
			struct ct_input *input, struct ct_error *error);

/* The same from bytes in memory, which it copies. */
int ct_input_from_memory(const char *name, const void *bytes, size_t length, struct ct_input *input,
			 struct ct_error *error);

void ct_input_free(struct ct_input *input);

/* The line, from 1, that holds the byte at `offset`. */
unsigned ct_input_line(const struct ct_input *input, size_t offset);

/* Puts "NAME: line N: " before the message in `error`, and returns `status`. */
static inline int ct_input_blame(const struct ct_input *input, unsigned line, int status,
				 struct ct_error *error)
{
	if (status)
		ct_error_prefix(error, "%s: line %u: ", input->name, line);
	return status;
}
