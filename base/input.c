#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint32_t code_unit(const unsigned char *at, bool big_endian)
{
	return (uint32_t)at[big_endian ? 0 : 1] << 8 | at[big_endian ? 1 : 0];
}

static size_t put_utf8(char *out, uint32_t code)
{
	size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;

	for (size_t i = length - 1; i > 0; i--, code >>= 6)
		out[i] = (char)(0x80 | (code & 0x3f));
	out[0] = (char)(length == 1 ? code : (0xff00U >> length) | code);
	return length;
}

/* Not iconv: it would load conversion modules into the client, and containers often lack them. */
static int decode_utf16(struct ct_input *input, struct ct_error *error)
{
	const unsigned char *in = (const unsigned char *)input->text;
	bool big_endian = in[0] == 0xfe;
	size_t length = 0;
	char *out;

	if (input->length % 2)
		return ct_fail(error, EX_DATAERR,
			       "%s: the UTF-16 text is cut short; save it again as UTF-8",
			       input->name);
	out = malloc(input->length / 2 * 3 + 1);
	if (!out)
		return ct_fail_memory(error);
	for (size_t i = 2; i < input->length; i += 2) {
		uint32_t code = code_unit(in + i, big_endian);
		uint32_t next = i + 2 < input->length ? code_unit(in + i + 2, big_endian) : 0;

		if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
			i += 2;
		}
		length += put_utf8(out + length, code);
	}
	out[length] = '\0';
	free(input->text);
	input->text = out;
	input->length = length;
	return 0;
}

/* Turns the raw bytes in `input` into text, or frees them. */
static int decode(struct ct_input *input, struct ct_error *error)
{
	const char *nul;
	int status = 0;

	input->text[input->length] = '\0';
	if (!strncmp(input->text, "\xff\xfe", 2) || !strncmp(input->text, "\xfe\xff", 2)) {
		status = decode_utf16(input, error);
	} else if (!strncmp(input->text, "\xef\xbb\xbf", 3)) {
		input->length -= 3;
		memmove(input->text, input->text + 3, input->length + 1);
	}
	nul = status ? NULL : memchr(input->text, '\0', input->length);
	if (nul)
		status = ct_fail(
			error, EX_DATAERR,
			"%s: line %u: a NUL byte, so this is not text; save the file as UTF-8",
			input->name, ct_input_line(input, (size_t)(nul - input->text)));
	if (status)
		ct_input_free(input);
	return status;
}

static int check_file(const char *path, const struct stat *info, size_t limit_bytes,
		      struct ct_error *error)
{
	if (!S_ISREG(info->st_mode))
		return ct_fail(error, EX_DATAERR, "%s: is a %s; name a regular file", path,
			       S_ISDIR(info->st_mode) ? "folder" : "device, pipe or socket");
	if ((size_t)info->st_size > limit_bytes)
		return ct_fail(
			error, EX_DATAERR,
			"%s: too large, the limit is %zu KiB; check that it is the right file",
			path, limit_bytes / CT_KIB);
	return 0;
}

static int fail_to_read(const char *path, struct ct_error *error)
{
	return ct_fail(error, EX_NOINPUT, "%s: cannot read: %m; check the path and its permissions",
		       path);
}

static size_t count_bytes(const char *bytes, size_t length, char wanted)
{
	const char *end = bytes + length;
	size_t count = 0;

	for (; (bytes = memchr(bytes, wanted, (size_t)(end - bytes))); bytes++)
		count++;
	return count;
}

/* Not inlined, so that its buffer stays off the stack of a client that reads a policy. */
__attribute__((noinline)) static int check_lines(int fd, const char *path, size_t limit_lines,
						 struct ct_error *error)
{
	size_t feeds = 0, returns = 0;
	char piece[16 * CT_KIB];
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, piece, sizeof(piece), at)) > 0; at += got) {
		feeds += count_bytes(piece, (size_t)got, '\n');
		returns += feeds ? 0 : count_bytes(piece, (size_t)got, '\r');
		if (CT_MAX(feeds, returns) > limit_lines)
			return ct_fail(error, EX_DATAERR,
				       "%s: too many lines, the limit is %zu; split the file", path,
				       limit_lines);
	}
	return 0;
}

static int read_open_file(int fd, size_t limit_bytes, size_t limit_lines, struct ct_input *input,
			  struct ct_error *error)
{
	struct stat info;
	int status = fstat(fd, &info) ? fail_to_read(input->name, error)
				      : check_file(input->name, &info, limit_bytes, error);

	if (status == 0 && (size_t)info.st_size > limit_lines)
		status = check_lines(fd, input->name, limit_lines, error);
	if (status)
		return status;
	input->text = malloc((size_t)info.st_size + 1);
	if (!input->text)
		return ct_fail_memory(error);
	while (input->length < (size_t)info.st_size) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, input->text + input->length,
						      (size_t)info.st_size - input->length));

		if (got == 0)
			break;
		if (got < 0) {
			status = fail_to_read(input->name, error);
			ct_input_free(input);
			return status;
		}
		input->length += (size_t)got;
	}
	return decode(input, error);
}

int ct_input_read_lines(const char *path, size_t limit_bytes, size_t limit_lines,
			struct ct_input *input, struct ct_error *error)
{
	struct stat info;
	int status, fd;

	*input = (struct ct_input){ .name = path };
	/* Look before opening: to open a device can have effects of its own. */
	status = stat(path, &info) ? fail_to_read(path, error)
				   : check_file(path, &info, limit_bytes, error);
	if (status)
		return status;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return fail_to_read(path, error);
	status = read_open_file(fd, limit_bytes, limit_lines, input, error);
	close(fd);
	return status;
}

int ct_input_read(const char *path, size_t limit_bytes, struct ct_input *input,
		  struct ct_error *error)
{
	return ct_input_read_lines(path, limit_bytes, SIZE_MAX, input, error);
}

int ct_input_from_memory(const char *name, const void *bytes, size_t length, struct ct_input *input,
			 struct ct_error *error)
{
	*input = (struct ct_input){ .name = name, .text = malloc(length + 1), .length = length };
	if (!input->text)
		return ct_fail_memory(error);
	memcpy(input->text, bytes, length);
	return decode(input, error);
}

void ct_input_free(struct ct_input *input)
{
	free(input->text);
	input->text = NULL;
	input->length = 0;
}

unsigned ct_input_line(const struct ct_input *input, size_t offset)
{
	unsigned line = 1;

	for (size_t i = 0; i < offset && i < input->length; i++)
		line += input->text[i] == '\n' ||
			(input->text[i] == '\r' && input->text[i + 1] != '\n');
	return line;
}
