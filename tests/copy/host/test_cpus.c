/* SPDX-License-Identifier: Apache-2.0 */
/* A cgroup's CPU quota, from prepared folders. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "copy/host/cpus.h"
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

static void the_least_quota_on_the_way_up_counts(void **state)
{
	(void)state;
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

static void in_a_container_the_mount_point_is_the_cgroup(void **state)
{
	(void)state;
	put("inside/cpu.max", "50000 100000\n");
	assert_int_equal(cpus_in("inside", "0::/\n"), 1);
	assert_int_equal(cpus_in("inside", "0::/the/hosts/path\n"), 1);
}

static void version_1_has_a_folder_for_the_controller(void **state)
{
	const char *membership = "5:memory:/a\n4:cpu,cpuacct:/a\n1:name=systemd:/a\n";

	(void)state;
	put("v1/cpu,cpuacct/a/cpu.cfs_period_us", "100000\n");
	put("v1/cpu,cpuacct/a/cpu.cfs_quota_us", "-1\n");
	assert_int_equal(cpus_in("v1", membership), UINT_MAX);
	put("v1/cpu,cpuacct/a/cpu.cfs_quota_us", "200000\n");
	assert_int_equal(cpus_in("v1", membership), 2);
}

static void what_cannot_be_read_sets_no_limit(void **state)
{
	(void)state;
	ct_quota_find(&quota, "missing", "v2");
	assert_int_equal(quota.cpus, UINT_MAX);
	assert_int_equal(ct_quota_throttled_periods(&quota), 0);
	assert_int_equal(cpus_in("v2", "\nnonsense\n0:\n"), UINT_MAX);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

int main(void)
{
	char folder[] = "/tmp/copytune-cgroups-XXXXXX";
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_least_quota_on_the_way_up_counts),
		cmocka_unit_test(in_a_container_the_mount_point_is_the_cgroup),
		cmocka_unit_test(version_1_has_a_folder_for_the_controller),
		cmocka_unit_test(what_cannot_be_read_sets_no_limit),
	};
	int failures;

	if (!mkdtemp(folder) || chdir(folder))
		return EXIT_FAILURE;
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
	return failures;
}
