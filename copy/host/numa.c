/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/numa.h"

#include <glob.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NODES_A_WORD (8 * sizeof(unsigned long))

bool ct_memory_policy_get(struct ct_memory_policy *policy)
{
	*policy = (struct ct_memory_policy){ 0 };
	return syscall(SYS_get_mempolicy, &policy->mode, policy->nodes, CT_MOST_NODES, NULL, 0) ==
	       0;
}

/* Linux reads one bit less than it is told. */
void ct_memory_policy_set(const struct ct_memory_policy *policy)
{
	syscall(SYS_set_mempolicy, policy->mode, policy->nodes, CT_MOST_NODES + 1);
}

void ct_memory_policy_name_node(struct ct_memory_policy *policy)
{
	unsigned node;

	if ((policy->mode != MPOL_DEFAULT && policy->mode != MPOL_LOCAL) ||
	    syscall(SYS_getcpu, NULL, &node, NULL) || node >= CT_MOST_NODES)
		return;
	*policy = (struct ct_memory_policy){ MPOL_PREFERRED, { 0 } };
	policy->nodes[node / NODES_A_WORD] = 1UL << node % NODES_A_WORD;
}

bool ct_host_has_several_nodes(void)
{
	glob_t nodes = { 0 };
	bool has_several = glob("/sys/devices/system/node/node[0-9]*", 0, NULL, &nodes) == 0 &&
			   nodes.gl_pathc > 1;

	globfree(&nodes);
	return has_several;
}
