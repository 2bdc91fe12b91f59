/* SPDX-License-Identifier: Apache-2.0 */
/* Every release must read the files in tests/formats/. Add to them; never change them. */
#include "base/quantity.h"
#include "policy/cost.h"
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

static struct copytune_question random_question(void)
{
	size_t count = random_size(10), bytes = random_size(28);

	return (struct copytune_question){
		.route = random_below(CT_ROUTE_END),
		.goal = random_below(CT_GOAL_END),
		.strategies = random_below(2) ? CT_ALL_STRATEGIES : random_below(CT_ALL_STRATEGIES),
		.may_block = (int)random_below(2),
		.count = count,
		.total_bytes = bytes + (count - 1) * (random_below(2) ? bytes : bytes / 64 + 1),
		.largest_bytes = bytes,
		.form = random_below(COPYTUNE_FORM_DEVICE_INDEXED + 1),
		.is_unaligned = (int)random_below(2),
		.knows_waits = (int)random_below(2),
		.wait_us = { (float)random_size(9) - 1, (float)random_size(12) - 1,
			     (float)random_size(12) - 1 },
	};
}

static void assert_views_agree(struct ct_view view, struct ct_view expected)
{
	assert_int_equal(view.threshold, expected.threshold);
	assert_int_equal(view.source, expected.source);
	assert_int_equal(view.goal, expected.goal);
	random_seed(1);
	for (int i = 0; i < 50000; i++) {
		struct copytune_question question = random_question();
		struct copytune_answer a = ct_view_answer(&view, &question);
		struct copytune_answer b = ct_view_answer(&expected, &question);

		assert_int_equal(a.strategy, b.strategy);
		assert_int_equal(a.suited_routes, b.suited_routes);
		assert_int_equal(a.weighs_waits, b.weighs_waits);
		assert_true(a.cost_us == b.cost_us);
	}
}

/* The part of such a file before `withheld` is the policy that the clients of 1.1.0 got. */
static void assert_switches_give_the_top(const char *path)
{
	const struct ct_override no_environment = { 0 };
	struct ct_policy whole, top;
	struct ct_input input;
	char *withheld;

	assert_ok(ct_input_read(path, CT_POLICY_MAX_BYTES, &input, &problem));
	assert_ok(ct_policy_parse(&input, &whole, &problem));
	assert_int_equal(whole.entry_count, 1);
	withheld = strstr(input.text, "\nwithheld:");
	assert_non_null(withheld);
	snprintf(withheld, strlen(withheld), "\ncomplete: true\n");
	assert_ok(parse_policy(input.text, &top));
	assert_views_agree(ct_policy_view(&whole, NULL, no_environment),
			   ct_policy_view(&top, NULL, no_environment));
	ct_policy_free(&whole);
	ct_policy_free(&top);
	ct_input_free(&input);
}

TEST(the_switches_give_the_answers_that_1_1_0_gave)
{
	assert_switches_give_the_top(CT_TESTS_FOLDER "/formats/1.1.0/policy-disabled.yaml");
	assert_switches_give_the_top(CT_TESTS_FOLDER "/formats/1.1.0/policy-barred.yaml");
	assert_switches_give_the_top(CT_TESTS_FOLDER "/formats/1.1.0/policy-one-flag.yaml");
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
		cmocka_unit_test(the_switches_give_the_answers_that_1_1_0_gave),
		cmocka_unit_test(configuration_of_format_1),
		cmocka_unit_test(samples_of_format_1),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
