/* Quantities rounded for a reader. base/format.h has the exact ones, which read back. */
#pragma once

#include <stdint.h>

#include "base/macros.h"
#include "policy/copytune.h"

struct ct_short_text ct_figure_phrase(double value);    /* "7.13", "94.2", "1491" */
struct ct_short_text ct_bytes_phrase(size_t bytes);     /* "184 KiB", "1.25 MiB" */
struct ct_short_text ct_threshold_phrase(size_t bytes); /* the same, "never" or "always" */
struct ct_short_text ct_copies_phrase(size_t count);    /* "1 copy", "16 copies" */
struct ct_short_text ct_age_phrase(int64_t age_s);      /* "3 days ago" */

/* Where a threshold comes from, to follow its value: "measured on this GPU". */
const char *ct_source_phrase(enum copytune_source source);
