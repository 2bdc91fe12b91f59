#include "copy/strategies/staged/cpus.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/quantity.h"

/* The number at place `index` in a file's first line, or 0. */
static long read_number(const char *folder, const char *name, int index)
{
	char path[PATH_MAX], line[64] = "", *rest = line;
	FILE *stream = NULL;
	long number = 0;

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) < (int)sizeof(path))
		stream = fopen(path, "re");
	if (!stream)
		return 0;
	if (fgets(line, sizeof(line), stream))
		for (int i = 0; i <= index; i++)
			number = strtol(rest, &rest, 10);
	fclose(stream);
	return number;
}

static unsigned quota_of(const char *folder, bool is_v1)
{
	long quota_us = read_number(folder, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
	long period_us = read_number(folder, is_v1 ? "cpu.cfs_period_us" : "cpu.max", !is_v1);

	if (quota_us <= 0 || period_us <= 0)
		return UINT_MAX;
	return (unsigned)CT_MAX(CT_MIN(quota_us / period_us, INT_MAX), 1);
}

/* In a container the path may not exist, and the mount point is then the cgroup itself. */
static unsigned least_quota(const char *root, const char *controllers, const char *path)
{
	unsigned least = UINT_MAX;
	char *folder, *slash;

	if (asprintf(&folder, "%s/%s%s/", root, controllers, path) < 0)
		return least;
	while ((slash = strrchr(folder + strlen(root) + 1, '/'))) {
		unsigned quota;

		*slash = '\0';
		quota = quota_of(folder, *controllers);
		least = CT_MIN(least, quota);
	}
	free(folder);
	return least;
}

unsigned ct_cgroup_cpus(const char *membership, const char *root)
{
	FILE *stream = fopen(membership, "re");
	unsigned least = UINT_MAX;
	char *line = NULL;
	size_t capacity;

	if (!stream)
		return least;
	/* A line is "0::/path" under version 2, and like "4:cpu,cpuacct:/path" under version 1. */
	while (getline(&line, &capacity, stream) > 0) {
		char *rest = line, *controllers;
		unsigned quota;

		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		if (!rest || (*controllers && !strstr(controllers, "cpu")))
			continue;
		quota = least_quota(root, controllers, strsep(&rest, "\n"));
		least = CT_MIN(least, quota);
	}
	free(line);
	fclose(stream);
	return least;
}

static unsigned limit;

static void read_limit(void)
{
	const char *text = secure_getenv("COPYTUNE_THREADS");
	struct ct_error error;
	size_t threads;

	limit = ct_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup");
	if (!text || !*ct_skip_blanks(text))
		return;
	if (ct_parse_count(text, &threads, &error))
		ct_log("COPYTUNE_THREADS is ignored: %s", error.message);
	else
		limit = (unsigned)CT_MIN(CT_MAX(threads, 1), limit);
}

unsigned ct_cpus_allowed(cpu_set_t *cpus)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_limit);
	return sched_getaffinity(0, sizeof(*cpus), cpus) ? 1
							 : CT_MIN((unsigned)CPU_COUNT(cpus), limit);
}
