/* SPDX-License-Identifier: Apache-2.0 */
/* The plans that batches get. No driver is loaded, and no address is real; see host.h. */
#include "copy/plan/planner.h"
#include "tests/copy/plan/host.h"
#include "tests/support.h"

#define LOOP COPYTUNE_STRATEGY_LOOP
#define BATCH COPYTUNE_STRATEGY_BATCH
#define OVERLAP COPYTUNE_STRATEGY_OVERLAP
#define KERNEL COPYTUNE_STRATEGY_KERNEL
#define STAGED COPYTUNE_STRATEGY_STAGED
#define ROUTE(name) COPYTUNE_ROUTE_##name

#define MOST_ENTRIES 4096

#define TIMES                                                                                      \
	"{loop: 'start 6, 304KiB 3.3, 256MiB 184', batch: 'start 5, 368KiB 4, 256MiB 185', "       \
	"overlap: 'start 6, 4KiB 0.6, 256MiB 2860', kernel: 'start 9, 16KiB 0.02, 256MiB 183'}"

/* The kernel takes batches of 8 or more, and staging pageable copies above 64 KiB. */
static const char entry_keys[] =
	"  flag_works: true\n"
	"  threshold: 128KiB\n"
	"  kernel_load_us: 700\n"
	"  best:\n"
	"    d2d: {latency: {1: flag, 8: kernel}}\n"
	"    h2d: {latency: {1: flag, 8: kernel}}\n"
	"    d2h: {latency: {1: flag, 8: kernel}}\n"
	"  preferred:\n"
	"    pageable-h2d: {latency: {1: 'flag <= 64KiB < staged', 8: staged}}\n"
	"    pageable-d2h: {latency: {1: 'loop <= 64KiB < staged', 8: staged}}\n"
	"  staging: {pageable-h2d: 1KiB 4 x 1MiB, pageable-d2h: 1KiB 4 x 1MiB}\n"
	"  times:\n"
	"    d2d: " TIMES "\n"
	"    h2d: " TIMES "\n";

static const struct ct_context context = { .id = 1 };
static struct ct_constraints constraints;
static struct ct_planner planner;
static struct ct_plan plan;
static struct ct_list entries;

static int set_up(void **state)
{
	(void)state;
	host_reset(entry_keys);
	constraints =
		(struct ct_constraints){ .strategies = CT_ALL_STRATEGIES, .may_sample = true };
	return !ct_list_init(&entries, MOST_ENTRIES);
}

/* Adds copies that lie `step` apart. */
static void add(char *dst, const char *src, size_t count, size_t bytes, size_t step)
{
	for (size_t i = 0; i < count; i++)
		ct_list_add(&entries, dst + i * step, src + i * step, bytes);
}

static void begin_on(CUstream stream, struct ct_batch *batch)
{
	assert_true(ct_batch_scan(batch));
	ct_planner_free(&planner);
	ct_planner_init(&planner, &context, stream, &constraints, batch);
}

static void begin(struct ct_batch *batch)
{
	begin_on((CUstream)&planner, batch);
}

#define expect_plan(strategy_, route_, count_, total_bytes_)                                       \
	do {                                                                                       \
		assert_int_equal(ct_planner_next(&planner, &plan), CUDA_SUCCESS);                  \
		assert_non_null(plan.batch);                                                       \
		assert_int_equal(plan.strategy, strategy_);                                        \
		assert_int_equal(plan.target.route, ROUTE(route_));                                \
		assert_int_equal(plan.batch->count, count_);                                       \
		assert_int_equal(plan.batch->total_bytes, total_bytes_);                           \
	} while (0)

static void expect_end(void)
{
	assert_int_equal(ct_planner_next(&planner, &plan), CUDA_SUCCESS);
	assert_null(plan.batch);
}

