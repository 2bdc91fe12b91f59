/* SPDX-License-Identifier: Apache-2.0 */
#include <glob.h>

#include "base/quantity.h"
#include "policy/store/stale.h"
#include "tests/support.h"

static struct ct_config config;

TEST(an_empty_file_gives_the_defaults)
{
	struct ct_config defaults;

	ct_config_init(&defaults);
	assert_ok(parse_config("# nothing set\n", &config));
	assert_int_equal(config.routes, defaults.routes);
	assert_int_equal(config.time_budget_us, defaults.time_budget_us);
	assert_false(config.configured.threshold.is_set);
	assert_true(ct_selection_has(&config.gpus, 7, UUID_A));
}

TEST(spellings_are_those_of_a_policy)
{
	assert_ok(parse_config("Threshold: '0.25 mb' # tuned\r\nTime-Budget: 500 MS\r\n"
			       "probe_exclusive: Yes\r\nmax_age: never\r\ngpu_thresholds: null\r\n",
			       &config));
	assert_int_equal(config.configured.threshold.bytes, 262144);
	assert_int_equal(config.time_budget_us, 500 * CT_MS);
	assert_true(config.probe_exclusive);
	assert_int_equal(config.max_age_us, 0);
}

TEST(typed_files_read_as_they_do_as_policies)
{
	glob_t files;

	assert_int_equal(glob(CT_TESTS_FOLDER "/inputs/*.yaml", 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct ct_policy policy;

		assert_int_equal(ct_config_read(files.gl_pathv[i], &config, &problem),
				 ct_policy_read(files.gl_pathv[i], &policy, &problem));
		assert_int_equal(config.configured.threshold.is_set, policy.typed.is_set);
		if (policy.typed.is_set)
			assert_int_equal(config.configured.threshold.bytes, policy.typed.bytes);
		ct_policy_free(&policy);
	}
	globfree(&files);
}

TEST(lists_in_every_form)
{
	static const char *const forms[] = { "routes: [d2d, H2D]", "routes:\n- d2d\n- h2d",
					     "routes: d2d,h2d", "routes: ' d2d  h2d'" };

	for (size_t i = 0; i < CT_LENGTH(forms); i++) {
		assert_ok(parse_config(forms[i], &config));
		assert_int_equal(config.routes,
				 1U << COPYTUNE_ROUTE_D2D | 1U << COPYTUNE_ROUTE_H2D);
	}
}

TEST(gpus_by_ordinal_or_uuid)
{
	assert_ok(parse_config("gpus: 3, gpu-00000000-0000-0000-0000-000000000002", &config));
	assert_true(ct_selection_has(&config.gpus, 3, UUID_A));
	assert_true(ct_selection_has(&config.gpus, 0, UUID_B));
	assert_false(ct_selection_has(&config.gpus, 0, UUID_A));
}

TEST(faults_are_refused_and_leave_the_defaults)
{
	static const char *const cases[][2] = {
		{ "goal: busy\ntime_bugdet: 1s",
		  "line 2: unknown key 'time_bugdet'; did you mean" },
		{ "goal: busy\ntime_budget: 1us", "line 2: '1us' is out of range" },
		{ "routes: []", "line 1: the list is empty" },
		{ "routes:\n- d2d\n- peer", "line 3: unknown route 'peer'; use one of d2d," },
		{ "gpus: H100", "does not name a GPU" },
		{ "gpu_thresholds:\n  0: 1K", "line 2: '0' is not a GPU's UUID" },
		{ "gpu_thresholds:\n  " UUID_A ": 1K\n  00000000-0000-0000-0000-000000000001: 2K",
		  "is set twice" },
		{ "metrics_file: copytune.prom", "not an absolute path" },
		{ "format: 2", "upgrade" },
	};

	for (size_t i = 0; i < CT_LENGTH(cases); i++) {
		assert_refused(parse_config(cases[i][0], &config), cases[i][1]);
		assert_int_equal(config.configured.goal, COPYTUNE_GOAL_DEFAULT);
		assert_null(config.configured.gpus);
	}
}

TEST(a_stale_entry_names_what_differs)
{
	struct ct_entry entry = { .origin.gpu = { .uuid = UUID_A, .driver = "580.1" } };
	struct ct_gpu now = { .uuid = UUID_A, .driver = "590.1" };

	assert_ok(parse_config("max_age: 100s", &config));
	assert_false(ct_entry_is_stale(&entry, NULL, 1, &config, 1000, &problem));
	assert_true(ct_entry_is_stale(&entry, &entry.origin.gpu, 1, &config, 0, &problem));
	ct_config_describe_probe(&config, &entry.origin);
	assert_true(ct_entry_is_stale(&entry, &entry.origin.gpu, 1, &config, 100, &problem));
	assert_non_null(strstr(problem.message, "pinning and memcpy"));
	entry.host_threads[COPYTUNE_HOST_PIN].step_count = 1;
	assert_false(ct_entry_is_stale(&entry, &entry.origin.gpu, 1, &config, 100, &problem));
	assert_true(ct_entry_is_stale(&entry, &entry.origin.gpu, 1, &config, 101, &problem));
	assert_non_null(strstr(problem.message, "max_age"));
	assert_true(ct_entry_is_stale(&entry, &now, 1, &config, 0, &problem));
	assert_non_null(strstr(problem.message, "kernel driver"));
	assert_ok(ct_config_set(&config, "busy_block", "60us", &problem));
	assert_true(ct_entry_is_stale(&entry, NULL, 1, &config, 0, &problem));
	assert_non_null(strstr(problem.message, "busy_block=60us"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_file_gives_the_defaults),
		cmocka_unit_test(spellings_are_those_of_a_policy),
		cmocka_unit_test(typed_files_read_as_they_do_as_policies),
		cmocka_unit_test(lists_in_every_form),
		cmocka_unit_test(gpus_by_ordinal_or_uuid),
		cmocka_unit_test(faults_are_refused_and_leave_the_defaults),
		cmocka_unit_test(a_stale_entry_names_what_differs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
