/* SPDX-License-Identifier: Apache-2.0 */
/* copytune_ask() with the structs of other releases, and beside the simpler lookups. */
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support.h"

/* With every member, the answer is the driver's 2D call. With no `form`, it is `overlap`. */
static const struct copytune_question rows = {
	.size = sizeof(rows),
	.device = COPYTUNE_ANY_DEVICE,
	.route = COPYTUNE_ROUTE_D2D,
	.strategies = CT_ALL_STRATEGIES,
	.count = 4,
	.total_bytes = 4096,
	.largest_bytes = 1024,
	.form = COPYTUNE_FORM_STRIDED,
};

/* Returns a struct of `size` bytes, all 0xff but for its size. Any access past its end crashes. */
static void *guarded_struct(size_t size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	char *map =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(map, MAP_FAILED);
	assert_int_equal(mprotect(map + page, page, PROT_NONE), 0);
	memset(map, 0xff, page);
	return memcpy(map + page - size, &size, sizeof(size));
}

static struct copytune_answer ask_with_question_of(size_t size)
{
	struct copytune_question *question = guarded_struct(size);
	struct copytune_answer answer = { .size = sizeof(answer) };

	memcpy(question, &rows, CT_MIN(size, sizeof(rows)));
	memcpy(question, &size, sizeof(size));
	copytune_ask(question, &answer);
	assert_int_equal(answer.size, sizeof(answer));
	return answer;
}

TEST(members_that_a_question_lacks_count_as_0)
{
	struct copytune_answer answer =
		ask_with_question_of(offsetof(struct copytune_question, form));

	assert_int_equal(answer.strategy, COPYTUNE_STRATEGY_OVERLAP);
	assert_string_equal(answer.reason, "the fixed rule");
	assert_string_equal(ask_with_question_of(sizeof(size_t)).reason, "nothing else is allowed");
}

TEST(a_larger_question_gets_the_same_answer)
{
	for (size_t extra = 0; extra <= 64; extra += 64) {
		struct copytune_answer answer = ask_with_question_of(sizeof(rows) + extra);

		assert_int_equal(answer.strategy, COPYTUNE_STRATEGY_LOOP);
		assert_string_equal(answer.reason, "no strided times were measured");
	}
}

TEST(a_smaller_answer_is_written_only_up_to_its_size)
{
	size_t size = offsetof(struct copytune_answer, reason);
	struct copytune_answer answer = { 0 }, *smaller = guarded_struct(size);

	copytune_ask(&rows, smaller);
	memcpy(&answer, smaller, size);
	assert_int_equal(answer.size, size);
	assert_int_equal(answer.strategy, COPYTUNE_STRATEGY_LOOP);
	assert_int_equal(answer.chunk_bytes, 0);
}

TEST(the_rest_of_a_larger_answer_is_0)
{
	struct {
		struct copytune_answer known;
		uint64_t later;
	} *answer = guarded_struct(sizeof(*answer));

	copytune_ask(&rows, &answer->known);
	assert_int_equal(answer->known.size, sizeof(*answer));
	assert_string_equal(answer->known.reason, "no strided times were measured");
	assert_int_equal(answer->later, 0);
}

TEST(where_ask_names_staged_choose_names_the_best_of_the_rest)
{
	struct copytune_question download = rows;
	struct copytune_answer answer = { .size = sizeof(answer) };

	download.route = COPYTUNE_ROUTE_PAGEABLE_D2H;
	download.form = COPYTUNE_FORM_BATCH;
	setenv("COPYTUNE_POLICY", CT_TESTS_FOLDER "/formats/1.1.0/policy.yaml", 1);
	assert_int_equal(copytune_reload(), 0);
	copytune_ask(&download, &answer);
	assert_int_equal(answer.strategy, COPYTUNE_STRATEGY_STAGED);
	assert_int_equal(
		copytune_choose(download.device, download.route, download.goal, 4, 1024, 0),
		COPYTUNE_STRATEGY_LOOP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(members_that_a_question_lacks_count_as_0),
		cmocka_unit_test(a_larger_question_gets_the_same_answer),
		cmocka_unit_test(a_smaller_answer_is_written_only_up_to_its_size),
		cmocka_unit_test(the_rest_of_a_larger_answer_is_0),
		cmocka_unit_test(where_ask_names_staged_choose_names_the_best_of_the_rest),
	};

	setenv("COPYTUNE_POLICY", "/dev/null", 1);
	unsetenv("COPYTUNE_THRESHOLD");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
