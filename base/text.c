/* SPDX-License-Identifier: Apache-2.0 */
#include "base/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

static int fold(char c)
{
	if (c >= 'A' && c <= 'Z')
		return c - 'A' + 'a';
	return c == '-' ? '_' : (unsigned char)c;
}

int ct_name_compare(const char *a, const char *b)
{
	a = ct_skip_blanks(a);
	b = ct_skip_blanks(b);
	while (*a && (*a == *b || fold(*a) == fold(*b))) {
		a++;
		b++;
	}
	return (*ct_skip_blanks(a) ? fold(*a) : 0) - (*ct_skip_blanks(b) ? fold(*b) : 0);
}

bool ct_name_is(const char *text, const char *name)
{
	/* Reading a policy is mostly misses, and the first letters show those. */
	text = ct_skip_blanks(text);
	return fold(*text) == fold(*ct_skip_blanks(name)) && ct_name_compare(text, name) == 0;
}

const char *ct_name_skip(const char *text, const char *prefix)
{
	size_t length = 0;

	while (prefix[length] && fold(text[length]) == fold(prefix[length]))
		length++;
	return prefix[length] ? text : text + length;
}

static bool within_edits(const char *a, const char *b, int edits)
{
	while (*a && fold(*a) == fold(*b)) {
		a++;
		b++;
	}
	if (!*a && !*b)
		return true;
	if (edits == 0)
		return false;
	return (*a && within_edits(a + 1, b, edits - 1)) ||
	       (*b && within_edits(a, b + 1, edits - 1)) ||
	       (*a && *b && within_edits(a + 1, b + 1, edits - 1));
}

bool ct_name_resembles(const char *typed, const char *name)
{
	return within_edits(typed, name, strlen(name) > 3 ? 2 : 1);
}

bool ct_text_to_bool(const char *text, bool *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };

	for (size_t i = 0; i < CT_LENGTH(words); i++) {
		if (ct_name_is(text, words[i])) {
			*value = i % 2;
			return true;
		}
	}
	return false;
}

bool ct_environment_switch(const char *variable, bool otherwise)
{
	const char *text = secure_getenv(variable);
	bool value;

	return text && ct_text_to_bool(text, &value) ? value : otherwise;
}

/* The length of the printable character beyond ASCII at `text`, or 0. */
static size_t printable_length(const unsigned char *text)
{
	static const uint32_t least[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	size_t length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	uint32_t code = *text & (0x7fU >> length);

	if (*text < 0xc0 || *text > 0xf4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	/* Line separators, the byte-order mark and non-characters. */
	if (code == 0x2028 || code == 0x2029 || code == 0xfeff || (code & 0xfffe) == 0xfffe)
		return 0;
	return length;
}

void ct_text_clean(char *text)
{
	while (*text) {
		size_t length = *text >= ' ' && *text <= '~'
					? 1
					: printable_length((const unsigned char *)text);

		if (length == 0)
			*text++ = '?';
		text += length;
	}
}

void ct_text_copy(char *to, size_t capacity, const char *from)
{
	size_t length = strnlen(from, capacity - 1);

	memcpy(to, from, length);
	to[length] = '\0';
	ct_text_clean(to);
}

bool ct_text_take(const char **text, const char *separators, char *item, size_t capacity)
{
	size_t length = strcspn(*text, separators);
	const char *end = *text + length;

	ct_text_copy(item, CT_MIN(length + 1, capacity), *text);
	*text = ct_skip_blanks(*end ? end + 1 : end);
	return length < capacity;
}
