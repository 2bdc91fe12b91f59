/* SPDX-License-Identifier: Apache-2.0 */
/* The number of threads and the chunk size that the staged strategy uses on a route. */
#pragma once

#include "base/error.h"
#include "policy/forms.h"

/* The chunk size in use is a power of two between these limits. */
#define CT_LEAST_CHUNK_BYTES (128 * CT_KIB)
#define CT_MOST_CHUNK_BYTES (2 * CT_MIB)
#define CT_MOST_THREADS 256
#define CT_MAX_STAGING_STEPS 8

struct ct_staging {
	unsigned step_count; /* 0 if staging was not measured */
	struct ct_staging_step {
		size_t from_bytes; /* a batch's total; smaller batches take the first step too */
		size_t threads, chunk_bytes;
	} steps[CT_MAX_STAGING_STEPS]; /* by rising size */
};

struct ct_staging_text {
	char text[CT_MAX_STAGING_STEPS * 64];
};

/* The text has "from_bytes threads x chunk" for each step: "128KiB 1 x 128KiB, 8MiB 6 x 1MiB". */
int ct_staging_parse(const char *text, struct ct_staging *staging, struct ct_error *error);
struct ct_staging_text ct_staging_text(const struct ct_staging *staging);

/* The step for the question's total size, or all zeros if there are no steps. */
struct ct_staging_step ct_staging_for(const struct ct_staging *staging,
				      const struct copytune_question *question);
