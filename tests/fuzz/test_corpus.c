/* SPDX-License-Identifier: Apache-2.0 */
/* Replays the fuzzers' seeds, and all that they have found, through every reader. */
#include <glob.h>

#include "tests/fuzz/targets.h"
#include "tests/support.h"

TEST(no_reader_breaks_its_contract)
{
	glob_t files;

	assert_int_equal(
		glob(CT_TESTS_FOLDER "/{fuzz/corpus,formats/1,inputs}/*", GLOB_BRACE, NULL, &files),
		0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		FILE *file = fopen(files.gl_pathv[i], "rb");
		uint8_t bytes[8192];
		size_t length;

		assert_non_null(file);
		length = fread(bytes, 1, sizeof(bytes), file);
		assert_true(feof(file));
		assert_int_equal(fclose(file), 0);
		fuzz_policy(bytes, length);
		fuzz_config(bytes, length);
		fuzz_samples(bytes, length);
		fuzz_size(bytes, length);
	}
	globfree(&files);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_reader_breaks_its_contract),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
