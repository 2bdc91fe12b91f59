/* SPDX-License-Identifier: Apache-2.0 */
/* Quantities rounded for a reader. base/format.h has the exact ones, which read back. */
#pragma once

#include <stddef.h>

#include "base/macros.h"

struct ct_short_text ct_figure_phrase(double value);     /* "7.13", "94.2", "1491" */
struct ct_short_text ct_bytes_phrase(size_t bytes);      /* "184 KiB", "1.25 MiB" */
struct ct_short_text ct_duration_phrase(double time_ns); /* "0.09 ms", "256 ms", "-1.20 s" */
