/* SPDX-License-Identifier: Apache-2.0 */
#undef NDEBUG
#include "tests/fuzz/targets.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "base/quantity.h"
#include "policy/store/config.h"
#include "policy/store/store.h"
#include "policy/store/write.h"
#include "policy/view.h"
#include "probe/fit/fit.h"
#include "probe/samples/csv.h"

#define NAME "input"

static struct ct_input as_file(const uint8_t *bytes, size_t length)
{
	char *text = calloc(length + 1, 1);

	assert(text);
	return (struct ct_input){ NAME, memcpy(text, bytes, length), length };
}

/* Whether `status` is success. A refusal must name the file, on one line. */
static bool accepted(int status, const struct ct_error *error)
{
	if (status) {
		assert(status == EX_DATAERR);
		assert(strncmp(error->message, NAME ": ", strlen(NAME ": ")) == 0);
		assert(!strchr(error->message, '\n'));
	}
	return status == 0;
}

static void check_answers(const struct ct_policy *policy, const struct ct_gpu *gpu)
{
	static const size_t numbers[] = { 0, 1, 1000, SIZE_MAX };
	struct ct_view view = ct_policy_view(policy, gpu, (struct ct_override){ 0 });

	ct_for_each_route(route) {
		ct_for_each_goal(goal) {
			for (size_t i = 0; i < 4 * CT_LENGTH(numbers); i++) {
				struct ct_shape shape =
					ct_shape_even(numbers[i / 4], numbers[i % 4]);
				struct ct_choice choice = ct_view_choose(&view, route, goal, shape,
									 CT_ALL_STRATEGIES);

				assert(ct_word_name(&ct_strategies, choice.strategy));
			}
		}
	}
}

/* Whatever policy is in memory can be written, read, and written the same again. */
static void check_policy(const struct ct_policy *policy)
{
	char *text = ct_policy_text(policy), *again;
	struct ct_input input = { NAME, text, strlen(text) };
	struct ct_policy reread;
	struct ct_error error;
	int status = ct_policy_parse(&input, &reread, &error);

	assert(status == 0);
	again = ct_policy_text(&reread);
	assert(strcmp(text, again) == 0);
	check_answers(policy, NULL);
	if (policy->entry_count)
		check_answers(policy, &policy->entries[policy->entry_count - 1].origin.gpu);
	ct_policy_free(&reread);
	free(again);
	free(text);
}

int fuzz_policy(const uint8_t *bytes, size_t length)
{
	struct ct_policy policy = { 0 };
	struct ct_input input = as_file(bytes, length);
	struct ct_error error;

	if (accepted(ct_policy_parse(&input, &policy, &error), &error))
		check_policy(&policy);
	ct_policy_free(&policy);
	ct_input_free(&input);
	return 0;
}

int fuzz_config(const uint8_t *bytes, size_t length)
{
	struct ct_config config;
	struct ct_origin origin;
	struct ct_input input = as_file(bytes, length);
	struct ct_error error;

	if (accepted(ct_config_parse(&input, &config, &error), &error)) {
		assert(config.routes && config.time_budget_us && config.device_memory_bytes);
		ct_config_describe_probe(&config, &origin);
		check_policy(&(struct ct_policy){ .configured = config.configured });
		ct_config_free(&config);
	}
	ct_input_free(&input);
	return 0;
}

static void check_recording(const struct ct_recording *recording)
{
	struct ct_entry entry;
	struct ct_error error;

	assert(*recording->origin.gpu.uuid && recording->origin.gpu.cuda);
	for (size_t i = 0; i < recording->count; i++) {
		const struct ct_sample *sample = &recording->samples[i];

		assert(sample->route && sample->strategy && sample->count && sample->bytes);
		assert(isfinite(sample->time_us[CT_LATENCY]) && sample->time_us[CT_LATENCY] > 0);
	}
	if (ct_fit(recording, NULL, &entry, &error) == 0) {
		check_policy(&(struct ct_policy){ .entries = &entry, .entry_count = 1 });
		ct_entry_free(&entry);
	}
}

int fuzz_samples(const uint8_t *bytes, size_t length)
{
	struct ct_samples samples = { 0 };
	struct ct_input input = as_file(bytes, length);
	struct ct_error error;

	if (accepted(ct_csv_decode(&input, &error), &error) &&
	    accepted(ct_samples_parse(&input, &samples, &error), &error))
		for (size_t i = 0; i < samples.count; i++)
			check_recording(&samples.recordings[i]);
	ct_samples_free(&samples);
	ct_input_free(&input);
	return 0;
}

static void check_quantity(const char *text,
			   int (*parse)(const char *, uint64_t *, struct ct_error *),
			   struct ct_short_text (*label)(uint64_t))
{
	uint64_t value, again = 0;
	struct ct_error error;
	int status;

	if (parse(text, &value, &error))
		return;
	status = parse(label(value).text, &again, &error);
	assert(status == 0 && again == value && !strpbrk(text, "-,"));
}

int fuzz_size(const uint8_t *bytes, size_t length)
{
	char *text = strndup((const char *)bytes, length);
	struct ct_error error;
	int64_t time_s, again_s = -1;

	check_quantity(text, ct_parse_size, ct_size_text);
	check_quantity(text, ct_parse_threshold, ct_threshold_text);
	check_quantity(text, ct_parse_duration, ct_duration_text);
	if (ct_parse_time(text, &time_s, &error) == 0 && time_s) {
		ct_parse_time(ct_time_text(time_s).text, &again_s, &error);
		assert(again_s == time_s);
	}
	free(text);
	return 0;
}
