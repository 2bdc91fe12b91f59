/* SPDX-License-Identifier: Apache-2.0 */
/* Small macros and types that every part uses. */
#pragma once

#include <limits.h>
#include <stddef.h>

#define CT_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define CT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define CT_PRINTF(string, first) __attribute__((format(printf, string, first)))

#define CT_KIB ((size_t)1 << 10)
#define CT_MIB ((size_t)1 << 20)
#define CT_GIB ((size_t)1 << 30)

/* No page is smaller, so memory of one type and protection comes in multiples of this. */
#define CT_LEAST_PAGE_BYTES (4 * CT_KIB)

#define CT_CACHE_LINE_BYTES 64

/* Text returned by value, to be used in place: printf("%s", ct_size_text(bytes).text). */
struct ct_short_text {
	char text[40];
};

struct ct_path {
	char text[PATH_MAX];
};
