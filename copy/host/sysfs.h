/* SPDX-License-Identifier: Apache-2.0 */
/* The short files of /sys and /proc. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

/* Returns `text`, which is empty if the file cannot be read. It is safe in a signal handler. */
static inline char *ct_attribute_read(const char *path, char *text, size_t capacity)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = 0;

	if (descriptor >= 0) {
		length = read(descriptor, text, capacity - 1);
		close(descriptor);
	}
	text[length > 0 ? length : 0] = '\0';
	return text;
}