TEST(a_batch_gets_one_plan_with_the_policys_reason)
{
	add(DEVICE(CT_GIB), DEVICE(0), 16, 1024, 2048);
	begin(&entries.batch);
	expect_plan(KERNEL, D2D, 16, 16384);
	assert_string_equal(plan.reason, "the entry's 'best' ranges");
	assert_ptr_equal(plan.counted_batch, &entries.batch);
	assert_false(plan.is_left_to_driver);
	expect_end();
}

TEST(the_constraints_and_the_stream_narrow_the_choice)
{
	add(DEVICE(0), PINNED(0), 16, 1024, 2048);
	constraints.strategies &= ~(1U << KERNEL);
	begin(&entries.batch);
	expect_plan(OVERLAP, H2D, 16, 16384);
	begin_on(CU_STREAM_LEGACY, &entries.batch);
	expect_plan(LOOP, H2D, 16, 16384);
	host.is_captured = true;
	begin(&entries.batch);
	expect_plan(LOOP, H2D, 16, 16384);
}

TEST(a_short_copy_needs_no_route_unless_it_is_sampled)
{
	add(DEVICE(CT_GIB), DEVICE(0), 1, 1024, 0);
	constraints.strategies &= ~(1U << LOOP);
	begin(&entries.batch);
	expect_plan(OVERLAP, UNKNOWN, 1, 1024);
	assert_int_equal(host.pointer_queries, 0);
	host.is_sample_due = true;
	begin(&entries.batch);
	expect_plan(OVERLAP, D2D, 1, 1024);
	assert_int_equal(plan.sampling, CT_TIME_COPY);
}

TEST(a_wait_moves_a_batch_off_the_sms_unless_it_may_not_be_sampled)
{
	add(DEVICE(CT_GIB), DEVICE(0), 16, 1024, 2048);
	host.sm_wait_us = 500;
	begin(&entries.batch);
	expect_plan(OVERLAP, D2D, 16, 16384);
	assert_string_equal(plan.reason, "a cheaper queue, given the waits");
	assert_true(plan.may_change_soon);
	constraints.may_sample = false;
	begin(&entries.batch);
	expect_plan(KERNEL, D2D, 16, 16384);
}

TEST(the_kernel_is_loaded_once_batches_have_lost_enough)
{
	add(DEVICE(CT_GIB), DEVICE(0), 1024, 1024, 2048);
	host.lacks_kernel = true;
	for (int i = 0; i < 28; i++) {
		constraints.may_load = i >= 20;
		begin(&entries.batch);
		expect_plan(OVERLAP, D2D, 1024, CT_MIB);
		assert_string_equal(plan.reason, "the policy's first choice is not loaded yet");
	}
	begin(&entries.batch);
	expect_plan(KERNEL, D2D, 1024, CT_MIB);
}

TEST(runs_are_merged_but_counted_as_given)
{
	add(DEVICE(0), PINNED(0), 64, 1024, 1024);
	begin(&entries.batch);
	expect_plan(OVERLAP, H2D, 1, 65536);
	assert_ptr_equal(plan.counted_batch, &entries.batch);
	expect_end();
}

TEST(runs_are_not_merged_across_allocations_or_under_capture)
{
	add(DEVICE(CT_GIB - 2048), PINNED(0), 4, 1024, 1024);
	begin(&entries.batch);
	expect_plan(OVERLAP, H2D, 4, 4096);
	entries.batch.count = 2;
	host.is_captured = true;
	begin(&entries.batch);
	expect_plan(LOOP, H2D, 2, 2048);
}

TEST(each_route_goes_alone_or_shares_the_last_batch_call)
{
	add(DEVICE(0), PINNED(0), 8, 1024, 2048);
	add(DEVICE(CT_MIB), PAGEABLE(0), 1, CT_MIB, 0);
	add(DEVICE(CT_GIB), DEVICE(4 * CT_MIB), 1, 1024, 0);
	add(PINNED(CT_GIB), DEVICE(8 * CT_MIB), 1, CT_MIB, 0);
	begin(&entries.batch);
	expect_plan(KERNEL, H2D, 8, 8192);
	expect_plan(STAGED, PAGEABLE_H2D, 1, CT_MIB);
	/* The large download alone would get no flag. */
	expect_plan(OVERLAP, UNKNOWN, 2, CT_MIB + 1024);
	expect_end();
}

