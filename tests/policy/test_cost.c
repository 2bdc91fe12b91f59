/* SPDX-License-Identifier: Apache-2.0 */
/* The cost model's choices, times and reasons, on an entry with round numbers. */
#include "policy/cost.h"
#include "tests/support.h"

#define D2D COPYTUNE_ROUTE_D2D
#define H2D COPYTUNE_ROUTE_H2D
#define PAGEABLE_H2D COPYTUNE_ROUTE_PAGEABLE_H2D
#define PAGEABLE_D2H COPYTUNE_ROUTE_PAGEABLE_D2H
#define BIT(strategy) (1U << COPYTUNE_STRATEGY_##strategy)

/* Text that follows this continues the entry if it is indented, and the policy if not. */
#define ENTRY                                                                                      \
	"gpus:\n"                                                                                  \
	"- uuid: " UUID_A "\n"                                                                     \
	"  cuda: 13.2\n"                                                                           \
	"  threshold: 256KiB\n"                                                                    \
	"  unaligned_from_bytes: 1000000\n"                                                        \
	"  kernel_load_us: 1500\n"                                                                 \
	"  link_blocks: 8\n"                                                                       \
	"  times:\n"                                                                               \
	"    d2d:\n"                                                                               \
	"      loop: start 6, 1MiB 4\n"                                                            \
	"      batch: start 6, 1MiB 4\n"                                                           \
	"      overlap: start 6, 64KiB 1\n"                                                        \
	"      kernel: start 10, loss 1, 64KiB 0.125\n"                                            \
	"    h2d:\n"                                                                               \
	"      batch: start 6, 64KiB 2\n"                                                          \
	"      overlap: start 6, 64KiB 2\n"                                                        \
	"      kernel: start 10, loss 0.5, 4KiB 0.125\n"                                           \
	"  strided:\n"                                                                             \
	"    h2d:\n"                                                                               \
	"      loop: start 6, 1KiB 0.25\n"                                                         \
	"      kernel: start 10, 512B 0.125\n"                                                     \
	"    pageable-h2d:\n"                                                                      \
	"      loop: start 10, 1KiB 0.5\n"                                                         \
	"      staged: start 10, 1KiB 0.375\n"                                                     \
	"  staging: {pageable-h2d: '128KiB 2 x 128KiB, 8MiB 6 x 1MiB'}\n"                          \
	"  preferred:\n"                                                                           \
	"    pageable-h2d: {latency: {1: best <= 1MiB < staged}}\n"                                \
	"  best:\n"                                                                                \
	"    d2d: {latency: {8: kernel <= 64KiB < flag, 512: kernel}}\n"                           \
	"    h2d: {latency: {1: kernel <= 4KiB < flag}}\n"                                         \
	"    pageable-d2h: {latency: {1: loop}}\n"                                                 \
	"  flag:\n"                                                                                \
	"    d2d: {latency: {2: overlap <= 512KiB < batch}, busy: {1: overlap}}\n"

static struct ct_policy policy;
static struct ct_view view;

static void use(const char *text)
{
	ct_policy_free(&policy);
	assert_ok(parse_policy(text, &policy));
	view = ct_policy_view(&policy, NULL, (struct ct_override){ 0 });
}

static struct copytune_question batch(int route, size_t count, size_t bytes)
{
	return (struct copytune_question){ .route = route,
					   .strategies = CT_ALL_STRATEGIES,
					   .count = count,
					   .total_bytes = count * bytes,
					   .largest_bytes = bytes };
}

static struct copytune_question in_form(int form, struct copytune_question question)
{
	question.form = form;
	return question;
}

static struct copytune_question rows(int route, size_t count, size_t bytes)
{
	return in_form(COPYTUNE_FORM_STRIDED, batch(route, count, bytes));
}

static struct copytune_question without(unsigned strategies, struct copytune_question question)
{
	question.strategies &= ~strategies;
	return question;
}

static struct copytune_question with_goal(int goal, struct copytune_question question)
{
	question.goal = goal;
	return question;
}

static struct copytune_question waiting(float kernel_us, float sm_us, float ce_us,
					struct copytune_question question)
{
	question.knows_waits = true;
	question.wait_us[COPYTUNE_QUEUE_KERNEL] = kernel_us;
	question.wait_us[COPYTUNE_QUEUE_SM] = sm_us;
	question.wait_us[COPYTUNE_QUEUE_CE] = ce_us;
	return question;
}

