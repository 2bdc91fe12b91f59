/* SPDX-License-Identifier: Apache-2.0 */
#include <math.h>

#include "tests/support.h"

#define NOTES(uuid) "# gpu: H100\n# uuid: " uuid "\n# cuda: 13.2\n"
#define HEADER "route,count,bytes,strategy,latency_us,submit_us\n"
#define ROWS                                                                                       \
	"d2d,1,64,batch,9.5,4\nd2d,1,64,overlap,7.5,\nd2d,1,99,batch,9.5,\nd2d,1,99,overlap,12.5," \
	"\n"
#define CLEAN NOTES(UUID_A) HEADER ROWS /* the next line is the ninth */
#define SEMICOLONS                                                                                 \
	NOTES(UUID_A)                                                                              \
	"route;count;bytes;strategy;latency_us\n"                                                  \
	"d2d;1;64;batch;9\nd2d;1;64;overlap;7\nd2d;1;99;batch;9\nd2d;1;99;overlap;12\n"

static struct ct_samples samples;

static void read_text(const char *text, size_t recording_count)
{
	ct_samples_free(&samples);
	assert_ok(parse_samples(text, &samples));
	assert_int_equal(samples.count, recording_count);
}

static double last_latency_us(void)
{
	const struct ct_recording *recording = &samples.recordings[0];

	return recording->samples[recording->count - 1].time_us[CT_LATENCY];
}

static int read_row(const char *bytes, const char *latency)
{
	char text[512];

	snprintf(text, sizeof(text), "%sd2d;1;%s;loop;%s\n", SEMICOLONS, bytes, latency);
	ct_samples_free(&samples);
	return parse_samples(text, &samples);
}

TEST(missing_values_are_not_measured)
{
	const struct ct_sample *rows;

	read_text(CLEAN "d2d,1,4KiB,kernel,9.5\nd2d,2.00,8,loop,9.5,0\n", 1);
	rows = samples.recordings[0].samples;
	assert_true(rows[0].time_us[CT_SUBMIT] == 4 && isnan(rows[0].time_us[CT_BUSY]));
	assert_true(isnan(rows[1].time_us[CT_SUBMIT]) && isnan(rows[5].time_us[CT_SUBMIT]));
	assert_int_equal(rows[4].bytes, 4096);
	assert_int_equal(rows[5].count, 2);
}

TEST(each_gpu_line_starts_a_recording_with_or_without_a_header)
{
	read_text(CLEAN NOTES(UUID_B) ROWS, 2);
	assert_string_equal(samples.recordings[1].origin.gpu.uuid, UUID_B);
	read_text(NOTES(UUID_B) HEADER ROWS "\xef\xbb\xbfsep=;\nRun 2;;;;\n" SEMICOLONS, 2);
	assert_int_equal(samples.recordings[1].count, 4);
}

TEST(two_runs_of_one_gpu_are_repeats)
{
	read_text(CLEAN CLEAN "# dropped: kernel\n# dropped: loop\n", 1);
	assert_int_equal(samples.recordings[0].dropped,
			 1U << COPYTUNE_STRATEGY_KERNEL | 1U << COPYTUNE_STRATEGY_LOOP);
	assert_int_equal(samples.recordings[0].count, 8);
}

TEST(notes_in_any_order_and_dress)
{
	read_text("#CUDA:,13.2,,\n\"# uuid: GPU-1\",\"\",\"\"\n# a \"comment\n# colour: red\n"
		  "\"# gpu: A \"\"B\"\", \033C\";;\n" HEADER ROWS,
		  1);
	assert_string_equal(samples.recordings[0].origin.gpu.name, "A \"B\", ?C");
	assert_string_equal(samples.recordings[0].origin.gpu.uuid, "GPU-1");
	assert_int_equal(samples.recordings[0].origin.gpu.cuda, 13020);
}

TEST(numbers_in_every_notation)
{
	static const char *const spellings[] = { "1234.5",       "1234,50",    "1.234,5",
						 "1,234.5",      "1 234,5",    "1'234.5",
						 "1\u202f234,5", "1.2345E+03", "12345e-1",
						 "+01234.500" };

	for (size_t i = 0; i < CT_LENGTH(spellings); i++) {
		assert_ok(read_row("8", spellings[i]));
		assert_true(last_latency_us() == 1234.5);
	}
}

TEST(whole_numbers_lose_only_their_dress)
{
	static const struct {
		const char *text;
		size_t bytes; /* 0: refused */
	} cases[] = {
		{ "1,024", 1024 },      { "1.048.576,00", 1048576 },
		{ "1\u00a0000", 1000 }, { "1,000,000", 1000000 },
		{ "4096.0", 4096 },     { "1.024KiB", 1048 },
		{ "1,000", 0 },         { "1,5", 0 },
		{ "0.125", 0 },         { "1,024,00", 0 },
		{ "1,024.512", 0 },     { "4096.000", 0 },
	};

	for (size_t i = 0; i < CT_LENGTH(cases); i++) {
		int status = read_row(cases[i].text, "9");

		if (cases[i].bytes == 0) {
			assert_refused(status, "line 9: bytes: ");
			continue;
		}
		assert_ok(status);
		assert_int_equal(samples.recordings[0].samples[4].bytes, cases[i].bytes);
	}
}

TEST(other_numbers_in_the_table_settle_a_doubtful_one)
{
	read_text(SEMICOLONS "d2d;1;8;loop;9,5\nd2d;1;8;loop;1,234\n", 1);
	assert_true(last_latency_us() == 1.234);
	read_text(SEMICOLONS "d2d;1;8;loop;1.234\n", 1);
	assert_true(last_latency_us() == 1.234);
}

