/* SPDX-License-Identifier: Apache-2.0 */
/* The summary's text, for made-up jobs of 10 s. */
#include <stdlib.h>

#include "copy/stats/summary.h"
#include "tests/support.h"

#define SECOND_NS 1e9
#define LOOP COPYTUNE_STRATEGY_LOOP

#define assert_says(part) assert_non_null(strstr(text, part))

static struct ct_trace trace;
static char text[BUFSIZ];

static int begin(void **state)
{
	(void)state;
	free(trace.rows);
	trace = (struct ct_trace){ .wall_ns = 10 * SECOND_NS,
				   .rank = -1,
				   .has_measured_rates = true };
	return 0;
}

static void add(int route, int strategy, size_t calls, size_t each_bytes, double time_s,
		double saved_s)
{
	const struct ct_trace_row row = { route,
					  LOOP,
					  strategy,
					  each_bytes,
					  calls,
					  calls,
					  calls * each_bytes,
					  .saved_ns = saved_s * SECOND_NS,
					  .moving_ns = time_s * SECOND_NS };

	assert_true(ct_trace_add(&trace, &row));
}

static size_t summarise_and_count(const char *part)
{
	FILE *out = fmemopen(text, sizeof(text), "w");
	size_t count = 0;

	ct_summary_write(out, &trace);
	fclose(out);
	for (const char *found = text; (found = strstr(found, part)); found++)
		count++;
	return count;
}

TEST(a_job_that_gained_gets_its_times_and_no_advice)
{
	add(COPYTUNE_ROUTE_PAGEABLE_H2D, COPYTUNE_STRATEGY_STAGED, 100, 64 * CT_MIB, 0.2, 0.8);
	add(COPYTUNE_ROUTE_PAGEABLE_H2D, COPYTUNE_STRATEGY_STAGED, 100, 32 * CT_MIB, 0.1, 0.4);
	add(COPYTUNE_ROUTE_D2H, LOOP, 5, CT_MIB, 0.0001, 0);
	add(CT_HOST_ALLOC, CT_ON_THREADS, 8, CT_KIB * CT_MIB, 0.4, 3);
	summarise_and_count("\n");
	assert_string_equal(
		text,
		"copytune: 10.0 s wall time, 700 ms moving data (7%), about 4.20 s saved\n"
		"  what                      done by     calls     size     time  GB/s      saved\n"
		"  pinning, cudaHostAlloc    threads         8    8 GiB   400 ms  21.5     3.00 s\n"
		"  host-to-device, pageable  staged        200 9.38 GiB   300 ms  33.6     1.20 s\n"
		"  device-to-host, pinned    driver          5    5 MiB  0.10 ms  52.4          "
		"-\n");
}

TEST(a_job_of_every_kind_stays_short_and_narrow)
{
	for (int route = 0; route < CT_TRACE_ROUTE_END; route++)
		for (size_t bytes = 1; bytes < 4 * CT_MIB; bytes *= 2)
			for (int strategy = LOOP; strategy <= CT_ON_THREADS; strategy++)
				add(route, strategy, 1000, bytes, 0.01, 0.01);
	trace.cpu_gain_ns = trace.kernel_gain_ns = SECOND_NS;
	assert_int_equal(summarise_and_count("Next:"), 2);
	assert_int_equal(summarise_and_count("\n"), 14);
	assert_says("all the rest");
	for (const char *line = text; *line; line = strchr(line, '\n') + 1)
		assert_true(strcspn(line, "\n") <= 80);
}

TEST(advice_comes_only_when_it_matters)
{
	add(COPYTUNE_ROUTE_H2D, LOOP, 5000, CT_KIB, 0.02, 0);
	trace.cpu_gain_ns = trace.kernel_gain_ns = 0.1 * SECOND_NS;
	assert_int_equal(summarise_and_count("Next:"), 0);
	assert_says("nothing saved");
	assert_says("Nothing is left to gain: the program spends");

	add(COPYTUNE_ROUTE_H2D, LOOP, 100, CT_KIB * CT_MIB, 2, 0);
	assert_int_equal(summarise_and_count("Nothing is left to gain: the data is already"), 1);

	add(COPYTUNE_ROUTE_H2D, LOOP, 500000, CT_KIB, 2, 0);
	trace.cpu_gain_ns = 3 * SECOND_NS;
	assert_int_equal(summarise_and_count("Nothing is left"), 0);
	assert_says("Next: 505000 small copies took 2.02 s");
	assert_true(strstr(text, "Too few CPUs") < strstr(text, "small copies"));
}

TEST(a_loss_is_called_one)
{
	add(COPYTUNE_ROUTE_PAGEABLE_H2D, COPYTUNE_STRATEGY_STAGED, 1, CT_MIB, 1, -0.5);
	assert_int_equal(summarise_and_count("about 500 ms lost\n"), 1);
	assert_says("-500 ms");
}

/* Processes whose counts are in `counters` have each moved data for 1 s, in spans of 10 s. */
static double moving_s(unsigned processes, double whole_span_s, double busiest_s)
{
	struct ct_counters *counters = calloc(1, sizeof(*counters));
	struct ct_estimated_counts *cell = &counters->estimated[CT_HOST_ALLOC][0][0][20];
	struct ct_error error;

	cell->counts.calls = processes;
	cell->moving_ns = (size_t)(processes * SECOND_NS);
	counters->spans_ns = (size_t)(processes * 10 * SECOND_NS);
	counters->last_ns = (size_t)(whole_span_s * SECOND_NS);
	counters->busiest_ns = (size_t)(busiest_s * SECOND_NS);
	free(trace.rows);
	assert_int_equal(ct_trace_from_counters(counters, 0, &trace, &error), 0);
	free(counters);
	return ct_trace_total(&trace).moving_ns / SECOND_NS;
}

TEST(only_processes_that_copy_side_by_side_share_their_time)
{
	assert_float_equal(moving_s(8, 100, 1), 8, 1e-6);
	assert_float_equal(moving_s(8, 10, 8), 8, 1e-6);
	assert_float_equal(moving_s(8, 10, 1), 1, 1e-6);
	assert_int_equal(summarise_and_count("about 8 processes"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_job_that_gained_gets_its_times_and_no_advice, begin),
		cmocka_unit_test_setup(a_job_of_every_kind_stays_short_and_narrow, begin),
		cmocka_unit_test_setup(advice_comes_only_when_it_matters, begin),
		cmocka_unit_test_setup(a_loss_is_called_one, begin),
		cmocka_unit_test_setup(only_processes_that_copy_side_by_side_share_their_time,
				       begin),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
