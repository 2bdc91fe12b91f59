/* SPDX-License-Identifier: Apache-2.0 */
/* The CPU's copy, and its handling of pages. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "copy/host/cpu_copy.h"
#include "tests/support.h"

#define AREA_BYTES 80000

TEST(it_copies_any_length_at_any_alignment_and_no_more)
{
	static char src[AREA_BYTES], dst[AREA_BYTES], expected[AREA_BYTES];

	for (size_t i = 0; i < AREA_BYTES; i++)
		src[i] = (char)(1 + i % 251);
	for (size_t round = 0; round < 600; round++) {
		size_t bytes = round * round * 7 % (AREA_BYTES - 200);
		size_t to = round % 67, from = round % 71;

		memset(dst, 0, AREA_BYTES);
		memset(expected, 0, AREA_BYTES);
		memcpy(expected + to, src + from, bytes);
		ct_copy_past_cache(dst + to, src + from, bytes);
		ct_copy_fence();
		assert_memory_equal(dst, expected, AREA_BYTES);
	}
}

TEST(a_page_is_untouched_only_once_and_keeps_its_bytes)
{
	size_t page_bytes = (size_t)getpagesize();
	char *pages = mmap(NULL, 3 * page_bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(pages, MAP_FAILED);
	madvise(pages, 3 * page_bytes, MADV_NOHUGEPAGE);
	if (madvise(pages, page_bytes, MADV_POPULATE_WRITE) != 0)
		skip();
	pages[5] = 7;
	assert_true(ct_page_was_untouched(pages + page_bytes + 5));
	assert_false(ct_page_was_untouched(pages + page_bytes));
	assert_false(ct_page_was_untouched(pages + 5));
	assert_int_equal(pages[5], 7);
	munmap(pages, 3 * page_bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_copies_any_length_at_any_alignment_and_no_more),
		cmocka_unit_test(a_page_is_untouched_only_once_and_keeps_its_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
