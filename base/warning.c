/* SPDX-License-Identifier: Apache-2.0 */
#include "base/warning.h"

#include <stdarg.h>
#include <stdio.h>

static struct ct_error warnings[256];
static size_t count;

void ct_warn(const char *format, ...)
{
	char *message = warnings[count].message;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(warnings->message), format, arguments);
	va_end(arguments);
	ct_notice("%s", message);
	count += count + 1 < CT_LENGTH(warnings);
}

const char *ct_warning(size_t index)
{
	return index < count ? warnings[index].message : NULL;
}
