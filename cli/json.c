/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/json.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "policy/locate.h"

static int depth;
static bool container_is_empty;

void ct_json_quote(const char *text)
{
	struct ct_path clean; /* the longest text that there is */

	ct_text_copy(clean.text, sizeof(clean.text), text);
	putchar('"');
	for (const char *c = clean.text; *c; c++) {
		if (*c == '"' || *c == '\\')
			putchar('\\');
		putchar(*c);
	}
	putchar('"');
}

static void begin_value(const char *key)
{
	if (depth)
		printf("%s\n%*s", container_is_empty ? "" : ",", 2 * depth, "");
	container_is_empty = false;
	if (key) {
		ct_json_quote(key);
		fputs(": ", stdout);
	}
}

static void begin_container(const char *key, char bracket)
{
	begin_value(key);
	putchar(bracket);
	depth++;
	container_is_empty = true;
}

static void end_container(char bracket)
{
	depth--;
	if (!container_is_empty)
		printf("\n%*s", 2 * depth, "");
	container_is_empty = false;
	printf("%c%s", bracket, depth ? "" : "\n");
}

void ct_json_begin_object(const char *key)
{
	begin_container(key, '{');
}

void ct_json_end_object(void)
{
	end_container('}');
}

void ct_json_begin_array(const char *key)
{
	begin_container(key, '[');
}

void ct_json_end_array(void)
{
	end_container(']');
}

void ct_json_string(const char *key, const char *value)
{
	begin_value(key);
	if (value && *value)
		ct_json_quote(value);
	else
		fputs("null", stdout);
}

void ct_json_size(const char *key, size_t value)
{
	begin_value(key);
	printf("%zu", value);
}

void ct_json_number(const char *key, double value)
{
	begin_value(key);
	if (isfinite(value))
		printf("%.10g", round(value * 1e4) / 1e4);
	else
		fputs("null", stdout);
}

void ct_json_bool(const char *key, bool value)
{
	begin_value(key);
	fputs(value ? "true" : "false", stdout);
}
