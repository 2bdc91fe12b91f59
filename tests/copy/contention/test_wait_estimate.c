/* SPDX-License-Identifier: Apache-2.0 */
/* The estimate of a stream's waits, fed with samples by hand. */
#include "copy/contention/wait_estimate.h"
#include "tests/support.h"

#define KERNEL COPYTUNE_QUEUE_KERNEL
#define SM COPYTUNE_QUEUE_SM
#define CE COPYTUNE_QUEUE_CE
#define D2D COPYTUNE_ROUTE_D2D
#define H2D COPYTUNE_ROUTE_H2D

#define assert_us(actual, expected) assert_float_equal(actual, expected, 0.01)

static double now_us;

/* A copy that takes 10 us on an idle GPU, 5 ms after the last. */
static enum ct_wait_change add(struct ct_wait_estimate *estimate, enum copytune_queue queue,
			       int route, float elapsed_us)
{
	const struct ct_wait_sample sample = { .queue = queue,
					       .route = route,
					       .begun_us = now_us,
					       .elapsed_us = elapsed_us,
					       .expected_us = 10 };

	now_us += 5000;
	return ct_wait_estimate_add(estimate, &sample);
}

static struct copytune_question question(struct ct_wait_estimate *estimate, int route, int goal)
{
	struct copytune_question asked = { .route = route, .goal = goal };

	ct_wait_estimate_fill_question(estimate, &asked);
	return asked;
}

static float wait_us(struct ct_wait_estimate *estimate, enum copytune_queue queue, int route)
{
	return question(estimate, route, 0).wait_us[queue];
}

TEST(a_copy_near_its_idle_time_shows_no_wait)
{
	struct ct_wait_estimate estimate = { 0 };

	assert_int_equal(add(&estimate, SM, D2D, 20), CT_WAIT_UNCHANGED);
	assert_us(wait_us(&estimate, SM, D2D), 0);
	assert_int_equal(add(&estimate, SM, D2D, 21), CT_WAIT_CHANGED);
	assert_us(wait_us(&estimate, SM, D2D), 11);
}

TEST(one_sample_begins_a_wait_and_three_end_it)
{
	struct ct_wait_estimate estimate = { 0 };

	assert_int_equal(add(&estimate, SM, D2D, 610), CT_WAIT_CHANGED);
	assert_int_equal(add(&estimate, SM, D2D, 10), CT_WAIT_MAY_HAVE_ENDED);
	assert_us(wait_us(&estimate, SM, D2D), 300);
	assert_int_equal(add(&estimate, SM, D2D, 10), CT_WAIT_MAY_HAVE_ENDED);
	assert_true(estimate.has_waits);
	assert_int_equal(add(&estimate, SM, D2D, 10), CT_WAIT_CHANGED);
	assert_us(wait_us(&estimate, SM, D2D), 0);
	assert_us(wait_us(&estimate, KERNEL, D2D), 0);
	assert_false(estimate.has_waits);
}

TEST(a_long_wait_outlasts_a_short_gap)
{
	static const struct {
		float wait_us;
		int samples_to_end;
	} cases[] = { { 5000, 8 }, { 500000, 20 } };

	for (size_t i = 0; i < CT_LENGTH(cases); i++) {
		struct ct_wait_estimate estimate = { 0 };

		add(&estimate, CE, H2D, cases[i].wait_us + 10);
		for (int sample = 1; sample < cases[i].samples_to_end; sample++)
			assert_int_equal(add(&estimate, CE, H2D, 10), CT_WAIT_MAY_HAVE_ENDED);
		assert_true(wait_us(&estimate, CE, H2D) > cases[i].wait_us / 4);
		assert_int_equal(add(&estimate, CE, H2D, 10), CT_WAIT_CHANGED);
		assert_false(estimate.has_waits);
	}
}

TEST(samples_are_averaged_until_a_far_longer_one_comes)
{
	struct ct_wait_estimate estimate = { 0 };

	add(&estimate, SM, D2D, 110);
	assert_int_equal(add(&estimate, SM, D2D, 310), CT_WAIT_UNCHANGED);
	assert_us(wait_us(&estimate, SM, D2D), 200);
	assert_int_equal(add(&estimate, SM, D2D, 1010), CT_WAIT_CHANGED);
	assert_us(wait_us(&estimate, SM, D2D), 1000);
}

