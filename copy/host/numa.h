/* SPDX-License-Identifier: Apache-2.0 */
/* A thread's NUMA memory policy, so that a helper can put pages where the caller would. */
#pragma once

#include <stdbool.h>

#define CT_MOST_NODES 1024

struct ct_memory_policy {
	int mode; /* an MPOL_* with its flags */
	unsigned long nodes[CT_MOST_NODES / (8 * sizeof(unsigned long))];
};

/* The calling thread's policy. False if Linux does not say, as under Docker's default filter. */
bool ct_memory_policy_get(struct ct_memory_policy *policy);
void ct_memory_policy_set(const struct ct_memory_policy *policy);

/*
 * Rewrites a policy that means "this thread's own node" to name the calling thread's node, so that
 * it means the same on another thread.
 */
void ct_memory_policy_name_node(struct ct_memory_policy *policy);

bool ct_host_has_several_nodes(void);