static struct copytune_answer ask(struct copytune_question question)
{
	return ct_view_answer(&view, &question);
}

/* The answer as "STRATEGY, COST us: REASON". */
static const char *said(struct copytune_question question)
{
	struct copytune_answer answer = ask(question);
	static char text[128];

	snprintf(text, sizeof(text), "%s, %g us: %s", ct_word_name(&ct_strategies, answer.strategy),
		 (double)answer.cost_us, answer.reason);
	return text;
}

#define expect(question, text) assert_string_equal(said(question), text)

TEST(thresholds_and_the_fixed_rule)
{
	use(ENTRY);
	expect(batch(D2D, 1, 256 * CT_KIB), "overlap, 10 us: the measured threshold");
	expect(batch(D2D, 1, 256 * CT_KIB + 1), "batch, 10 us: the measured threshold");
	expect(batch(H2D, 4, 128 * CT_KIB), "overlap, 22 us: the fixed rule");
	use(ENTRY "threshold: 1MiB");
	expect(batch(D2D, 2, CT_MIB), "overlap, 38 us: the set threshold");
	use("gpus: []");
	expect(batch(D2D, 1, 256 * CT_KIB), "batch, 0 us: the fixed rule");
}

TEST(the_highest_layer_that_the_caller_can_run_decides)
{
	use(ENTRY);
	expect(batch(PAGEABLE_H2D, 1, 8 * CT_MIB), "staged, 0 us: the entry's 'preferred' ranges");
	expect(batch(D2D, 16, 64 * CT_KIB), "kernel, 12 us: the entry's 'best' ranges");
	expect(without(BIT(KERNEL), batch(D2D, 16, 64 * CT_KIB)),
	       "overlap, 22 us: the entry's 'flag' ranges");
}

TEST(a_loop_that_blocks_needs_permission)
{
	struct copytune_question download = batch(PAGEABLE_D2H, 4, CT_MIB);

	use(ENTRY);
	expect(download, "batch, 0 us: the fixed rule");
	download.may_block = true;
	expect(download, "loop, 0 us: the entry's 'best' ranges");
}

TEST(a_large_unaligned_copy_gets_the_kernel)
{
	struct copytune_question copy = batch(D2D, 1, CT_MIB);

	use(ENTRY);
	copy.is_unaligned = true;
	expect(copy, "kernel, 12 us: the rule for a single unaligned copy");
	expect(with_goal(COPYTUNE_GOAL_BUSY, copy), "overlap, 22 us: the entry's 'flag' ranges");
	copy.total_bytes = copy.largest_bytes = 999999;
	expect(copy, "batch, 10 us: the measured threshold");
}

TEST(one_large_copy_does_not_decide_for_many_small_ones)
{
	struct copytune_question uneven = batch(D2D, 65, 64 * CT_MIB);

	use(ENTRY);
	expect(uneven, "batch, 16646 us: the entry's 'flag' ranges");
	uneven.total_bytes = 64 * CT_MIB + 64 * CT_KIB;
	expect(uneven, "kernel, 146 us: cheaper for the small copies of an uneven batch");
}

TEST(a_wait_moves_a_copy_to_a_cheaper_queue)
{
	struct copytune_question copy = batch(D2D, 1, 4 * CT_MIB);

	use(ENTRY);
	expect(waiting(0, 0, 0, copy), "batch, 22 us: the measured threshold");
	expect(waiting(20, 20, 0, copy), "batch, 42 us: the measured threshold");
	expect(waiting(20, 500, 0, copy), "kernel, 46 us: a cheaper queue, given the waits");
	expect(waiting(50, 500, 0, copy), "overlap, 70 us: a cheaper queue, given the waits");
	assert_int_equal(ask(waiting(20, 500, 0, copy)).queue, COPYTUNE_QUEUE_KERNEL);
	assert_float_equal(ask(waiting(20, 500, 0, copy)).time_us, 18, 0);
	assert_int_equal(ask(waiting(20, 500, 0, copy)).link_blocks, 8);
	assert_int_equal(ask(copy).link_blocks, 0);
}

