/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/support.h"

struct ct_error problem;
static uint64_t random_state;

void assert_ok(int status)
{
	if (status)
		fail_msg("failed with %d: %s", status, problem.message);
}

void assert_refused(int status, const char *words)
{
	if (status != EX_DATAERR || !strstr(problem.message, words))
		fail_msg("expected a refusal with \"%s\", got %d: %s", words, status,
			 status ? problem.message : "success");
}

static struct ct_input as_file(const char *text)
{
	return (struct ct_input){ "file", (char *)text, strlen(text) };
}

int parse_policy(const char *text, struct ct_policy *policy)
{
	struct ct_input input = as_file(text);

	return ct_policy_parse(&input, policy, &problem);
}

int parse_config(const char *text, struct ct_config *config)
{
	struct ct_input input = as_file(text);

	return ct_config_parse(&input, config, &problem);
}

int parse_samples(const char *text, struct ct_samples *samples)
{
	struct ct_input input = as_file(text);

	return ct_samples_parse(&input, samples, &problem);
}

void assert_ranges_equal(const struct ct_ranges *a, const struct ct_ranges *b)
{
	assert_int_equal(a->count, b->count);
	for (size_t i = 0; i < a->count; i++) {
		assert_int_equal(a->items[i].from_count, b->items[i].from_count);
		assert_int_equal(a->items[i].up_to_bytes, b->items[i].up_to_bytes);
		assert_int_equal(a->items[i].strategy, b->items[i].strategy);
	}
}

static void assert_times_equal(const struct ct_times *a, const struct ct_times *b)
{
	assert_true(a->start_us == b->start_us && a->loss == b->loss);
	assert_int_equal(a->knot_count, b->knot_count);
	for (unsigned i = 0; i < a->knot_count; i++) {
		assert_true(a->knots[i].bytes == b->knots[i].bytes);
		assert_true(a->knots[i].each_us == b->knots[i].each_us);
	}
}

void assert_entries_equal(const struct ct_entry *a, const struct ct_entry *b)
{
	assert_string_equal(a->origin.gpu.uuid, b->origin.gpu.uuid);
	assert_string_equal(a->origin.gpu.name, b->origin.gpu.name);
	assert_int_equal(a->origin.gpu.cuda, b->origin.gpu.cuda);
	assert_string_equal(a->origin.gpu.driver, b->origin.gpu.driver);
	assert_string_equal(a->origin.gpu.cpu, b->origin.gpu.cpu);
	assert_int_equal(a->origin.time_s, b->origin.time_s);
	assert_string_equal(a->origin.method, b->origin.method);
	assert_string_equal(a->origin.settings, b->origin.settings);
	assert_int_equal(a->flag_works, b->flag_works);
	assert_int_equal(a->threshold, b->threshold);
	assert_int_equal(a->dropped, b->dropped);
	assert_true(a->kernel_load_us == b->kernel_load_us);
	assert_int_equal(a->link_blocks, b->link_blocks);
	assert_int_equal(a->unaligned_from_bytes, b->unaligned_from_bytes);
	assert_int_equal(a->timed, b->timed);
	for (int engine = 1; engine < CT_ENGINE_END; engine++) {
		assert_true(a->engines[engine].latency_us == b->engines[engine].latency_us);
		assert_true(a->engines[engine].gb_s == b->engines[engine].gb_s);
	}
	for (int task = 1; task < CT_HOST_TASK_END; task++)
		assert_string_equal(ct_steps_text(&a->host_threads[task]).text,
				    ct_steps_text(&b->host_threads[task]).text);
	ct_for_each_route(route) {
		assert_true(a->peak_gb_s[route] == b->peak_gb_s[route]);
		ct_for_each_timed_form(form)
			ct_for_each_strategy(s)
				assert_times_equal(&a->times[form][route][s],
						   &b->times[form][route][s]);
		assert_string_equal(ct_steps_text(&a->staging[route]).text,
				    ct_steps_text(&b->staging[route]).text);
		ct_for_each_layer(layer)
			ct_for_each_goal(goal)
				assert_ranges_equal(&a->ranges[layer][route][goal],
						    &b->ranges[layer][route][goal]);
	}
}

void random_seed(uint64_t seed)
{
	random_state = (seed + 1) * 0x9e3779b97f4a7c15ULL;
}

size_t random_below(size_t limit)
{
	random_state ^= random_state << 13;
	random_state ^= random_state >> 7;
	random_state ^= random_state << 17;
	return random_state % limit;
}

double random_between(double least, double most)
{
	return least + (most - least) * (double)random_below(1000001) / 1e6;
}

size_t random_size(int most_bits)
{
	return 1 + random_below((size_t)1 << random_below((size_t)most_bits + 1));
}
