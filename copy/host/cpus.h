/* SPDX-License-Identifier: Apache-2.0 */
/* How many threads may copy at once. */
#pragma once

#include <limits.h>
#include <sched.h>
#include <stdbool.h>

struct ct_cpu_budget {
	cpu_set_t cpus;        /* where they may run */
	unsigned threads;      /* that may copy in the whole process, the callers included */
	unsigned most_threads; /* the same, if the host were idle */
	bool has_busy_cpus;    /* a helper has found other work on its CPUs */
};

/* $COPYTUNE_THREADS, which is read once; at least 1, and UINT_MAX if it is not set. */
unsigned ct_thread_limit(void);

/*
 * The least of three: the calling thread's CPUs, the cgroup's quota, and ct_thread_limit(). It is
 * at least 1. `cpus` gets the thread's affinity mask, as ct_openmp_widen() widens it.
 */
unsigned ct_cpus_allowed(cpu_set_t *cpus);

/*
 * The host's CPUs less its runnable threads, at this moment. It is below 0 on an overloaded host,
 * and far below while the process's cgroup is using up its quota.
 */
int ct_cpus_idle(void);

/*
 * If one job took all the idle CPUs of a busy host, other processes' copies would go to the driver,
 * and would get little of the link's bandwidth. So a job's share falls quickly as the host fills.
 */
static inline int ct_cpus_fair_share(int idle, int allowed)
{
	if (idle <= 0 || idle >= allowed)
		return idle;
	return (idle * idle * idle - 1) / (allowed * allowed) + 1;
}

struct ct_quota {
	unsigned cpus;            /* whole ones, and at least 1; UINT_MAX where there is no quota */
	char stat_path[PATH_MAX]; /* the cpu.stat of the cgroup that sets it */
};

/*
 * Finds the least quota of the cgroups that the file `membership` names and of their parents, under
 * the mount point `root`.
 */
void ct_quota_find(struct ct_quota *quota, const char *membership, const char *root);

/* In how many periods the cgroup has used up its quota. */
long ct_quota_throttled_periods(const struct ct_quota *quota);
