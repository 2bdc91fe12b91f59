/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Numbers with and without units, spelt the same way in files, options and the environment, and
 * the same in every locale. A value that could mean two things is refused.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define CT_NEVER ((size_t)0)
#define CT_ALWAYS SIZE_MAX

#define CT_MS ((uint64_t)1000)
#define CT_SECOND (1000 * CT_MS)
#define CT_MINUTE (60 * CT_SECOND)
#define CT_HOUR (60 * CT_MINUTE)
#define CT_DAY (24 * CT_HOUR)

/* "4096", "256 KiB", "0.25mb". Units are powers of 1024; a fraction of a byte is dropped. */
int ct_parse_size(const char *text, size_t *bytes, struct ct_error *error);

/* A size, "never" or "always". */
int ct_parse_threshold(const char *text, size_t *bytes, struct ct_error *error);

/* "50us", "2.5 s", "30d". A bare number is seconds. */
int ct_parse_duration(const char *text, uint64_t *duration_us, struct ct_error *error);

/* A whole number without a unit. */
int ct_parse_count(const char *text, size_t *count, struct ct_error *error);

/* A number that is not negative, to six decimal places. */
int ct_parse_decimal(const char *text, double *value, struct ct_error *error);

int ct_parse_bool(const char *text, bool *value, struct ct_error *error);

/* "13.2" to the driver's 13020. */
int ct_parse_cuda(const char *text, int *version, struct ct_error *error);

/* "2026-12-25T12:00:00Z" and its RFC 3339 relatives to seconds since 1970. */
int ct_parse_time(const char *text, int64_t *time_s, struct ct_error *error);
