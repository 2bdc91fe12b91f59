/* SPDX-License-Identifier: Apache-2.0 */
/* Quantities as text. Each reads back through base/quantity.h. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

struct ct_short_text ct_size_text(size_t bytes);             /* "184KiB" */
struct ct_short_text ct_threshold_text(size_t bytes);        /* a size, "never" or "always" */
struct ct_short_text ct_duration_text(uint64_t duration_us); /* "50us" */
struct ct_short_text ct_cuda_text(int version);              /* "13.2" */

/* These give "" for 0, which stands for "not known". */
struct ct_short_text ct_time_text(int64_t time_s); /* "2026-12-25T12:00:00Z" */
struct ct_short_text ct_figure_text(double value); /* "94.3" */
