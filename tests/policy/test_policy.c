/* SPDX-License-Identifier: Apache-2.0 */
/* The policy's file: reading, writing, and the one undoing the other. */
#include "base/text.h"
#include "policy/store/store.h"
#include "policy/store/write.h"
#include "tests/support.h"

#define ENTRY "gpus:\n- uuid: " UUID_A "\n  cuda: 13.2\n"
#define ROWS ENTRY "  flag:\n    d2d:\n      latency:\n        "

#define PIN ENTRY "  host_threads:\n    pin: "
#define STAGING ENTRY "  staging:\n    pageable-h2d: "
#define TIMES ENTRY "  times:\n    d2d:\n      loop: "

static void random_text(char *text, size_t capacity)
{
	static const char *const pieces[] = {
		"H100",         " ",  "\"",   "'",        "\\",
		": ",           " #", "- ",   "{",        "null",
		"580.10",       "\n", "\xff", "\xc3\xa9", "\xf0\x9f\x9a\x80",
		"\xe2\x80\xa8", "%s", "&a",   "\xc2\xa0"
	};
	char raw[128] = "", *end = raw;

	for (size_t left = random_below(12); left > 0; left--)
		end = stpcpy(end, pieces[random_below(CT_LENGTH(pieces))]);
	ct_text_copy(text, capacity, raw);
}

static void random_ranges(struct ct_ranges *ranges)
{
	size_t count = 0;

	while (random_below(2)) {
		size_t bytes = 0;

		count += random_size(10);
		while (bytes != SIZE_MAX) {
			bytes = random_below(2) ? SIZE_MAX
						: bytes + (random_size(10) << random_below(30));
			assert_true(ct_ranges_append(ranges, count, bytes,
						     (int)random_below(CT_STRATEGY_END)));
		}
	}
}

static size_t random_threshold(void)
{
	return random_below(4) ? random_size(40) : random_below(2) * SIZE_MAX;
}

static bool random_times(struct ct_times *times)
{
	size_t bytes = 0;

	if (random_below(4))
		return false;
	times->start_us = (float)((double)random_below(1000) / 10);
	times->loss = (float)((double)random_below(11) / 10);
	times->knot_count = 1 + (unsigned)random_below(CT_MAX_KNOTS);
	for (unsigned i = 0; i < times->knot_count; i++) {
		bytes += 1 + random_size(20);
		times->knots[i] = (struct ct_knot){ (float)bytes, (float)random_size(20) };
	}
	return true;
}

static void random_steps(struct ct_steps *steps, bool has_chunks)
{
	size_t bytes = 0;

	steps->step_count = (unsigned)random_below(CT_MAX_STEPS + 1);
	for (unsigned i = 0; i < steps->step_count; i++) {
		bytes += 1 + random_size(40);
		steps->steps[i] =
			(struct ct_step){ bytes, has_chunks + random_below(CT_MOST_THREADS),
					  has_chunks ? CT_LEAST_CHUNK_BYTES << random_below(5)
						     : 0 };
	}
}

static void add_random_entry(struct ct_policy *policy)
{
	struct ct_entry entry = { .flag_works = random_below(2), .threshold = random_threshold() };
	struct ct_origin *origin = &entry.origin;

	ct_uuid_from_bytes(origin->gpu.uuid, (unsigned char[16]){ random_below(256) });
	origin->gpu.cuda = 12000 + 10 * (int)random_below(200);
	entry.dropped = (unsigned)random_below(1U << (CT_STRATEGY_END - 1)) << 1;
	origin->time_s = (int64_t)random_size(32) - 1;
	random_text(origin->gpu.name, sizeof(origin->gpu.name));
	random_text(origin->gpu.driver, sizeof(origin->gpu.driver));
	random_text(origin->gpu.cpu, sizeof(origin->gpu.cpu));
	random_text(origin->method, sizeof(origin->method));
	random_text(origin->settings, sizeof(origin->settings));
	entry.engines[CT_ENGINE_CE].latency_us = (double)random_size(10) / 10;
	entry.engines[CT_ENGINE_SM].gb_s = (double)random_size(20) / 10;
	entry.kernel_load_us = (double)random_below(20000) / 10;
	entry.link_blocks = random_below(64);
	entry.unaligned_from_bytes = random_below(CT_MIB);
	ct_for_each_route(route) {
		entry.peak_gb_s[route] = (double)random_below(20000) / 10;
		ct_for_each_timed_form(form)
			ct_for_each_strategy(s)
				entry.timed |= (unsigned)random_times(&entry.times[form][route][s])
					       << s;
		ct_for_each_layer(layer)
			ct_for_each_goal(goal)
				random_ranges(&entry.ranges[layer][route][goal]);
		random_steps(&entry.staging[route], true);
	}
	for (int task = 1; task < CT_HOST_TASK_END; task++)
		random_steps(&entry.host_threads[task], false);
	assert_ok(ct_policy_merge(policy, &entry, &problem));
}