TEST(faults_are_refused_with_their_line)
{
	static const char *const cases[][2] = {
		{ "", "line 1: no header" },
		{ NOTES(UUID_A) ROWS, "line 4: no header" },
		{ NOTES(UUID_A) HEADER, "line 1: too few rows (0)" },
		{ CLEAN NOTES(UUID_B) "d2d,1,8,loop,1,\nd2d,1,9,loop,1,\n",
		  "line 9: too few rows (2)" },
		{ "# cuda: 13.2\n" HEADER ROWS, "add a line '# uuid:" },
		{ "# uuid: GPU-1\n" HEADER ROWS, "such as '# cuda: 13.2'" },
		{ CLEAN "# uuid: GPU-2\n", "line 9: 'uuid' is set twice" },
		{ "route,count,bytes,strategy\n", "line 1: the header has no column 'latency_us'" },
		{ "route,count,byte,strategy,latency_us\n", "did you mean 'bytes'?" },
		{ "route,count,bytes,Bytes\n", "'bytes' is there twice" },
		{ CLEAN "d2d,1,8,loop,NaN,\n", "line 9: latency_us: 'NaN' is not a number" },
		{ CLEAN "d2d,1,8,loop,1,inf\n", "line 9: submit_us: 'inf' is not a number" },
		{ CLEAN "d2d,1,8,loop,-1,\n", "line 9: latency_us: '-1' is negative" },
		{ CLEAN "d2d,1,8,loop,0,\n", "cannot be a time" },
		{ CLEAN "d2d,1,8,loop,,\n", "latency_us: the cell is empty" },
		{ CLEAN "d2d,0,8,loop,1,\n", "count: 0 copies nothing" },
		{ CLEAN "d2d,1,6.71E+07,loop,1,\n", "line 9: bytes:" },
		{ CLEAN "d2d,4294967296,4294967296,loop,1,\n", "too large" },
		{ CLEAN "d3d,1,8,loop,1,\n" CLEAN, "line 9: route: unknown route 'd3d'" },
		{ CLEAN "d2d,1,8,lop,1,\n", "did you mean 'loop'?" },
		{ CLEAN "d2d,1,8,loop,9,63,\n", "line 9: the row has 7 cells" },
		{ CLEAN "d2d,1,8,loop,9", "line 9: the last row is cut short" },
		{ CLEAN "d2d;1;8;loop;9\n", "line 9: route: unknown route" },
		{ CLEAN "stray\n" ROWS, "line 9: not a row" },
		{ CLEAN "d2d,1,8,\"loop,1,\n" ROWS, "line 9: a quote is never closed" },
		{ CLEAN "d2d,1,8,loop,\"1,234\",\n", "line 9: '1,234' is ambiguous" },
		{ SEMICOLONS "d2d;1;8;loop;1,234\n", "line 9: '1,234' is ambiguous" },
		{ SEMICOLONS "d2d;1;8;loop;1.234\nd2d;1;8;loop;9,5\n",
		  "line 9: '1.234' is ambiguous" },
		{ SEMICOLONS "d2d;1;1.000;loop;9\n", "ambiguous" },
	};

	ct_samples_free(&samples);
	for (size_t i = 0; i < CT_LENGTH(cases); i++) {
		assert_refused(parse_samples(cases[i][0], &samples), cases[i][1]);
		assert_int_equal(samples.count, 0);
	}
}

TEST(write_then_read_is_the_identity)
{
	struct ct_sample rows[1000];
	struct ct_recording written = { .origin.gpu = { .uuid = UUID_A, .cuda = 13020 },
					.samples = rows,
					.count = CT_LENGTH(rows) };
	char *text;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	random_seed(3);
	memset(rows, 0, sizeof(rows));
	for (struct ct_sample *row = rows; row < rows + written.count; row++) {
		row->route = 1 + (int)random_below(CT_ROUTE_END - 1);
		row->strategy = 1 + (int)random_below(CT_STRATEGY_END - 1);
		row->engine = (int)random_below(CT_ENGINE_END);
		row->count = random_size(16);
		row->bytes = random_size(32);
		for (int metric = 0; metric < CT_METRIC_END; metric++)
			row->time_us[metric] = metric != CT_LATENCY && random_below(2)
						       ? NAN
						       : (double)random_size(30) / 100;
	}
	ct_recording_print(stream, &written);
	assert_int_equal(fclose(stream), 0);
	read_text(text, 1);
	free(text);
	assert_int_equal(samples.recordings[0].count, written.count);
	for (size_t i = 0; i < written.count; i++) {
		const struct ct_sample *read = &samples.recordings[0].samples[i];

		assert_true(read->route == rows[i].route && read->strategy == rows[i].strategy);
		assert_true(read->count == rows[i].count && read->bytes == rows[i].bytes);
		assert_int_equal(read->engine, rows[i].engine);
		assert_memory_equal(read->time_us, rows[i].time_us, sizeof(read->time_us));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(missing_values_are_not_measured),
		cmocka_unit_test(each_gpu_line_starts_a_recording_with_or_without_a_header),
		cmocka_unit_test(two_runs_of_one_gpu_are_repeats),
		cmocka_unit_test(notes_in_any_order_and_dress),
		cmocka_unit_test(numbers_in_every_notation),
		cmocka_unit_test(whole_numbers_lose_only_their_dress),
		cmocka_unit_test(other_numbers_in_the_table_settle_a_doubtful_one),
		cmocka_unit_test(faults_are_refused_with_their_line),
		cmocka_unit_test(write_then_read_is_the_identity),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
