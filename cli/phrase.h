/* SPDX-License-Identifier: Apache-2.0 */
/* A policy's values, worded for a reader. */
#pragma once

#include <stdint.h>

#include "base/phrase.h"
#include "policy/policy.h"

struct ct_short_text ct_threshold_phrase(size_t bytes); /* "184 KiB", "never" or "always" */
struct ct_short_text ct_copies_phrase(size_t count);    /* "1 copy", "16 copies" */
struct ct_short_text ct_age_phrase(int64_t age_s);      /* "3 days ago" */

/* A figure and its unit: "94.2 GB/s". */
struct ct_short_text ct_amount_phrase(double value, const char *unit);

/* Where a threshold comes from, to follow its value: "measured on this GPU". */
const char *ct_source_phrase(enum copytune_source source);

const char *ct_engine_phrase(int engine); /* "the copy engine" */

/* Where a strided form has its gaps: "in host memory". */
const char *ct_gaps_phrase(int form);

/* The GB/s at which rows of this width move, once a copy has started. The times must be known. */
struct ct_short_text ct_row_rate_phrase(const struct ct_times *times, size_t width);

/* "generation 5, x16", or "". */
struct ct_short_text ct_link_phrase(const struct ct_origin *origin);

struct ct_phrase {
	char text[384];
};

struct ct_phrase ct_gpu_phrase(const struct ct_gpu *gpu); /* "NAME, CUDA 13.2, UUID" */
struct ct_phrase ct_set_phrase(const struct ct_words *words, unsigned set); /* "h2d, d2h", or "" */
struct ct_phrase
ct_allowed_phrase(const struct ct_configured *configured); /* strategies, or "all" */

/* To follow "copies": " above 4 KiB up to 1 MiB", or " of any size". */
struct ct_phrase ct_sizes_phrase(size_t above_bytes, size_t up_to_bytes);
