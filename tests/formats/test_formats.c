/* SPDX-License-Identifier: Apache-2.0 */
/* Every release must read the files in tests/formats/. Add to them; never change them. */
#include "base/quantity.h"
#include "policy/view.h"
#include "tests/support.h"

#define FORMAT_1 CT_TESTS_FOLDER "/formats/1/"

TEST(policy_of_format_1)
{
	struct ct_gpu gpu = { .uuid = UUID_A, .cuda = 13020 };
	struct ct_policy policy;
	struct ct_view view;

	assert_ok(ct_policy_read(FORMAT_1 "policy.yaml", &policy, &problem));
	view = ct_policy_view(&policy, &gpu, (struct ct_override){ 0 });
	assert_int_equal(view.threshold, 184 * CT_KIB);
	assert_string_equal(view.entry->origin.gpu.driver, "580.10");
	assert_int_equal(view.entry->origin.time_s, 1769860800);
	assert_int_equal(ct_view_choose(&view, COPYTUNE_ROUTE_H2D, COPYTUNE_GOAL_THROUGHPUT,
					ct_shape_even(4, 1001), CT_ALL_STRATEGIES)
				 .strategy,
			 COPYTUNE_STRATEGY_KERNEL);
	assert_int_equal(ct_view_choose(&view, COPYTUNE_ROUTE_D2D, COPYTUNE_GOAL_LATENCY,
					ct_shape_even(8, 320 * CT_KIB), CT_BATCH_CALLS)
				 .strategy,
			 COPYTUNE_STRATEGY_OVERLAP);
	assert_false(policy.entries[1].flag_works);
	assert_int_equal(policy.configured.gpus[0].bytes, CT_MIB);
	ct_policy_free(&policy);
}

TEST(configuration_of_format_1)
{
	struct ct_config config;

	assert_ok(ct_config_read(FORMAT_1 "copytune.yaml", &config, &problem));
	assert_int_equal(config.gpus.count, 2);
	assert_int_equal(config.time_budget_us, 2500 * CT_MS);
	assert_int_equal(config.device_memory_bytes, 512 * CT_MIB);
	assert_int_equal(config.max_age_us, 7 * CT_DAY);
	assert_int_equal(config.configured.goal, COPYTUNE_GOAL_THROUGHPUT);
	assert_int_equal(config.configured.threshold.bytes, 256 * CT_KIB);
	assert_int_equal(config.configured.gpus[0].bytes, CT_ALWAYS);
	assert_string_equal(config.metrics_file.text, "/var/lib/copytune/copytune.prom");
	ct_config_free(&config);
}

TEST(samples_of_format_1)
{
	struct ct_samples samples = { 0 };
	const struct ct_recording *first;

	assert_ok(ct_samples_read(FORMAT_1 "samples.csv", &samples, &problem));
	first = &samples.recordings[0];
	assert_int_equal(samples.count, 2);
	assert_int_equal(first->count, 11);
	assert_string_equal(first->origin.method, "made up, to show the format");
	assert_true(first->origin.link_ceiling_gb_s == 63 &&
		    first->samples[0].time_us[CT_BUSY] == 2699);
	assert_int_equal(first->samples[1].engine, CT_ENGINE_CE);
	assert_int_equal(samples.recordings[1].origin.gpu.cuda, 13000);
	ct_samples_free(&samples);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(policy_of_format_1),
		cmocka_unit_test(configuration_of_format_1),
		cmocka_unit_test(samples_of_format_1),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
