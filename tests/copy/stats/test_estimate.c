/* SPDX-License-Identifier: Apache-2.0 */
/* The estimate for one call, on a host with round rates. */
#include "copy/stats/estimate.h"
#include "tests/support.h"

#define UPLOAD COPYTUNE_ROUTE_PAGEABLE_H2D
#define DOWNLOAD COPYTUNE_ROUTE_PAGEABLE_D2H

#define assert_ms(actual_us, expected_ms) assert_float_equal((actual_us) / 1e3, expected_ms, 0.2)

static struct ct_estimate estimate(struct ct_seen_call call)
{
	static const struct ct_entry entry = {
		.plain_gb_s = "upload 10, download 10, alloc 2, memcpy 10, long_memcpy 10, "
			      "file_pages 20, new_pages 2, huge_pages 5",
		.peak_gb_s = { 0, 1000, 50, 50, 50, 50 },
	};
	struct ct_host_rates rates = ct_host_rates_of(&entry);

	return ct_estimate_call(&rates, &call);
}

/* 1 GB on an idle stream, which copytune makes on eight threads or would. */
static struct ct_seen_call gigabyte(int route, double time_ms, bool is_observed)
{
	return (struct ct_seen_call){
		.route = route,
		.asked = COPYTUNE_STRATEGY_LOOP,
		.strategy = ct_is_host_route(route) ? CT_ON_THREADS : COPYTUNE_STRATEGY_STAGED,
		.copies = 1,
		.bytes = 1000000000,
		.is_observed = is_observed,
		.has_idle_stream = true,
		.host_us = 1e3 * time_ms,
		.share_us = 1e3 * time_ms,
		.wanted_threads = 8,
		.threads = 8,
	};
}

TEST(a_tuned_call_saves_the_drivers_time_with_its_page_faults)
{
	struct ct_seen_call up = gigabyte(UPLOAD, 25, false), down = gigabyte(DOWNLOAD, 25, false);

	assert_ms(estimate(up).saved_us, 100 - 25);
	up.pages = CT_FILE_FAULTS;
	assert_ms(estimate(up).saved_us, 150 - 25);
	down.pages = CT_NEW_FAULTS;
	assert_ms(estimate(down).saved_us, 600 - 25);
	down.pages = CT_HUGE_FAULTS;
	assert_ms(estimate(down).saved_us, 300 - 25);
	assert_ms(estimate(gigabyte(UPLOAD, 130, false)).saved_us, -30);
}

TEST(an_observed_call_saves_from_the_time_that_was_seen)
{
	struct ct_seen_call down = gigabyte(DOWNLOAD, 800, true);

	down.pages = CT_NEW_FAULTS;
	assert_ms(estimate(down).saved_us, 800 - 800 / 8.0);
	/* No more threads can make it faster than the link. */
	assert_ms(estimate(gigabyte(UPLOAD, 120, true)).saved_us, 120 - 20);
	/* Threads cannot share a wait for a disk. */
	assert_true(estimate(gigabyte(UPLOAD, 5000, true)).saved_us < 300e3);
}

TEST(a_wait_for_earlier_kernels_is_not_moving_data)
{
	for (int is_observed = 0; is_observed < 2; is_observed++) {
		struct ct_seen_call call = gigabyte(UPLOAD, 5000, is_observed);

		call.has_idle_stream = false;
		assert_ms(estimate(call).moving_us, is_observed ? 100 : 20);
		assert_ms(estimate(call).saved_us, 80);
	}
}

TEST(a_pinned_copy_takes_the_links_time_whenever_it_returns)
{
	for (int time_ms = 0; time_ms <= 5000; time_ms += 5000) {
		struct ct_seen_call call = gigabyte(COPYTUNE_ROUTE_H2D, time_ms, false);

		call.strategy = call.asked;
		assert_ms(estimate(call).moving_us, 20);
		assert_ms(estimate(call).saved_us, 0);
	}
}

TEST(without_idle_cpus_the_gain_is_only_possible)
{
	struct ct_seen_call call = gigabyte(UPLOAD, 100, false);

	call.strategy = call.asked;
	call.threads = 1;
	assert_ms(estimate(call).saved_us, 0);
	assert_ms(estimate(call).cpu_gain_us, 80);
}

