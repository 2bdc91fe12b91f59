/* SPDX-License-Identifier: Apache-2.0 */
/* How the pool counts idle CPUs, on a made-up host. */
#include "copy/host/helper.h"
#include "tests/support.h"

#define HOST_CPUS 16

static struct host {
	int other_threads;     /* that are runnable */
	int sleepy_helpers;    /* that Linux still counts as runnable */
	int counts_until_gone; /* how many calls of ct_cpus_idle() see those helpers */
	int counts;
} host;

/* These two stand in for cpus.c. */
unsigned ct_cpus_allowed(cpu_set_t *cpus)
{
	CPU_ZERO(cpus);
	return HOST_CPUS;
}

int ct_cpus_idle(void)
{
	int idle = HOST_CPUS - 1 - host.other_threads;

	if (host.counts++ >= host.counts_until_gone)
		return idle;
	ct_pool.slept_us = ct_real_us();
	return idle - host.sleepy_helpers;
}

static unsigned threads_on(struct host situation)
{
	host = situation;
	ct_pool.counted_us = ct_pool.slept_us = 0;
	return ct_pool_budget().threads;
}

TEST(helpers_that_are_falling_asleep_are_not_other_work)
{
	assert_int_equal(threads_on((struct host){ .sleepy_helpers = 11, .counts_until_gone = 1 }),
			 HOST_CPUS);
}

TEST(other_work_is_still_seen_beside_them)
{
	unsigned expected = threads_on((struct host){ .other_threads = 4 });

	assert_in_range(expected, 2, HOST_CPUS - 4);
	assert_int_equal(host.counts, 1);
	assert_int_equal(threads_on((struct host){
				 .other_threads = 4, .sleepy_helpers = 5, .counts_until_gone = 1 }),
			 expected);
}

TEST(counting_ends_although_helpers_keep_falling_asleep)
{
	assert_int_equal(threads_on((struct host){ .sleepy_helpers = HOST_CPUS - 1,
						   .counts_until_gone = 1000000 }),
			 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(helpers_that_are_falling_asleep_are_not_other_work),
		cmocka_unit_test(other_work_is_still_seen_beside_them),
		cmocka_unit_test(counting_ends_although_helpers_keep_falling_asleep),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
