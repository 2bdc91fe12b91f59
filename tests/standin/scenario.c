/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/standin/scenario.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The scenario file, with each line ended by a 0. */
static char lines[16384];

__attribute__((constructor(101))) static void read_scenario(void)
{
	const char *path = getenv("STANDIN_SCENARIO");
	FILE *stream = path ? fopen(path, "re") : NULL;

	if (stream) {
		size_t length = fread(lines, 1, sizeof(lines) - 2, stream);

		for (size_t i = 0; i < length; i++)
			if (lines[i] == '\n')
				lines[i] = '\0';
		fclose(stream);
	}
}

static const char *look_up(const char *key)
{
	size_t length = strlen(key);
	char variable[80];
	const char *value;

	snprintf(variable, sizeof(variable), "STANDIN_%s", key);
	for (char *c = variable; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	value = getenv(variable);
	for (const char *line = lines; !value && *line; line += strlen(line) + 1)
		if (strncmp(line, key, length) == 0 && line[length] == '=')
			value = line + length + 1;
	return value;
}

const char *setting(const char *key, int gpu, const char *otherwise)
{
	char key_of_gpu[64];
	const char *value;

	snprintf(key_of_gpu, sizeof(key_of_gpu), "%s_%d", key, gpu);
	value = look_up(key_of_gpu);
	if (!value)
		value = look_up(key);
	return value ? value : otherwise;
}

long setting_number(const char *key, int gpu, long otherwise)
{
	const char *text = setting(key, gpu, NULL);

	return text ? strtol(text, NULL, 0) : otherwise;
}

bool setting_is(const char *key, int gpu, const char *value)
{
	return strcmp(setting(key, gpu, ""), value) == 0;
}

int gpu_count(void)
{
	return (int)CT_MIN(setting_number("gpus", WHOLE_HOST, 1), MOST_GPUS);
}

unsigned gpu_bus(int gpu)
{
	return (unsigned)setting_number("bus", gpu, 0x41 + gpu);
}

static void parse_uuid(const char *text, unsigned char bytes[16])
{
	int digits = 0;

	memset(bytes, 0, 16);
	for (; *text && digits < 32; text++) {
		const char digit[] = { *text, '\0' };

		if (isxdigit((unsigned char)*text)) {
			bytes[digits / 2] = bytes[digits / 2] << 4 | strtol(digit, NULL, 16);
			digits++;
		}
	}
}

void gpu_uuid_text(int gpu, char *text, unsigned capacity)
{
	char usual[48];

	snprintf(usual, sizeof(usual), "GPU-%08x-aaaa-bbbb-cccc-dddddddddddd", gpu + 1);
	snprintf(text, capacity, "%s", setting("uuid", gpu, usual));
}

void gpu_uuid(int gpu, unsigned char bytes[16])
{
	char text[64];

	gpu_uuid_text(gpu, text, sizeof(text));
	parse_uuid(text, bytes);
}

int gpu_with_uuid(const char *text)
{
	unsigned char wanted[16], bytes[16];

	parse_uuid(text, wanted);
	for (int gpu = 0; gpu < gpu_count(); gpu++) {
		gpu_uuid(gpu, bytes);
		if (memcmp(bytes, wanted, sizeof(bytes)) == 0 &&
		    *text == (setting_number("mig", gpu, 0) ? 'M' : 'G'))
			return gpu;
	}
	return -1;
}
