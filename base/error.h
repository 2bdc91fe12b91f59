/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Failures. A function that takes a struct ct_error returns 0, or a status from sysexits.h with a
 * message that says what failed, why, and what to do next.
 */
#pragma once

#include <sysexits.h>

#include "base/macros.h"
#include "base/text.h"

struct ct_error {
	char message[768];
};

CT_PRINTF(2, 3) void ct_error_set(struct ct_error *error, const char *format, ...);
CT_PRINTF(2, 3) void ct_error_prefix(struct ct_error *error, const char *format, ...);

/* Sets the message and yields `status`. */
#define ct_fail(error, status, ...) (ct_error_set(error, __VA_ARGS__), (status))
#define ct_fail_memory(error) ct_fail(error, EX_OSERR, "out of memory")

/* Prints a line on standard error, after the program's name. */
CT_PRINTF(1, 2) void ct_notice(const char *format, ...);

/* The same if $COPYTUNE_LOG asks for it. For the shared libraries. */
#define ct_log(...)                                                                                \
	(ct_environment_switch("COPYTUNE_LOG", false) ? ct_notice(__VA_ARGS__) : (void)0)
