/* SPDX-License-Identifier: Apache-2.0 */
/* NUMA: a thread's memory policy, and the node that a GPU is attached to. */
#pragma once

#include <stdbool.h>

#include "copy/host/cpus.h"

#define CT_MOST_NODES 1024

struct ct_memory_policy {
	int mode; /* an MPOL_* with its flags */
	unsigned long nodes[CT_MOST_NODES / (8 * sizeof(unsigned long))];
};

/* The calling thread's policy. False if Linux does not say, as under Docker's default filter. */
bool ct_memory_policy_get(struct ct_memory_policy *policy);
bool ct_memory_policy_set(const struct ct_memory_policy *policy);

/*
 * Rewrites a policy that means "this thread's own node" to name the calling thread's node, so that
 * it means the same on another thread.
 */
void ct_memory_policy_name_node(struct ct_memory_policy *policy);

bool ct_host_has_several_nodes(void);

/* The NUMA node that a PCI device is attached to. */
struct ct_numa_node {
	int id;         /* -1 if Linux does not say, or if the host has only one */
	cpu_set_t cpus; /* empty if Linux does not say */
};

/* `sysfs` is "/sys" but in tests, and `bus_id` is like "0000:4B:00.0". */
struct ct_numa_node ct_numa_node_of_device(const char *sysfs, const char *bus_id);

/*
 * Makes the calling thread's new pages prefer the node, until it sets the policy `before` again.
 * False, with nothing changed, if the thread has an explicit policy, if none of its `cpus` are on
 * the node, or if its cpuset or Linux forbids it.
 */
bool ct_numa_prefer_memory(const struct ct_numa_node *node, const cpu_set_t *cpus,
			   struct ct_memory_policy *before);

/* Keeps a budget to the node's CPUs, unless they are fewer than `threads` or may be busy. */
void ct_numa_prefer_cpus(const struct ct_numa_node *node, unsigned threads,
			 struct ct_cpu_budget *budget);