TEST(a_new_wait_on_the_sms_holds_for_both_their_queues)
{
	struct ct_wait_estimate estimate = { 0 };

	add(&estimate, KERNEL, D2D, 110);
	assert_us(wait_us(&estimate, SM, D2D), 100);
	assert_us(wait_us(&estimate, CE, D2D), 0);
	for (int i = 0; i < 3; i++)
		add(&estimate, KERNEL, D2D, 10);
	assert_us(wait_us(&estimate, KERNEL, D2D), 0);
	assert_us(wait_us(&estimate, SM, D2D), 100);
}

TEST(each_route_has_its_own_copy_engine)
{
	struct ct_wait_estimate estimate = { 0 };

	add(&estimate, CE, H2D, 510);
	assert_us(wait_us(&estimate, CE, H2D), 500);
	assert_us(wait_us(&estimate, CE, D2D), 0);
	assert_us(wait_us(&estimate, CE, COPYTUNE_ROUTE_UNKNOWN), 500);
	assert_us(wait_us(&estimate, SM, H2D), 0);
}

TEST(a_slow_host_or_the_streams_own_work_is_no_wait)
{
	static const struct ct_wait_sample samples[] = {
		{ .queue = SM, .route = D2D, .elapsed_us = 210, .host_us = 200, .expected_us = 10 },
		{ .queue = CE, .route = D2D, .elapsed_us = 290, .host_us = 200, .expected_us = 10 },
		{ .queue = SM, .route = D2D, .elapsed_us = 900, .follows_own_work = true },
	};
	struct ct_wait_estimate estimate = { 0 };

	for (size_t i = 0; i < CT_LENGTH(samples); i++)
		assert_int_equal(ct_wait_estimate_add(&estimate, &samples[i]), CT_WAIT_UNCHANGED);
	assert_false(estimate.has_waits);
}

TEST(a_long_copy_does_not_end_a_short_wait)
{
	const struct ct_wait_sample long_copy = {
		.queue = SM, .route = D2D, .elapsed_us = 1050, .expected_us = 1000
	};
	struct ct_wait_estimate estimate = { 0 };

	add(&estimate, SM, D2D, 60);
	for (int i = 0; i < 5; i++)
		ct_wait_estimate_add(&estimate, &long_copy);
	assert_us(wait_us(&estimate, SM, D2D), 50);
}

TEST(a_copy_that_ends_before_its_start_event_shows_a_time_slice)
{
	struct ct_wait_estimate estimate = { 0 };

	assert_int_equal(add(&estimate, CE, H2D, -200), CT_WAIT_UNCHANGED);
	assert_int_equal(add(&estimate, CE, H2D, -2000), CT_WAIT_CHANGED);
	assert_us(wait_us(&estimate, SM, D2D), 2000);
	assert_us(wait_us(&estimate, KERNEL, D2D), 2000);
	assert_us(wait_us(&estimate, CE, H2D), 0);
}

TEST(the_busy_goal_knows_no_waits_until_the_sms_are_sampled)
{
	struct ct_wait_estimate estimate = { 0 };

	assert_true(question(&estimate, D2D, COPYTUNE_GOAL_DEFAULT).knows_waits);
	add(&estimate, CE, D2D, 10);
	assert_false(question(&estimate, D2D, COPYTUNE_GOAL_BUSY).knows_waits);
	add(&estimate, SM, D2D, 10);
	assert_true(question(&estimate, D2D, COPYTUNE_GOAL_BUSY).knows_waits);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_copy_near_its_idle_time_shows_no_wait),
		cmocka_unit_test(one_sample_begins_a_wait_and_three_end_it),
		cmocka_unit_test(a_long_wait_outlasts_a_short_gap),
		cmocka_unit_test(samples_are_averaged_until_a_far_longer_one_comes),
		cmocka_unit_test(a_new_wait_on_the_sms_holds_for_both_their_queues),
		cmocka_unit_test(each_route_has_its_own_copy_engine),
		cmocka_unit_test(a_slow_host_or_the_streams_own_work_is_no_wait),
		cmocka_unit_test(a_long_copy_does_not_end_a_short_wait),
		cmocka_unit_test(a_copy_that_ends_before_its_start_event_shows_a_time_slice),
		cmocka_unit_test(the_busy_goal_knows_no_waits_until_the_sms_are_sampled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
