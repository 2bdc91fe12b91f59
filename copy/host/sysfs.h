/* SPDX-License-Identifier: Apache-2.0 */
/* The short files of /sys and /proc. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

struct ct_attribute {
	char text[4096];
};

/* Its text is empty if the file cannot be read. It is safe in a signal handler. */
static inline struct ct_attribute ct_attribute_read(const char *path)
{
	struct ct_attribute attribute = { "" };
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);

	if (descriptor < 0)
		return attribute;
	if (read(descriptor, attribute.text, sizeof(attribute.text) - 1) < 0)
		*attribute.text = '\0';
	close(descriptor);
	return attribute;
}
