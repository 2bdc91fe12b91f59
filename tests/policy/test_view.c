/* SPDX-License-Identifier: Apache-2.0 */
/* Which entry and threshold a GPU gets, and the choices that follow. */
#include "policy/view.h"
#include "tests/support.h"

#define GPUS                                                                                       \
	"gpus:\n"                                                                                  \
	"- {uuid: " UUID_A ", name: H100, cuda: 13.0, flag_works: false, threshold: 128K}\n"       \
	"- {uuid: " UUID_B ", name: H100, cuda: 13.2, threshold: 300K}\n"                          \
	"- uuid: " UUID_A "\n  name: H100\n  cuda: 13.2\n  threshold: 200K\n"                      \
	"  best: {d2d: {latency: {8: kernel <= 1M < loop, 64: flag}}}\n"                           \
	"  flag: {d2d: {latency: {8: overlap <= 512K < batch}, busy: {1: overlap}}}\n"

static const struct ct_gpu gpu_a = { .uuid = UUID_A, .name = "H100", .cuda = 13020 };
static struct ct_policy policy;

static struct ct_view view_of(const char *text, const struct ct_gpu *gpu)
{
	ct_policy_free(&policy);
	assert_ok(parse_policy(text, &policy));
	return ct_policy_view(&policy, gpu, (struct ct_override){ 0 });
}

static void assert_view(struct ct_view view, size_t threshold, enum copytune_source source)
{
	assert_int_equal(view.threshold, threshold);
	assert_int_equal(view.source, source);
}

static const char *choose(const struct ct_view *view, size_t count, size_t bytes,
			  unsigned restrictions)
{
	return ct_word_name(&ct_strategies,
			    ct_view_choose(view, COPYTUNE_ROUTE_D2D, COPYTUNE_GOAL_DEFAULT,
					   ct_shape_even(count, bytes),
					   ct_strategies_left_by(restrictions))
				    .strategy);
}

TEST(own_entry_then_same_model_then_default)
{
	struct ct_gpu twin = { .uuid = "GPU-3", .name = "H100", .cuda = 13020 };
	struct ct_gpu slice = { .uuid = "GPU-3", .name = "H100 MIG 1g.10gb", .cuda = 13020 };
	struct ct_gpu upgraded = { .uuid = UUID_A, .name = "H100", .cuda = 13030 };

	assert_view(view_of(GPUS, &gpu_a), 200 * CT_KIB, COPYTUNE_SOURCE_MEASURED);
	assert_view(view_of(GPUS, &twin), 300 * CT_KIB, COPYTUNE_SOURCE_SAME_MODEL);
	assert_view(view_of(GPUS, &slice), 128 * CT_KIB, COPYTUNE_SOURCE_DEFAULT);
	assert_view(view_of(GPUS, &upgraded), 128 * CT_KIB, COPYTUNE_SOURCE_DEFAULT);
}

TEST(the_host_has_the_least_threshold_where_the_flag_works)
{
	assert_view(view_of(GPUS, NULL), 200 * CT_KIB, COPYTUNE_SOURCE_MEASURED);
}

TEST(set_thresholds_in_order_of_precedence)
{
	assert_view(view_of(GPUS "threshold: 1", &gpu_a), 1, COPYTUNE_SOURCE_SET);
	assert_view(view_of(GPUS "threshold: 1\nconfigured: {threshold: 2}", &gpu_a), 2,
		    COPYTUNE_SOURCE_SET);
	assert_view(view_of(GPUS "configured: {threshold: 2, gpu_thresholds: {" UUID_B
				 ": 9, " UUID_A ": 3}}",
			    &gpu_a),
		    3, COPYTUNE_SOURCE_SET);
	assert_view(ct_policy_view(&policy, &gpu_a, (struct ct_override){ true, 4 }), 4,
		    COPYTUNE_SOURCE_ENVIRONMENT);
}

