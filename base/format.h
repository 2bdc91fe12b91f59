/* Quantities as text. Each is exact, and reads back through base/quantity.h. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

struct ct_label ct_size_text(size_t bytes);             /* "184KiB" */
struct ct_label ct_threshold_text(size_t bytes);        /* a size, "never" or "always" */
struct ct_label ct_duration_text(uint64_t duration_us); /* "50us" */
struct ct_label ct_cuda_text(int version);              /* "13.2" */
struct ct_label ct_time_text(int64_t time_s);           /* "2026-12-25T12:00:00Z" */
