/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/cpus.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "copy/host/openmp.h"
#include "copy/host/sysfs.h"

/* The usual period of a CPU quota, and how long it counts as used up after a throttled period. */
#define QUOTA_PERIOD_US 1e5
#define THROTTLED_US 1e6

/* The number in word `index` of a short file, counting from the text `after`; or 0. */
static long read_number(const char *path, const char *after, int index)
{
	char text[512];
	const char *word = strstr(ct_attribute_read(path, text, sizeof(text)), after);

	for (; word && index > 0; index--)
		word = strchr(word + 1, ' ');
	return word ? strtol(word, NULL, 10) : 0;
}

static long read_setting(const char *folder, const char *name, int index)
{
	struct ct_path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", folder, name);
	return read_number(path.text, "", index);
}

static unsigned quota_of(const char *folder, bool is_v1)
{
	long quota_us = read_setting(folder, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
	long period_us = read_setting(folder, is_v1 ? "cpu.cfs_period_us" : "cpu.max", !is_v1);

	if (quota_us <= 0 || period_us <= 0)
		return UINT_MAX;
	return (unsigned)CT_MAX(CT_MIN(quota_us / period_us, INT_MAX), 1);
}

/* In a container the path may not exist, and the mount point is then the cgroup itself. */
static void lower_quota(struct ct_quota *quota, const char *root, const char *controllers,
			const char *path)
{
	char *folder, *slash;

	if (asprintf(&folder, "%s/%s%s/", root, controllers, path) < 0)
		return;
	while ((slash = strrchr(folder + strlen(root) + 1, '/'))) {
		unsigned cpus;

		*slash = '\0';
		cpus = quota_of(folder, *controllers);
		if (cpus < quota->cpus) {
			quota->cpus = cpus;
			snprintf(quota->stat_path, sizeof(quota->stat_path), "%s/cpu.stat", folder);
		}
	}
	free(folder);
}

void ct_quota_find(struct ct_quota *quota, const char *membership, const char *root)
{
	FILE *stream = fopen(membership, "re");
	char *line = NULL;
	size_t capacity;

	quota->cpus = UINT_MAX;
	if (!stream)
		return;
	/* A line is "0::/path" under version 2, and like "4:cpu,cpuacct:/path" under version 1. */
	while (getline(&line, &capacity, stream) > 0) {
		char *rest = line, *controllers;

		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		if (rest && (!*controllers || strstr(controllers, "cpu")))
			lower_quota(quota, root, controllers, strsep(&rest, "\n"));
	}
	free(line);
	fclose(stream);
}

long ct_quota_throttled_periods(const struct ct_quota *quota)
{
	return quota->cpus == UINT_MAX ? 0 : read_number(quota->stat_path, "nr_throttled", 1);
}

static struct ct_quota own_quota;
static unsigned thread_limit = UINT_MAX;
static int host_cpus;

static void read_limits(void)
{
	const char *text = secure_getenv("COPYTUNE_THREADS");
	struct ct_error error;
	size_t threads;

	host_cpus = get_nprocs();
	ct_quota_find(&own_quota, "/proc/self/cgroup", "/sys/fs/cgroup");
	if (!text || !*ct_skip_blanks(text))
		return;
	if (ct_parse_count(text, &threads, &error))
		ct_log("COPYTUNE_THREADS is ignored: %s", error.message);
	else
		thread_limit = (unsigned)CT_MIN(CT_MAX(threads, 1), UINT_MAX);
}

static void read_limits_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_limits);
}

unsigned ct_thread_limit(void)
{
	read_limits_once();
	return thread_limit;
}

unsigned ct_cpus_allowed(cpu_set_t *cpus)
{
	read_limits_once();
	CPU_ZERO(cpus);
	if (sched_getaffinity(0, sizeof(*cpus), cpus))
		return 1;
	ct_openmp_widen(cpus);
	return CT_MIN((unsigned)CPU_COUNT(cpus), CT_MIN(thread_limit, own_quota.cpus));
}

/* If the last check was long ago, a few throttled periods since then say nothing about now. */
static bool is_throttled(void)
{
	static _Atomic double looked_us, until_us;
	static atomic_long periods;
	double now_us = ct_now_us(), since_us = now_us - looked_us;

	if (since_us > QUOTA_PERIOD_US) {
		long total = ct_quota_throttled_periods(&own_quota);
		long new_periods = total - atomic_exchange(&periods, total);

		if (looked_us > 0 && (double)new_periods * THROTTLED_US > since_us)
			until_us = now_us + THROTTLED_US;
		looked_us = now_us;
	}
	return now_us < until_us;
}

int ct_cpus_idle(void)
{
	read_limits_once();
	/* The line is like "0.20 0.18 0.12 3/840 11206", where 3 threads are runnable. */
	return is_throttled() ? -CPU_SETSIZE : host_cpus - (int)read_number("/proc/loadavg", "", 3);
}