TEST(bounds_are_inclusive_and_rows_hold_up_to_the_next)
{
	struct ct_view view = view_of(GPUS, &gpu_a);

	assert_string_equal(choose(&view, 1, 200 * CT_KIB, 0), "overlap");
	assert_string_equal(choose(&view, 1, 200 * CT_KIB + 1, 0), "batch");
	assert_string_equal(choose(&view, 7, 128 * CT_KIB + 1, 0), "batch");
	assert_string_equal(choose(&view, 8, CT_MIB, 0), "kernel");
	assert_string_equal(choose(&view, 63, CT_MIB + 1, 0), "loop");
	assert_string_equal(choose(&view, 64, 512 * CT_KIB, 0), "overlap");
	assert_string_equal(choose(&view, SIZE_MAX, SIZE_MAX, 0), "batch");
}

TEST(a_restriction_gives_the_better_flag)
{
	struct ct_view view = view_of(GPUS, &gpu_a);

	assert_string_equal(choose(&view, 8, 512 * CT_KIB, COPYTUNE_NO_KERNEL), "overlap");
	assert_string_equal(choose(&view, 8, 2 * CT_MIB, COPYTUNE_NO_LOOP), "batch");
}

TEST(a_set_threshold_picks_the_flag_and_leaves_the_kernel)
{
	struct ct_view view = view_of(GPUS "threshold: 4M", &gpu_a);

	assert_string_equal(choose(&view, 8, CT_MIB, 0), "kernel");
	assert_string_equal(choose(&view, 8, 4 * CT_MIB, 0), "overlap");
	assert_string_equal(choose(&view, 64, 4 * CT_MIB + 1, 0), "batch");
}

TEST(the_configured_goal_is_the_default)
{
	struct ct_view view = view_of(GPUS "configured: {goal: busy}", &gpu_a);

	assert_string_equal(choose(&view, 1, CT_GIB, 0), "overlap");
}

TEST(shapes_skip_empty_copies_and_do_not_overflow)
{
	struct ct_shape shape = ct_shape_of((size_t[]){ 8, 0, 3 }, 3);

	assert_int_equal(shape.count, 2);
	assert_int_equal(shape.mean_bytes, 6);
	assert_int_equal(shape.largest_bytes, 8);
	assert_true(ct_shape_of((size_t[]){ SIZE_MAX, 2 }, 2).mean_bytes > SIZE_MAX / 2);
}

/* Routes and goals run past both ends: a client may have been built with a later header. */
TEST(every_query_has_an_answer)
{
	struct ct_view measured = view_of(GPUS, &gpu_a);
	struct ct_view none =
		ct_policy_view(&(struct ct_policy){ 0 }, NULL, (struct ct_override){ 0 });

	random_seed(2);
	for (int i = 0; i < 200000; i++) {
		int route = (int)random_below(CT_ROUTE_END + 2) - 1;
		int goal = (int)random_below(CT_GOAL_END + 2) - 1;
		unsigned restrictions = random_below(4);
		unsigned usable = ct_strategies_left_by(restrictions);
		size_t sizes[] = { random_size(63) - 1, random_size(18) - 1 };
		struct ct_shape shape = ct_shape_uneven(random_size(12) - 1, sizes[0] + sizes[1],
							CT_MAX(sizes[0], sizes[1]));
		int strategy = ct_view_choose(&measured, route, goal, shape, usable).strategy;

		assert_non_null(ct_word_name(&ct_strategies, strategy));
		assert_false(restrictions & COPYTUNE_NO_KERNEL &&
			     strategy == COPYTUNE_STRATEGY_KERNEL);
		assert_false(restrictions & COPYTUNE_NO_LOOP && strategy == COPYTUNE_STRATEGY_LOOP);
		assert_int_equal(ct_view_choose(&none, route, goal, shape, usable).strategy,
				 shape.largest_bytes <= 131072 ? COPYTUNE_STRATEGY_OVERLAP
							       : COPYTUNE_STRATEGY_BATCH);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(own_entry_then_same_model_then_default),
		cmocka_unit_test(the_host_has_the_least_threshold_where_the_flag_works),
		cmocka_unit_test(set_thresholds_in_order_of_precedence),
		cmocka_unit_test(bounds_are_inclusive_and_rows_hold_up_to_the_next),
		cmocka_unit_test(a_restriction_gives_the_better_flag),
		cmocka_unit_test(a_set_threshold_picks_the_flag_and_leaves_the_kernel),
		cmocka_unit_test(the_configured_goal_is_the_default),
		cmocka_unit_test(shapes_skip_empty_copies_and_do_not_overflow),
		cmocka_unit_test(every_query_has_an_answer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