TEST(more_cpus_cannot_save_time_that_a_tuned_call_did_not_take)
{
	struct ct_seen_call slow = gigabyte(UPLOAD, 50, false), fast = gigabyte(UPLOAD, 24, false);
	struct ct_seen_call fastest = gigabyte(UPLOAD, 18, false);

	slow.threads = fast.threads = fastest.threads = 2;
	assert_ms(estimate(slow).cpu_gain_us, 50 - 20);
	assert_ms(estimate(fast).cpu_gain_us, 24 - 20);
	assert_ms(estimate(fastest).cpu_gain_us, 0);
}

TEST(an_observed_call_gains_from_cpus_that_become_idle)
{
	struct ct_seen_call upload = gigabyte(UPLOAD, 100, true);
	struct ct_seen_call alloc = gigabyte(CT_HOST_ALLOC, 500, true);

	upload.threads = alloc.threads = 1;
	upload.later_threads = alloc.later_threads = 8;
	assert_ms(estimate(upload).saved_us, 0.9 * 80);
	assert_ms(estimate(upload).cpu_gain_us, 0.1 * 80);
	assert_ms(estimate(alloc).saved_us, 0.02 * (500 - 200 - 20) + 0.98 * (500 - 25 - 20));

	/* A short call ends before the CPUs become idle. */
	upload.bytes /= 20;
	upload.host_us = upload.share_us = 5000;
	assert_ms(estimate(upload).saved_us, 0);
}

TEST(overlapping_calls_queue_in_the_driver_but_not_in_libc)
{
	struct ct_seen_call upload = gigabyte(UPLOAD, 20, false);
	struct ct_seen_call fill = gigabyte(CT_HOST_MEMCPY, 20, false);

	upload.host_us = fill.host_us = 4 * upload.share_us;
	assert_ms(estimate(upload).saved_us, 100 - 20);
	assert_ms(estimate(fill).saved_us, 100 / 4.0 - 20);
}

TEST(pinning_gains_from_huge_pages_even_on_one_thread)
{
	struct ct_seen_call call = gigabyte(CT_HOST_ALLOC, 500, true);

	call.threads = 1;
	assert_ms(estimate(call).saved_us, 500 - 200 - 20);
}

TEST(missing_and_unreadable_rates_are_typical_ones)
{
	double typical[CT_RATE_END], gb_s[CT_RATE_END];

	assert_false(ct_rates_parse("", typical));
	assert_false(ct_rates_parse("Upload 3.5; download fast, alloc 0, later_rate 7", gb_s));
	assert_float_equal(gb_s[CT_RATE_UPLOAD], 3.5, 1e-6);
	for (int rate = CT_RATE_DOWNLOAD; rate < CT_RATE_END; rate++)
		assert_true(gb_s[rate] > 0 && gb_s[rate] == typical[rate]);
}

TEST(the_highest_rates_fit_in_their_text)
{
	char text[2 * CT_RATES_TEXT_BYTES];
	double gb_s[CT_RATE_END];

	for (int rate = 0; rate < CT_RATE_END; rate++)
		gb_s[rate] = 1e12;
	ct_rates_format(gb_s, text);
	assert_true(strlen(text) < CT_RATES_TEXT_BYTES);
	assert_true(ct_rates_parse(text, gb_s));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tuned_call_saves_the_drivers_time_with_its_page_faults),
		cmocka_unit_test(an_observed_call_saves_from_the_time_that_was_seen),
		cmocka_unit_test(a_wait_for_earlier_kernels_is_not_moving_data),
		cmocka_unit_test(a_pinned_copy_takes_the_links_time_whenever_it_returns),
		cmocka_unit_test(without_idle_cpus_the_gain_is_only_possible),
		cmocka_unit_test(more_cpus_cannot_save_time_that_a_tuned_call_did_not_take),
		cmocka_unit_test(an_observed_call_gains_from_cpus_that_become_idle),
		cmocka_unit_test(overlapping_calls_queue_in_the_driver_but_not_in_libc),
		cmocka_unit_test(pinning_gains_from_huge_pages_even_on_one_thread),
		cmocka_unit_test(missing_and_unreadable_rates_are_typical_ones),
		cmocka_unit_test(the_highest_rates_fit_in_their_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