TEST(a_named_goal_or_a_set_threshold_outranks_the_waits)
{
	struct copytune_question copy = waiting(500, 500, 0, batch(D2D, 1, 4 * CT_MIB));

	use(ENTRY);
	assert_true(ask(copy).weighs_waits);
	assert_false(ask(with_goal(COPYTUNE_GOAL_LATENCY, copy)).weighs_waits);
	expect(with_goal(COPYTUNE_GOAL_LATENCY, copy), "batch, 22 us: the measured threshold");
	use(ENTRY "threshold: 1MiB");
	expect(copy, "batch, 522 us: the set threshold");
}

TEST(a_single_transfer_takes_the_kernel_only_to_avoid_the_copy_engine)
{
	struct copytune_question copy = batch(H2D, 1, 4 * CT_KIB);

	use(ENTRY);
	expect(batch(H2D, 2, 4 * CT_KIB), "kernel, 10.25 us: the entry's 'best' ranges");
	expect(copy, "overlap, 8 us: the fixed rule");
	expect(waiting(0, 0, 100, copy), "kernel, 10.25 us: a cheaper queue, given the waits");
}

TEST(a_shared_link_counts_the_kernels_transfer_twice)
{
	struct copytune_question copies = waiting(0, 0, 100, batch(H2D, 4, 64 * CT_KIB));

	use(ENTRY);
	expect(copies, "kernel, 18 us: a cheaper queue, given the waits");
	copies.shares_link = true;
	expect(copies, "overlap, 14 us: the fixed rule");
	copies = waiting(0, 0, 0, batch(H2D, 16, 4 * CT_KIB));
	copies.shares_link = true;
	expect(copies, "kernel, 14 us: the entry's 'best' ranges");
}

TEST(what_is_left_when_a_batch_call_is_ruled_out)
{
	use(ENTRY);
	expect(without(CT_BATCH_CALLS, batch(D2D, 1, CT_MIB)),
	       "loop, 10 us: in place of the batch call");
	expect(without(CT_BATCH_CALLS, batch(D2D, 2, CT_MIB)),
	       "kernel, 14 us: in place of the batch call");
	expect(without(BIT(OVERLAP), batch(D2D, 1, 8)), "batch, 10 us: nothing else is allowed");
	expect(without(~0U, batch(D2D, 1, 8)), "loop, 10 us: nothing else is allowed");
	use(ENTRY "  dropped: [overlap]");
	expect(batch(D2D, 1, 8), "batch, 10 us: the other flag copied wrongly");
}

TEST(the_hosts_switches)
{
	use(ENTRY "configured: {enabled: false, threshold: 1MiB}");
	expect(batch(D2D, 16, CT_MIB),
	       "batch, 0 us: the host's configuration says 'enabled: false'");
	use(ENTRY "configured: {strategies: [batch, kernel], threshold: 1MiB}");
	expect(batch(D2D, 1, 8), "batch, 10 us: the host's configuration allows only this flag");
	use(ENTRY "configured: {strategies: [loop, batch, overlap]}");
	expect(batch(D2D, 16, 64 * CT_KIB), "overlap, 22 us: the entry's 'flag' ranges");
	expect(waiting(20, 500, 0, batch(D2D, 1, 4 * CT_MIB)),
	       "overlap, 70 us: a cheaper queue, given the waits");
	expect(rows(H2D, 1000, 16), "loop, 256 us: nothing else is allowed");
}

TEST(rows_go_by_their_own_times)
{
	use(ENTRY);
	expect(rows(H2D, 1000, 16), "kernel, 135 us: the entry's strided times");
	/* The kernel would take 15 us, which is within the copy engine's margin. */
	expect(rows(H2D, 40, 16), "loop, 16 us: the entry's strided times");
	expect(rows(D2D, 1000, 16), "loop, 0 us: no strided times were measured");
	expect(with_goal(COPYTUNE_GOAL_BUSY, rows(H2D, 1000, 16)),
	       "loop, 256 us: the busy goal keeps rows on the copy engine");
}

TEST(staged_rows)
{
	use(ENTRY);
	expect(rows(PAGEABLE_H2D, 1000, 512), "staged, 385 us: the entry's strided times");
	expect(without(BIT(KERNEL), rows(PAGEABLE_H2D, 1000, 512)),
	       "loop, 510 us: the entry's strided times");
	expect(without(BIT(KERNEL), rows(PAGEABLE_H2D, 8000, 512)),
	       "staged, 3010 us: the choice for the same bytes with no gaps");
	expect(without(BIT(KERNEL), rows(PAGEABLE_D2H, 8000, 16)),
	       "loop, 0 us: staging narrow rows needs the kernel");
}

