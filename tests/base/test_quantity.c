/* SPDX-License-Identifier: Apache-2.0 */
#include "base/format.h"
#include "base/quantity.h"
#include "base/text.h"
#include "tests/support.h"

TEST(sizes_in_every_spelling)
{
	static const char *const spellings[] = {
		"262144",  "262144B", "262144.0", "0262144",      "+256K",
		"256k",    "256 KB",  "256kib",   " 256 KiB\r\n", "256\xc2\xa0KiB",
		"0.25MiB", ".25 m",   "256Ki",    "262144 bytes",
	};

	for (size_t i = 0; i < CT_LENGTH(spellings); i++) {
		size_t bytes = 0;

		assert_ok(ct_parse_size(spellings[i], &bytes, &problem));
		assert_int_equal(bytes, 262144);
	}
}

TEST(doubtful_sizes_are_refused)
{
	static const char *const cases[][2] = {
		{ "-1", "negative" },
		{ "1,5MiB", "ambiguous" },
		{ "131,072", "ambiguous" },
		{ "131.072", "ambiguous" },
		{ "", "empty" },
		{ "KiB", "not a number" },
		{ ".", "not a number" },
		{ "0x100", "unknown unit" },
		{ "1e6", "unknown unit" },
		{ "128 000", "unknown unit" },
		{ "1TiB", "unknown unit" },
		{ "nan", "not a number" },
		{ "18446744073709551616", "too large" },
		{ "17179869184GiB", "too large" },
	};
	size_t bytes;

	for (size_t i = 0; i < CT_LENGTH(cases); i++)
		assert_refused(ct_parse_size(cases[i][0], &bytes, &problem), cases[i][1]);
}

TEST(thresholds_take_never_and_always)
{
	size_t bytes;

	assert_ok(ct_parse_threshold("Never", &bytes, &problem));
	assert_int_equal(bytes, 0);
	assert_ok(ct_parse_threshold("ALWAYS ", &bytes, &problem));
	assert_int_equal(bytes, SIZE_MAX);
	assert_refused(ct_parse_size("never", &bytes, &problem), "not a number");
}

TEST(durations)
{
	uint64_t duration_us;

	assert_ok(ct_parse_duration("2.5", &duration_us, &problem));
	assert_int_equal(duration_us, 2500000);
	assert_ok(ct_parse_duration("1.5 MIN", &duration_us, &problem));
	assert_int_equal(duration_us, 90000000);
	assert_refused(ct_parse_duration("5m", &duration_us, &problem), "unknown unit");
}

TEST(cuda_versions)
{
	int version;

	assert_ok(ct_parse_cuda("13.10", &version, &problem));
	assert_int_equal(version, 13100);
	assert_ok(ct_parse_cuda("13", &version, &problem));
	assert_int_equal(version, 13000);
	assert_refused(ct_parse_cuda("13020", &version, &problem), "such as 13.2");
}

TEST(times_with_zones)
{
	int64_t time_s;

	assert_ok(ct_parse_time("2024-02-29 01:30:00.25+01:30", &time_s, &problem));
	assert_int_equal(time_s, 1709164800);
	assert_ok(ct_parse_time("2024-02-28T22:30:00-0130", &time_s, &problem));
	assert_int_equal(time_s, 1709164800);
	assert_refused(ct_parse_time("01/02/2024", &time_s, &problem), "not a time");
}

TEST(labels_read_back)
{
	random_seed(1);
	for (int i = 0; i < 10000; i++) {
		uint64_t value = random_size(30) << random_below(33), read;
		int64_t time_s = (int64_t)random_size(37), read_s;

		assert_ok(ct_parse_threshold(ct_threshold_text(value).text, &read, &problem));
		assert_int_equal(read, value);
		assert_ok(ct_parse_duration(ct_duration_text(value).text, &read, &problem));
		assert_int_equal(read, value);
		assert_ok(ct_parse_time(ct_time_text(time_s).text, &read_s, &problem));
		assert_int_equal(read_s, time_s);
	}
}

TEST(outside_text_becomes_one_printable_line)
{
	char text[12];

	ct_text_copy(text, sizeof(text),
		     "a\n\033\xe9\xc3\xa9"
		     "bcde\xc3\xa9");
	assert_string_equal(text, "a?\?\?\xc3\xa9"
				  "bcde?");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_in_every_spelling),
		cmocka_unit_test(doubtful_sizes_are_refused),
		cmocka_unit_test(thresholds_take_never_and_always),
		cmocka_unit_test(durations),
		cmocka_unit_test(cuda_versions),
		cmocka_unit_test(times_with_zones),
		cmocka_unit_test(labels_read_back),
		cmocka_unit_test(outside_text_becomes_one_printable_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
