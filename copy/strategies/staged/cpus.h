/* How many threads may copy at once. */
#pragma once

#include <sched.h>

/*
 * The least of the calling thread's CPUs, which it also hands back, the cgroup's quota and
 * $COPYTUNE_THREADS. The last two are read once. At least 1.
 */
unsigned ct_cpus_allowed(cpu_set_t *cpus);

/*
 * The least quota, in whole CPUs and at least 1, of the cgroups that the file `membership` names
 * and of their parents, under the mount point `root`. UINT_MAX where there is none.
 */
unsigned ct_cgroup_cpus(const char *membership, const char *root);
