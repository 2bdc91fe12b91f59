#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

/* Spaces, not escape codes, wipe the line, so that any terminal will do. */
#define WIDTH 72

void ct_progress_show(const struct ct_session *session, double share)
{
	char line[WIDTH + 1];

	snprintf(line, sizeof(line), "Measuring GPU %d, %.36s: %.0f%%", session->ordinal,
		 session->gpu->name, 100 * share);
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "%-*s\r", WIDTH, line);
}

void ct_progress_clear(void)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "%*s\r", WIDTH, "");
}