TEST(rows_become_2d_copies_or_entries_for_a_strategy_that_needs_that)
{
	struct ct_rows rows = { .dst = { 2048, 16 }, .src = { 2048, 16 }, 2, 16, 1024 };
	struct ct_batch batch = { (void *[]){ DEVICE(0), DEVICE(CT_MIB) },
				  (const void *[]){ PINNED(0), PINNED(CT_MIB) }, .rows = &rows };

	begin(&batch);
	expect_plan(KERNEL, H2D, 32, 32768);
	assert_ptr_equal(plan.batch, &batch);

	constraints.strategies &= ~(1U << KERNEL);
	begin(&batch);
	for (int layer = 0; layer < 2; layer++) {
		expect_plan(LOOP, H2D, 16, 16384);
		assert_true(ct_rows_are_strided(plan.batch->rows));
		assert_ptr_equal(*plan.batch->dsts, batch.dsts[layer]);
	}
	expect_end();

	rows.count = 4;
	begin(&batch);
	expect_plan(OVERLAP, H2D, 8, 8192);
	assert_null(plan.batch->rows);
	expect_end();
}

TEST(entries_are_cut_where_pinned_memory_ends)
{
	add(DEVICE(0), PINNED(CT_GIB - 1024), 1, 1024, 0);
	begin(&entries.batch);
	assert_int_equal(ct_planner_cut_at_seams(&planner), CUDA_ERROR_INVALID_VALUE);
	entries.sizes[0] = 3072;
	begin(&entries.batch);
	assert_int_equal(ct_planner_cut_at_seams(&planner), CUDA_SUCCESS);
	expect_plan(OVERLAP, H2D, 2, 3072);
	assert_int_equal(plan.batch->sizes[0], 1024);
	expect_end();
}

TEST(a_staged_plan_holds_a_strategy_for_each_class_of_chunk)
{
	add(DEVICE(0), PAGEABLE(0), 1024, 4096, 8192);
	host.is_sample_due = true;
	begin(&entries.batch);
	expect_plan(STAGED, PAGEABLE_H2D, 1024, 4 * CT_MIB);
	assert_int_equal(plan.staging.threads, 4);
	assert_int_equal(plan.staging.chunk_bytes, CT_MIB);
	assert_int_equal(plan.staging.chunk_classes, 11);
	assert_true(ct_is_batch_call(plan.staging.chunk_strategies[ct_chunk_class(7, 11)]));
	assert_int_equal(plan.staging.chunk_strategies[ct_chunk_class(8, 11)], KERNEL);
	assert_int_equal(plan.staging.chunk_strategies[ct_chunk_class(5000, 11)], KERNEL);
	assert_int_equal(plan.sampling, CT_SEND_CANARY);
	assert_int_equal(plan.decision.question.route, ROUTE(H2D));
}

TEST(with_no_idle_cpu_only_short_entries_are_staged)
{
	host.busy_cpus = HOST_CPUS - 1;
	add(DEVICE(0), PAGEABLE(0), 8, CT_MIB, 2 * CT_MIB);
	begin(&entries.batch);
	expect_plan(BATCH, PAGEABLE_H2D, 8, 8 * CT_MIB);
	assert_string_equal(plan.reason, "too few CPUs are idle for staging");
	entries.batch.count = 0;
	add(DEVICE(0), PAGEABLE(0), 8, 1024, 2048);
	begin(&entries.batch);
	expect_plan(STAGED, PAGEABLE_H2D, 8, 8192);
}

TEST(a_download_behind_other_work_is_queued_or_not_staged)
{
	host.is_stream_busy = true;
	add(PAGEABLE(0), DEVICE(0), 1, CT_MIB, 0);
	begin(&entries.batch);
	expect_plan(BATCH, PAGEABLE_D2H, 1, CT_MIB);
	entries.sizes[0] = 4 * CT_MIB;
	begin(&entries.batch);
	expect_plan(STAGED, PAGEABLE_D2H, 1, 4 * CT_MIB);
	assert_true(plan.staging.is_queued);
	constraints.may_block = true;
	begin(&entries.batch);
	expect_plan(STAGED, PAGEABLE_D2H, 1, 4 * CT_MIB);
	assert_false(plan.staging.is_queued);
}

