/* SPDX-License-Identifier: Apache-2.0 */
/* Which results of `copytune verify` fail a policy. */
#include <string.h>

#include "probe/verify/verdict.h"
#include "tests/support.h"

TEST(host_threads_fail_a_policy_only_if_far_slower_or_wrong)
{
	struct ct_host_check check = { 0 };
	struct ct_verdict verdict = { 0 };

	ct_host_check_add(&check, 1000, 1400);
	ct_verdict_add_host(&verdict, COPYTUNE_HOST_PIN, &check);
	assert_string_equal(verdict.fault.message, "");
	ct_host_check_add(&check, 1000, 1600);
	ct_verdict_add_host(&verdict, COPYTUNE_HOST_PIN, &check);
	assert_non_null(
		strstr(verdict.fault.message, "on 1 of 2 sizes 'pin' takes over 1.5 times"));
	ct_verdict_add_host(&verdict, COPYTUNE_HOST_MEMCPY,
			    &(struct ct_host_check){ .is_wrong = true });
	assert_string_equal(verdict.fault.message, "'memcpy' on threads gives wrong bytes");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(host_threads_fail_a_policy_only_if_far_slower_or_wrong),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
