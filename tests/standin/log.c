/* SPDX-License-Identifier: Apache-2.0 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "tests/standin/scenario.h"

static int log_fd = -1;

__attribute__((constructor)) static void open_log(void)
{
	const char *path = setting("log", WHOLE_HOST, NULL);

	if (path)
		log_fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
}

void log_call(const char *format, ...)
{
	va_list arguments;
	char line[256];

	if (log_fd < 0)
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	dprintf(log_fd, "%s\n", line);
}
