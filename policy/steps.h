/* SPDX-License-Identifier: Apache-2.0 */
/* How many threads to use, by size: for staging, for pinning and for memcpy. */
#pragma once

#include "base/error.h"

#define CT_MOST_THREADS 256
#define CT_MAX_STEPS 8

struct ct_steps {
	unsigned step_count; /* 0 if nothing was measured */
	struct ct_step {
		size_t from_bytes, threads;
		size_t chunk_bytes; /* for staging; otherwise 0 */
	} steps[CT_MAX_STEPS];      /* by rising size */
};

struct ct_steps_text {
	char text[CT_MAX_STEPS * 64];
};

/*
 * The text has "from_bytes threads" for each step: "512KiB 0, 8MiB 6". A step with a chunk needs at
 * least one thread, and reads "8MiB 6 x 1MiB".
 */
int ct_steps_parse(const char *text, struct ct_steps *steps, bool has_chunks,
		   struct ct_error *error);
struct ct_steps_text ct_steps_text(const struct ct_steps *steps);

/* The last step that starts at or below `bytes`, or all zeros if there is none. */
struct ct_step ct_step_for(const struct ct_steps *steps, size_t bytes);