static struct ct_policy random_policy(uint64_t seed, size_t entry_count)
{
	struct ct_gpu_override gpus[] = { { UUID_A, 4096 }, { UUID_B, SIZE_MAX } };
	struct ct_configured configured = { .gpus = gpus };
	struct ct_policy policy = { 0 };
	bool changed;

	random_seed(seed);
	if (random_below(2))
		policy.typed = (struct ct_override){ true, random_threshold() };
	if (random_below(2))
		configured.threshold = (struct ct_override){ true, random_threshold() };
	configured.gpu_count = random_below(3);
	configured.goal = (int)random_below(CT_GOAL_END);
	configured.is_disabled = random_below(2);
	configured.barred =
		random_below(2) ? random_below(1U << CT_STRATEGY_END) & CT_ALL_STRATEGIES : 0;
	assert_ok(ct_policy_configure(&policy, &configured, &changed, &problem));
	while (policy.entry_count < entry_count)
		add_random_entry(&policy);
	return policy;
}

static void assert_policies_equal(struct ct_policy *a, const struct ct_policy *b)
{
	bool changed = false;

	assert_int_equal(a->typed.is_set, b->typed.is_set);
	assert_int_equal(a->typed.bytes, b->typed.bytes);
	assert_ok(ct_policy_configure(a, &b->configured, &changed, &problem));
	assert_false(changed);
	assert_int_equal(a->entry_count, b->entry_count);
	for (size_t i = 0; i < a->entry_count; i++)
		assert_entries_equal(&a->entries[i], &b->entries[i]);
}

TEST(write_then_read_is_the_identity)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		struct ct_policy written = random_policy(seed, seed % 4), read;
		char *text = ct_policy_text(&written);

		assert_ok(parse_policy(text, &read));
		assert_policies_equal(&read, &written);
		ct_policy_free(&read);
		ct_policy_free(&written);
		free(text);
	}
}

TEST(cut_at_any_byte_is_refused_or_the_same)
{
	for (uint64_t seed = 0; seed < 6; seed++) {
		struct ct_policy written = random_policy(seed, seed % 2), read;
		char *text = ct_policy_text(&written);

		for (size_t length = strlen(text); length-- > 0;) {
			int status;

			text[length] = '\0';
			status = parse_policy(text, &read);
			if (status)
				assert_refused(status, "file: line ");
			else
				assert_policies_equal(&read, &written);
			ct_policy_free(&read);
		}
		ct_policy_free(&written);
		free(text);
	}
}

