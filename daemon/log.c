/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/log.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define LINE_BYTES 1280

/* The variable alone is not enough: it is inherited by programs whose output is redirected. */
static bool writes_to_journal(void)
{
	const char *journal = getenv("JOURNAL_STREAM");
	struct stat info;
	char ours[48];

	if (!journal || fstat(STDERR_FILENO, &info) != 0)
		return false;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
	return strcmp(journal, ours) == 0;
}

static bool remember(struct ct_topic *topic, const char *line)
{
	char framed[LINE_BYTES + 2], *longer;
	bool is_new;

	snprintf(framed, sizeof(framed), "\n%s\n", line);
	is_new = !(topic->last_round && strstr(topic->last_round, framed)) &&
		 !(topic->this_round && strstr(topic->this_round, framed));
	if (asprintf(&longer, "%s%s", topic->this_round ? topic->this_round : "", framed) >= 0) {
		free(topic->this_round);
		topic->this_round = longer;
	}
	return is_new;
}

void ct_say_once(struct ct_topic *topic, int priority, const char *format, ...)
{
	char line[LINE_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	ct_text_clean(line);
	if (topic && !remember(topic, line))
		return;
	if (writes_to_journal())
		fprintf(stderr, "<%d>%s\n", priority, line);
	else
		fprintf(stderr, "copytuned: %s\n", line);
}

void ct_topic_end_round(struct ct_topic *topic)
{
	free(topic->last_round);
	*topic = (struct ct_topic){ .last_round = topic->this_round };
}

void ct_topic_forget(struct ct_topic *topic)
{
	free(topic->last_round);
	free(topic->this_round);
	*topic = (struct ct_topic){ 0 };
}
