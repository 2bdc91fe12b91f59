/* SPDX-License-Identifier: Apache-2.0 */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void ct_error_set(struct ct_error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	ct_text_clean(error->message);
}

void ct_error_prefix(struct ct_error *error, const char *format, ...)
{
	struct ct_error prefix, rest = *error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(prefix.message, sizeof(prefix.message), format, arguments);
	va_end(arguments);
	ct_error_set(error, "%s%s", prefix.message, rest.message);
}

void ct_notice(const char *format, ...)
{
	struct ct_error line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.message, sizeof(line.message), format, arguments);
	va_end(arguments);
	ct_text_clean(line.message);
	fprintf(stderr, "copytune: %s\n", line.message);
}