TEST(a_long_copy_goes_in_parts_until_cpus_are_idle)
{
	add(DEVICE(0), PAGEABLE(0), 1, 256 * CT_MIB, 0);
	host.busy_cpus = HOST_CPUS - 1;
	begin(&entries.batch);
	expect_plan(LOOP, PAGEABLE_H2D, 1, 16 * CT_MIB);
	assert_null(plan.counted_batch);
	host.busy_cpus = HOST_CPUS - 2;
	expect_plan(STAGED, PAGEABLE_H2D, 1, 32 * CT_MIB);
	host.busy_cpus = 0;
	expect_plan(STAGED, PAGEABLE_H2D, 1, 208 * CT_MIB);
	assert_ptr_equal(*plan.batch->srcs, PAGEABLE(48 * CT_MIB));
	assert_ptr_equal(plan.counted_batch, &entries.batch);
	expect_end();
}

TEST(what_the_callers_own_call_would_do_is_left_to_it)
{
	add(DEVICE(0), PAGEABLE(0), 1, 1024, 0);
	constraints = (struct ct_constraints){ .strategies = 1U << STAGED | 1U << BATCH,
					       .route = ROUTE(PAGEABLE_H2D),
					       .needs_idle_stream = true,
					       .driver_strategy = BATCH };
	begin(&entries.batch);
	expect_plan(BATCH, PAGEABLE_H2D, 1, 1024);
	assert_true(plan.is_left_to_driver && !plan.may_change_soon);

	entries.sizes[0] = CT_MIB;
	begin(&entries.batch);
	expect_plan(STAGED, PAGEABLE_H2D, 1, CT_MIB);
	assert_false(plan.is_left_to_driver);

	host.is_stream_busy = true;
	begin(&entries.batch);
	expect_plan(BATCH, PAGEABLE_H2D, 1, CT_MIB);
	assert_true(plan.is_left_to_driver && plan.may_change_soon);
	assert_string_equal(plan.reason, "this call may be staged only on an idle stream");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_batch_gets_one_plan_with_the_policys_reason, set_up),
		cmocka_unit_test_setup(the_constraints_and_the_stream_narrow_the_choice, set_up),
		cmocka_unit_test_setup(a_short_copy_needs_no_route_unless_it_is_sampled, set_up),
		cmocka_unit_test_setup(
			a_wait_moves_a_batch_off_the_sms_unless_it_may_not_be_sampled, set_up),
		cmocka_unit_test_setup(the_kernel_is_loaded_once_batches_have_lost_enough, set_up),
		cmocka_unit_test_setup(runs_are_merged_but_counted_as_given, set_up),
		cmocka_unit_test_setup(runs_are_not_merged_across_allocations_or_under_capture,
				       set_up),
		cmocka_unit_test_setup(each_route_goes_alone_or_shares_the_last_batch_call, set_up),
		cmocka_unit_test_setup(
			rows_become_2d_copies_or_entries_for_a_strategy_that_needs_that, set_up),
		cmocka_unit_test_setup(entries_are_cut_where_pinned_memory_ends, set_up),
		cmocka_unit_test_setup(a_staged_plan_holds_a_strategy_for_each_class_of_chunk,
				       set_up),
		cmocka_unit_test_setup(with_no_idle_cpu_only_short_entries_are_staged, set_up),
		cmocka_unit_test_setup(a_download_behind_other_work_is_queued_or_not_staged,
				       set_up),
		cmocka_unit_test_setup(a_long_copy_goes_in_parts_until_cpus_are_idle, set_up),
		cmocka_unit_test_setup(what_the_callers_own_call_would_do_is_left_to_it, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