#define NO_KERNEL_HERE "configured: {strategies: [loop, batch, overlap]}\n"

TEST(a_barred_kernel_is_not_even_the_last_resort)
{
	struct copytune_question question = batch(H2D, 2, CT_MIB);

	use(NO_KERNEL_HERE);
	expect(in_form(COPYTUNE_FORM_DEVICE_INDEXED, question),
	       "loop, 0 us: nothing else is allowed");
	question.strategies = BIT(LOOP) | BIT(KERNEL);
	use(ENTRY "  dropped: [loop]\n" NO_KERNEL_HERE);
	expect(question, "loop, 0 us: nothing else is allowed");
}

TEST(indices_on_the_device_need_the_kernel)
{
	struct copytune_question blocks =
		in_form(COPYTUNE_FORM_DEVICE_INDEXED, batch(D2D, 2, CT_MIB));

	use(ENTRY);
	expect(blocks, "kernel, 14 us: the indices are on the device");
	use(ENTRY "  dropped: [kernel]");
	expect(blocks, "loop, 14 us: nothing else is allowed");
}

TEST(the_parameters_of_a_strategy)
{
	use(ENTRY);
	assert_int_equal(ask(batch(PAGEABLE_H2D, 1, 2 * CT_MIB)).threads, 2);
	assert_int_equal(ask(batch(PAGEABLE_H2D, 1, 8 * CT_MIB)).threads, 6);
	assert_int_equal(ask(batch(PAGEABLE_H2D, 1, 8 * CT_MIB)).chunk_bytes, CT_MIB);
	assert_int_equal(ask(batch(PAGEABLE_H2D, 1, CT_MIB)).threads, 0);
	assert_float_equal(ask(batch(D2D, 16, 8)).kernel_load_us, 1500, 0);
}

TEST(the_routes_that_an_answer_for_the_unknown_route_suits)
{
	use(ENTRY);
	assert_int_equal(ask(batch(COPYTUNE_ROUTE_UNKNOWN, 1, 64 * CT_KIB)).suited_routes,
			 CT_ON_ANY & ~CT_ON(PAGEABLE_D2H));
	/* The fixed rule says batch, and the measured threshold overlap. */
	assert_int_equal(ask(batch(COPYTUNE_ROUTE_UNKNOWN, 1, 200 * CT_KIB)).suited_routes,
			 CT_ON_ANY & ~CT_ON(PAGEABLE_D2H) & ~CT_ON(D2D));
}

TEST(every_rule_has_a_phrase_that_fits)
{
	for (int rule = 0; rule < CT_RULE_END; rule++)
		assert_in_range(strnlen(ct_rule_phrases[rule], CT_PHRASE_BYTES), 1,
				CT_PHRASE_BYTES - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(thresholds_and_the_fixed_rule),
		cmocka_unit_test(the_highest_layer_that_the_caller_can_run_decides),
		cmocka_unit_test(a_loop_that_blocks_needs_permission),
		cmocka_unit_test(a_large_unaligned_copy_gets_the_kernel),
		cmocka_unit_test(one_large_copy_does_not_decide_for_many_small_ones),
		cmocka_unit_test(a_wait_moves_a_copy_to_a_cheaper_queue),
		cmocka_unit_test(a_named_goal_or_a_set_threshold_outranks_the_waits),
		cmocka_unit_test(a_single_transfer_takes_the_kernel_only_to_avoid_the_copy_engine),
		cmocka_unit_test(a_shared_link_counts_the_kernels_transfer_twice),
		cmocka_unit_test(what_is_left_when_a_batch_call_is_ruled_out),
		cmocka_unit_test(the_hosts_switches),
		cmocka_unit_test(rows_go_by_their_own_times),
		cmocka_unit_test(staged_rows),
		cmocka_unit_test(a_barred_kernel_is_not_even_the_last_resort),
		cmocka_unit_test(indices_on_the_device_need_the_kernel),
		cmocka_unit_test(the_parameters_of_a_strategy),
		cmocka_unit_test(the_routes_that_an_answer_for_the_unknown_route_suits),
		cmocka_unit_test(every_rule_has_a_phrase_that_fits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
