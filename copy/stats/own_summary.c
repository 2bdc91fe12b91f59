/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/stats/own_summary.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "copy/host/sysfs.h"
#include "copy/stats/summary.h"

/* In /proc/self/stat, the start time is this many fields after the command's name. */
#define START_FIELD 20

static struct ct_counters *own;
static struct ct_path folder; /* "" for standard error */
static pid_t owner;

struct ct_counters *ct_own_summary_start(void)
{
	const char *where = secure_getenv("COPYTUNE_SUMMARY");
	bool is_wanted = where && *where, is_relative;
	struct ct_path here = { "" };

	if (is_wanted && !ct_text_to_bool(where, &is_wanted)) {
		/* The program may change its folder before it exits. */
		is_relative = *where != '/' && getcwd(here.text, sizeof(here.text) / 2);
		snprintf(folder.text, sizeof(folder.text), "%.2048s%s%.1900s", here.text,
			 is_relative ? "/" : "", where);
	}
	owner = getpid();
	own = is_wanted ? calloc(1, sizeof(*own)) : NULL;
	return own;
}

/* This library is loaded long after the process starts, so only Linux knows. 0 if it does not. */
static double process_age_ns(void)
{
	char line[1024];
	const char *field = strrchr(ct_attribute_read("/proc/self/stat", line, sizeof(line)), ')');

	for (int i = 0; i < START_FIELD && field; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return 0;
	return 1e3 * ct_clock_us(CLOCK_BOOTTIME) -
	       1e9 * (double)strtoull(field, NULL, 10) / (double)sysconf(_SC_CLK_TCK);
}

/* A folder may be shared by several hosts. */
static int write_trace(const struct ct_trace *trace, struct ct_error *error)
{
	char host[HOST_NAME_MAX + 1] = "";
	struct ct_draft draft;
	struct ct_path path;

	gethostname(host, sizeof(host) - 1);
	snprintf(path.text, sizeof(path.text), "%.3950s/copytune-%s-%d.csv", folder.text, host,
		 owner);
	ct_output_make_folders(path.text);
	if (ct_draft_begin(&draft, path.text, false, error))
		return EX_CANTCREAT;
	ct_trace_print(draft.stream, trace);
	return ct_draft_commit(&draft, error);
}

/* A forked child has a copy of the counts, which are not its own. */
__attribute__((destructor)) static void sum_up(void)
{
	struct ct_trace trace;
	struct ct_error error;
	int status;

	if (!own || getpid() != owner)
		return;
	status = ct_trace_from_counters(own, process_age_ns(), &trace, &error);
	if (status == 0 && *folder.text)
		status = write_trace(&trace, &error);
	else if (status == 0)
		ct_summary_write(stderr, &trace);
	if (status)
		ct_notice("COPYTUNE_SUMMARY: %s", error.message);
	free(trace.rows);
}
