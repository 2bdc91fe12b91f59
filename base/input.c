/* SPDX-License-Identifier: Apache-2.0 */
#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int fail_to_read(const char *path, struct ct_error *error)
{
	return ct_fail(error, EX_NOINPUT, "%s: cannot read: %m; check the path and its permissions",
		       path);
}

static int read_open_file(int fd, size_t limit_bytes, struct ct_input *input,
			  struct ct_error *error)
{
	struct stat info;
	ssize_t got;

	if (fstat(fd, &info) != 0)
		return fail_to_read(input->name, error);
	if ((size_t)info.st_size > limit_bytes)
		return ct_fail(
			error, EX_DATAERR,
			"%s: too large, the limit is %zu KiB; check that it is the right file",
			input->name, limit_bytes / CT_KIB);
	input->text = malloc((size_t)info.st_size + 1);
	if (!input->text)
		return ct_fail_memory(error);
	while ((got = TEMP_FAILURE_RETRY(read(fd, input->text + input->length,
					      (size_t)info.st_size - input->length))) > 0)
		input->length += (size_t)got;
	input->text[input->length] = '\0';
	return got < 0 ? fail_to_read(input->name, error) : 0;
}

int ct_input_read(const char *path, size_t limit_bytes, struct ct_input *input,
		  struct ct_error *error)
{
	struct stat info;
	int status, fd;

	*input = (struct ct_input){ .name = path };
	/* Look before opening: to open a device can have effects of its own. */
	if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
		return ct_fail(error, EX_DATAERR, "%s: is a %s; name a regular file", path,
			       S_ISDIR(info.st_mode) ? "folder" : "device, pipe or socket");
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return fail_to_read(path, error);
	status = read_open_file(fd, limit_bytes, input, error);
	close(fd);
	if (status)
		ct_input_free(input);
	return status;
}

void ct_input_free(struct ct_input *input)
{
	free(input->text);
	input->text = NULL;
	input->length = 0;
}

bool ct_input_equal(const struct ct_input *a, const struct ct_input *b)
{
	return a->length == b->length && (!a->length || memcmp(a->text, b->text, a->length) == 0);
}

size_t ct_input_line(const struct ct_input *input, size_t offset)
{
	const char *at = input->text, *end = at + CT_MIN(offset, input->length);
	char line_end = memchr(at, '\n', input->length) ? '\n' : '\r';
	size_t line = 1;

	for (; (at = memchr(at, line_end, (size_t)(end - at))); at++)
		line++;
	return line;
}
