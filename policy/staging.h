/* SPDX-License-Identifier: Apache-2.0 */
/* How many threads the staged strategy uses on a route, and what chunk. */
#pragma once

#include "base/error.h"
#include "policy/forms.h"

/* A chunk is a power of two between these. */
#define CT_LEAST_CHUNK_BYTES (128 * CT_KIB)
#define CT_MOST_CHUNK_BYTES (2 * CT_MIB)
#define CT_MOST_THREADS 256
#define CT_MAX_STAGING_STEPS 8

struct ct_staging {
	unsigned step_count; /* 0: not known */
	struct ct_staging_step {
		size_t from_bytes; /* of a whole batch; the first step holds below that too */
		size_t threads, chunk_bytes;
	} steps[CT_MAX_STAGING_STEPS]; /* by rising size */
};

struct ct_staging_text {
	char text[CT_MAX_STAGING_STEPS * 64];
};

/* Spelt as in "128KiB 1 x 128KiB, 8MiB 6 x 1MiB". */
int ct_staging_parse(const char *text, struct ct_staging *staging, struct ct_error *error);
struct ct_staging_text ct_staging_text(const struct ct_staging *staging);

/* Zeros where nothing is known. */
struct ct_staging_step ct_staging_for(const struct ct_staging *staging,
				      const struct copytune_question *question);
