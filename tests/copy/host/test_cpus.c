/* SPDX-License-Identifier: Apache-2.0 */
/* A cgroup's CPU quota and a GPU's NUMA node, from prepared folders. */
#include <ftw.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "copy/host/cpus.h"
#include "copy/host/numa.h"
#include "tests/support.h"

static void put(const char *path, const char *text)
{
	char folder[PATH_MAX];
	FILE *stream;

	for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
		mkdir(folder, 0700);
	}
	stream = fopen(path, "w");
	assert_non_null(stream);
	fputs(text, stream);
	fclose(stream);
}

static struct ct_quota quota;

static unsigned cpus_in(const char *root, const char *membership)
{
	put("membership", membership);
	ct_quota_find(&quota, "membership", root);
	return quota.cpus;
}

TEST(the_least_quota_on_the_way_up_counts)
{
	put("v2/jobs/7/step/cpu.max", "max 100000\n");
	assert_int_equal(cpus_in("v2", "0::/jobs/7/step\n"), UINT_MAX);
	put("v2/jobs/7/cpu.max", "800000 100000\n");
	put("v2/jobs/cpu.max", "350000 100000\n");
	assert_int_equal(cpus_in("v2", "0::/jobs/7/step\n"), 3);
	put("v2/jobs/7/cpu.stat", "nr_periods 90\nnr_throttled 0\n");
	put("v2/jobs/cpu.stat", "usage_usec 5\nnr_periods 90\nnr_throttled 41\nthrottled_usec 7\n");
	assert_int_equal(ct_quota_throttled_periods(&quota), 41);
	assert_int_equal(cpus_in("v2", "0::/other\n"), UINT_MAX);
}

TEST(in_a_container_the_mount_point_is_the_cgroup)
{
	put("inside/cpu.max", "50000 100000\n");
	assert_int_equal(cpus_in("inside", "0::/\n"), 1);
	assert_int_equal(cpus_in("inside", "0::/the/hosts/path\n"), 1);
}

TEST(version_1_has_a_folder_for_the_controller)
{
	const char *membership = "5:memory:/a\n4:cpu,cpuacct:/a\n1:name=systemd:/a\n";

	put("v1/cpu,cpuacct/a/cpu.cfs_period_us", "100000\n");
	put("v1/cpu,cpuacct/a/cpu.cfs_quota_us", "-1\n");
	assert_int_equal(cpus_in("v1", membership), UINT_MAX);
	put("v1/cpu,cpuacct/a/cpu.cfs_quota_us", "200000\n");
	assert_int_equal(cpus_in("v1", membership), 2);
}

TEST(what_cannot_be_read_sets_no_limit)
{
	ct_quota_find(&quota, "missing", "v2");
	assert_int_equal(quota.cpus, UINT_MAX);
	assert_int_equal(ct_quota_throttled_periods(&quota), 0);
	assert_int_equal(cpus_in("v2", "\nnonsense\n0:\n"), UINT_MAX);
}

static cpu_set_t cpus_from(int first, int last)
{
	cpu_set_t cpus = { 0 };

	for (int cpu = first; cpu <= last; cpu++)
		CPU_SET(cpu, &cpus);
	return cpus;
}

TEST(a_device_has_a_node_only_among_several)
{
	cpu_set_t expected = cpus_from(8, 15);
	struct ct_numa_node node;

	CPU_SET(40, &expected);
	put("sys/bus/pci/devices/0000:4b:00.0/local_cpulist", "8-15,40\n");
	put("sys/bus/pci/devices/0000:4b:00.0/numa_node", "1\n");
	put("sys/devices/system/node/node1/cpulist", "8-15,40\n");
	node = ct_numa_node_of_device("sys", "0000:4B:00.0");
	assert_int_equal(node.id, -1);
	assert_true(CPU_EQUAL(&node.cpus, &expected));

	put("sys/devices/system/node/node0/cpulist", "0-7\n");
	assert_int_equal(ct_numa_node_of_device("sys", "0000:4B:00.0").id, 1);
	put("sys/bus/pci/devices/0000:4b:00.0/numa_node", "-1\n");
	assert_int_equal(ct_numa_node_of_device("sys", "0000:4B:00.0").id, -1);
	put("sys/bus/pci/devices/0000:4b:00.0/numa_node", "99999\n");
	assert_int_equal(ct_numa_node_of_device("sys", "0000:4B:00.0").id, -1);

	node = ct_numa_node_of_device("sys", "0000:01:00.0");
	assert_int_equal(node.id, -1);
	assert_int_equal(CPU_COUNT(&node.cpus), 0);
}

TEST(helpers_prefer_the_nodes_cpus_while_those_suffice)
{
	const struct ct_numa_node node = { 1, cpus_from(8, 15) };
	const cpu_set_t allowed = cpus_from(0, 11), local = cpus_from(8, 11);
	struct ct_cpu_budget budget = { .cpus = allowed };

	ct_numa_prefer_cpus(&node, 5, &budget);
	assert_true(CPU_EQUAL(&budget.cpus, &allowed));
	budget.has_busy_cpus = true;
	ct_numa_prefer_cpus(&node, 4, &budget);
	assert_true(CPU_EQUAL(&budget.cpus, &allowed));
	budget.has_busy_cpus = false;
	ct_numa_prefer_cpus(&node, 4, &budget);
	assert_true(CPU_EQUAL(&budget.cpus, &local));
}

TEST(memory_prefers_the_node_where_the_process_allows)
{
	const struct ct_memory_policy bound = { MPOL_BIND, { 1 } }, usual = { MPOL_DEFAULT, { 0 } };
	const cpu_set_t near = cpus_from(0, 7), far = cpus_from(8, 15);
	const struct ct_numa_node node = { 0, near }, forbidden = { CT_MOST_NODES - 1, near };
	struct ct_memory_policy before, now;

	if (!ct_memory_policy_set(&bound))
		skip();
	assert_false(ct_numa_prefer_memory(&node, &near, &before));
	assert_true(ct_memory_policy_get(&now) && now.mode == MPOL_BIND);

	assert_true(ct_memory_policy_set(&usual));
	assert_false(ct_numa_prefer_memory(&node, &far, &before));
	assert_false(ct_numa_prefer_memory(&forbidden, &near, &before));
	assert_false(ct_numa_prefer_memory(&(struct ct_numa_node){ -1, near }, &near, &before));
	assert_true(ct_memory_policy_get(&now) && now.mode == MPOL_DEFAULT);

	assert_true(ct_numa_prefer_memory(&node, &near, &before));
	assert_true(ct_memory_policy_get(&now) && now.mode == MPOL_PREFERRED && now.nodes[0] == 1);
	assert_true(ct_memory_policy_set(&before));
	assert_true(ct_memory_policy_get(&now) && now.mode == MPOL_DEFAULT);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

int main(void)
{
	char folder[] = "/tmp/copytune-cpus-XXXXXX";
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_least_quota_on_the_way_up_counts),
		cmocka_unit_test(in_a_container_the_mount_point_is_the_cgroup),
		cmocka_unit_test(version_1_has_a_folder_for_the_controller),
		cmocka_unit_test(what_cannot_be_read_sets_no_limit),
		cmocka_unit_test(a_device_has_a_node_only_among_several),
		cmocka_unit_test(helpers_prefer_the_nodes_cpus_while_those_suffice),
		cmocka_unit_test(memory_prefers_the_node_where_the_process_allows),
	};
	int failures;

	if (!mkdtemp(folder) || chdir(folder))
		return EXIT_FAILURE;
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
	return failures;
}