TEST(faults_are_refused_with_their_line)
{
	static const char *const cases[][2] = {
		{ "", "line 1: the policy is empty" },
		{ "# nothing\nformat: 1\n", "the policy is empty" },
		{ "threshold:\n", "line 1: '': the value is empty" },
		{ "threshold:256KiB\n", "line 1: not a setting; write a colon and a space" },
		{ "threshold:\u00a01\n", "line 1: a no-break space" },
		{ "threshold: [1]\n", "line 1: 'threshold' takes a single value" },
		{ "threshold: 1\nThreshold: 2\n", "line 2: the key 'Threshold' is set twice" },
		{ "threshold: 1\nother: *a\n", "line 2: anchors and aliases" },
		{ "threshold: 1\n---\nthreshold: 2\n", "line 2: a second document" },
		{ "threshold: 1\n\n# caf\xe9\n", "line 3: not valid YAML" },
		{ "threshold: 1\n\n# caf\xe9\n", "save the file as UTF-8" },
		{ "threshold: \"1\\0002\"\n", "line 1: an escaped NUL" },
		{ "gpus:\n\t- uuid: a\n", "line 2: not valid YAML" },
		{ "format: 0\nthreshold: 1\n", "line 1: there is no format 0" },
		{ "complete: true\nformat: 1\nthreshold: 25", "line 3: the policy is cut short" },
		{ "configured:\n  goal: bussy\n",
		  "line 2: unknown goal 'bussy'; did you mean 'busy'?" },
		{ "gpus:\n- name: H100\n", "line 2: the entry does not say which GPU" },
		{ ENTRY "  treshold: 1\n", "line 4: unknown key 'treshold'; did you mean" },
		{ ENTRY "- {uuid: " UUID_A ", cuda: 13.2}\n", "line 4: this GPU and CUDA version" },
		{ ROWS "0: batch\n", "line 7: the count is 0" },
		{ ROWS "1: overlap <= 2K < batch <= 1K < loop\n", "line 7: 'overlap <= 2K" },
		{ ROWS "1: overlap <= 2K\n", "is not a row of ranges" },
		{ STAGING "1MiB 4\n", "line 5: '1MiB 4' is not a row of staging" },
		{ STAGING "1MiB 0 x 1MiB\n", "is not a row of staging" },
		{ STAGING "4 x 1MiB\n", "is not a row of staging" },
		{ STAGING "2MiB 4 x 1MiB, 1MiB 2 x 1MiB\n", "rising sizes" },
		{ PIN "2MiB\n", "line 5: '2MiB' is not a row of threads" },
		{ PIN "2MiB 4 x 1MiB\n", "is not a row of threads" },
		{ PIN "2MiB 257\n", "0 to 256 threads" },
		{ PIN "2MiB 1, 2MiB 2\n", "rising sizes" },
		{ PIN "''\n", "is not a row of threads" },
		{ ROWS "1: overlp\n", "did you mean 'overlap'?" },
		{ TIMES "start 6.5\n", "line 6: 'start 6.5' is not a row of times" },
		{ TIMES "2K 1, 1K 2\n", "is not a row of times" },
		{ TIMES "1K -1\n", "is not a row of times" },
		{ TIMES "1 1, 2 1, 3 1, 4 1, 5 1, 6 1, 7 1, 8 1, 9 1\n", "up to 8 rising sizes" },
	};
	struct ct_policy policy;

	for (size_t i = 0; i < CT_LENGTH(cases); i++) {
		assert_refused(parse_policy(cases[i][0], &policy), cases[i][1]);
		assert_int_equal(policy.entry_count, 0);
	}
}

TEST(a_later_release_may_add_keys_and_words)
{
	struct ct_policy policy;

	assert_ok(parse_policy("format: 1\nwritten_by: copytune 9\nextra: [{a: b}]\n" ROWS
			       "1: teleport <= 1K < batch\n    peer: {latency: {1: loop}}\n"
			       "  threshold: 7\n  colour: green\nconfigured: {goal: power}\n"
			       "complete: true\n",
			       &policy));
	assert_int_equal(policy.entries[0].threshold, 7);
	assert_int_equal(policy.configured.goal, COPYTUNE_GOAL_DEFAULT);
	assert_int_equal(policy.entries[0]
				 .ranges[CT_FLAG_LAYER][COPYTUNE_ROUTE_D2D][COPYTUNE_GOAL_LATENCY]
				 .items[0]
				 .strategy,
			 CT_AS_BELOW);
	ct_policy_free(&policy);
}

TEST(null_is_an_empty_list)
{
	struct ct_policy policy;

	assert_ok(parse_policy("threshold: 0128\ngpus: null\nconfigured: ~\n", &policy));
	assert_int_equal(policy.typed.bytes, 128);
}

TEST(merging_replaces_only_the_same_gpu_and_version)
{
	struct ct_entry other_version = { .origin.gpu = { .uuid = UUID_A, .cuda = 13000 } };
	struct ct_entry same = { .origin.gpu = { .uuid = UUID_A, .cuda = 13020 }, .threshold = 5 };
	struct ct_policy policy;

	assert_ok(parse_policy(ROWS "1: batch\n", &policy));
	assert_ok(ct_policy_merge(&policy, &other_version, &problem));
	assert_ok(ct_policy_merge(&policy, &same, &problem));
	assert_int_equal(policy.entry_count, 2);
	assert_int_equal(policy.entries[0].threshold, 5);
	ct_policy_free(&policy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(write_then_read_is_the_identity),
		cmocka_unit_test(cut_at_any_byte_is_refused_or_the_same),
		cmocka_unit_test(faults_are_refused_with_their_line),
		cmocka_unit_test(a_later_release_may_add_keys_and_words),
		cmocka_unit_test(null_is_an_empty_list),
		cmocka_unit_test(merging_replaces_only_the_same_gpu_and_version),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
