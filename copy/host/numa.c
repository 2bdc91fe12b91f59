/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/numa.h"

#include <ctype.h>
#include <glob.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/text.h"
#include "copy/host/sysfs.h"

#define NODES_A_WORD (8 * sizeof(unsigned long))

bool ct_memory_policy_get(struct ct_memory_policy *policy)
{
	*policy = (struct ct_memory_policy){ 0 };
	return syscall(SYS_get_mempolicy, &policy->mode, policy->nodes, CT_MOST_NODES, NULL, 0) ==
	       0;
}

/* Linux reads one bit less than it is told. */
bool ct_memory_policy_set(const struct ct_memory_policy *policy)
{
	return syscall(SYS_set_mempolicy, policy->mode, policy->nodes, CT_MOST_NODES + 1) == 0;
}

static struct ct_memory_policy preferring(unsigned node)
{
	struct ct_memory_policy policy = { .mode = MPOL_PREFERRED };

	policy.nodes[node / NODES_A_WORD] = 1UL << node % NODES_A_WORD;
	return policy;
}

void ct_memory_policy_name_node(struct ct_memory_policy *policy)
{
	unsigned node;

	if ((policy->mode != MPOL_DEFAULT && policy->mode != MPOL_LOCAL) ||
	    syscall(SYS_getcpu, NULL, &node, NULL) || node >= CT_MOST_NODES)
		return;
	*policy = preferring(node);
}

static bool has_several_nodes(const char *sysfs)
{
	struct ct_path pattern;
	glob_t nodes = { 0 };
	bool has_several;

	snprintf(pattern.text, sizeof(pattern.text), "%s/devices/system/node/node[0-9]*", sysfs);
	has_several = glob(pattern.text, 0, NULL, &nodes) == 0 && nodes.gl_pathc > 1;
	globfree(&nodes);
	return has_several;
}

bool ct_host_has_several_nodes(void)
{
	return has_several_nodes("/sys");
}

struct attribute {
	char text[4096];
};

static struct attribute read_attribute(const char *sysfs, const char *device, const char *name)
{
	struct attribute attribute;
	struct ct_path path;

	snprintf(path.text, sizeof(path.text), "%s/bus/pci/devices/%s/%s", sysfs, device, name);
	ct_attribute_read(path.text, attribute.text, sizeof(attribute.text));
	return attribute;
}

/* Reads a list such as "0-15,32-47". */
static void parse_cpus(char *list, cpu_set_t *cpus)
{
	while (ct_is_digit(*list)) {
		unsigned long first = strtoul(list, &list, 10);
		unsigned long last = *list == '-' ? strtoul(list + 1, &list, 10) : first;

		for (; first <= last && first < CPU_SETSIZE; first++)
			CPU_SET(first, cpus);
		list += *list == ',';
	}
}

struct ct_numa_node ct_numa_node_of_device(const char *sysfs, const char *bus_id)
{
	struct ct_numa_node node = { .id = -1 };
	struct attribute attribute;
	char device[32];

	ct_text_copy(device, sizeof(device), bus_id);
	for (char *c = device; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	attribute = read_attribute(sysfs, device, "local_cpulist");
	parse_cpus(attribute.text, &node.cpus);
	attribute = read_attribute(sysfs, device, "numa_node");
	if (ct_is_digit(*attribute.text) && has_several_nodes(sysfs) &&
	    strtoul(attribute.text, NULL, 10) < CT_MOST_NODES)
		node.id = (int)strtoul(attribute.text, NULL, 10);
	return node;
}

/* Linux refuses a node that is outside the cpuset, or that has no memory. */
bool ct_numa_prefer_memory(const struct ct_numa_node *node, const cpu_set_t *cpus,
			   struct ct_memory_policy *before)
{
	struct ct_memory_policy policy;
	cpu_set_t local;

	CPU_AND(&local, cpus, &node->cpus);
	if (node->id < 0 || !CPU_COUNT(&local) || !ct_memory_policy_get(before) ||
	    before->mode != MPOL_DEFAULT)
		return false;
	policy = preferring((unsigned)node->id);
	return ct_memory_policy_set(&policy);
}

void ct_numa_prefer_cpus(const struct ct_numa_node *node, unsigned threads,
			 struct ct_cpu_budget *budget)
{
	cpu_set_t local;

	CPU_AND(&local, &budget->cpus, &node->cpus);
	if ((unsigned)CPU_COUNT(&local) >= threads && !budget->has_busy_cpus)
		budget->cpus = local;
}
