/* SPDX-License-Identifier: Apache-2.0 */
/* copytune show --format json; copytune(1) lists the fields. */
#include <math.h>

#include "base/format.h"
#include "cli/choices.h"
#include "cli/entry.h"
#include "cli/gpu_table.h"
#include "cli/json.h"
#include "cli/selection.h"
#include "cli/show/show.h"

static void print_null(const char *key)
{
	ct_json_string(key, NULL);
}

static void print_threshold(const struct ct_view *view)
{
	ct_json_size("threshold_bytes", view->threshold);
	ct_json_string("source", ct_word_name(&ct_sources, view->source));
}

static void print_line(const struct ct_line *line)
{
	struct ct_size_range range = { 0 };

	ct_json_begin_object(NULL);
	ct_json_size("from_count", line->count);
	ct_json_begin_array("sizes");
	while (ct_line_next_range(line, &range)) {
		ct_json_begin_object(NULL);
		if (range.up_to_bytes == SIZE_MAX)
			print_null("up_to_bytes");
		else
			ct_json_size("up_to_bytes", range.up_to_bytes);
		ct_json_string("strategy", ct_word_name(&ct_strategies, range.strategy));
		ct_json_end_object();
	}
	ct_json_end_array();
	ct_json_end_object();
}

static void print_ranges(const char *key, const struct ct_view *view, unsigned usable)
{
	ct_json_begin_object(key);
	ct_for_each_route(route) {
		ct_json_begin_object(ct_word_name(&ct_routes, route));
		ct_for_each_goal(goal) {
			struct ct_line line = { view, route, goal, 1, usable };

			ct_json_begin_array(ct_word_name(&ct_goals, goal));
			for (; line.count; line.count = ct_line_next_count(&line))
				print_line(&line);
			ct_json_end_array();
		}
		ct_json_end_object();
	}
	ct_json_end_object();
}

/* `rows` is indexed by the values of `words`. */
static void print_steps(const char *key, const struct ct_words *words, const struct ct_steps *rows)
{
	ct_json_begin_object(key);
	for (int row = 1; row < words->end; row++) {
		if (!rows[row].step_count)
			continue;
		ct_json_begin_array(ct_word_name(words, row));
		for (unsigned i = 0; i < rows[row].step_count; i++) {
			const struct ct_step *step = &rows[row].steps[i];

			ct_json_begin_object(NULL);
			ct_json_size("from_bytes", step->from_bytes);
			ct_json_size("threads", step->threads);
			if (step->chunk_bytes)
				ct_json_size("chunk_bytes", step->chunk_bytes);
			ct_json_end_object();
		}
		ct_json_end_array();
	}
	ct_json_end_object();
}

static void print_times(const char *key, const struct ct_times *times)
{
	ct_json_begin_object(key);
	ct_json_number("start_us", times->start_us);
	ct_json_begin_array("rows");
	for (unsigned i = 0; i < times->knot_count; i++) {
		ct_json_begin_object(NULL);
		ct_json_number("bytes", times->knots[i].bytes);
		ct_json_number("time_ns", 1e3 * times->knots[i].each_us);
		ct_json_end_object();
	}
	ct_json_end_array();
	ct_json_end_object();
}

static void print_strided(const char *key, const struct ct_entry *entry, int form)
{
	ct_json_begin_object(key);
	ct_for_each_in(route, ct_timed_routes(entry, form)) {
		ct_json_begin_object(ct_word_name(&ct_routes, route));
		ct_for_each_strategy(strategy)
			if (entry->times[form][route][strategy].knot_count)
				print_times(ct_word_name(&ct_strategies, strategy),
					    &entry->times[form][route][strategy]);
		ct_json_end_object();
	}
	ct_json_end_object();
}

static void print_entry(const struct ct_entry *entry, int64_t now_s)
{
	const struct ct_origin *origin = &entry->origin;

	ct_json_begin_object("entry");
	ct_json_string("uuid", origin->gpu.uuid);
	ct_json_string("driver", origin->gpu.driver);
	ct_json_string("cpu", origin->gpu.cpu);
	ct_json_string("time", origin->time_s ? ct_time_text(origin->time_s).text : NULL);
	ct_json_number("age_s", origin->time_s ? (double)(now_s - origin->time_s) : NAN);
	ct_json_string("method", origin->method);
	ct_json_string("settings", origin->settings);
	ct_json_string("retired", ct_time_text(entry->retired_s).text);
	ct_entry_json(entry, NULL);
	print_strided("strided", entry, COPYTUNE_FORM_STRIDED);
	print_strided("host_strided", entry, COPYTUNE_FORM_HOST_STRIDED);
	print_steps("staging", &ct_routes, entry->staging);
	print_steps("host_threads", &ct_host_tasks, entry->host_threads);
	ct_json_end_object();
}

static void print_subject(const struct ct_subject *subject, int64_t now_s)
{
	ct_json_begin_object(NULL);
	ct_json_gpu(subject->ordinal, &subject->gpu);
	print_threshold(&subject->view);
	ct_json_bool("stale", subject->is_stale);
	ct_json_string("why_stale", subject->is_stale ? subject->why_stale.message : NULL);
	ct_json_string("mismatch", subject->mismatch.message);
	ct_json_bool("held", subject->is_held);
	ct_faults_json(subject->own, &subject->health);
	if (subject->entry)
		print_entry(subject->entry, now_s);
	else
		print_null("entry");
	print_ranges("best", &subject->view, ct_strategies_switched_on());
	print_ranges("flag", &subject->view, CT_BATCH_CALLS);
	ct_json_end_object();
}

void ct_show_json(const struct ct_survey *survey)
{
	ct_json_begin_object(NULL);
	ct_json_string("policy", survey->in_force.path.text);
	ct_json_bool("exists", survey->in_force.exists);
	print_threshold(&survey->host);
	ct_json_string("goal", ct_word_name(&ct_goals, survey->host.goal));
	ct_json_bool("enabled", !survey->in_force.policy.configured.is_disabled);
	ct_json_begin_array("strategies");
	ct_for_each_in(strategy,
		       ct_strategies_switched_on() & ~survey->in_force.policy.configured.barred)
		ct_json_string(NULL, ct_word_name(&ct_strategies, strategy));
	ct_json_end_array();
	ct_json_bool("config_pending", survey->config_is_pending);
	ct_json_string("why_no_gpu", survey->present_count ? NULL : survey->why_no_gpu.message);
	ct_json_begin_array("gpus");
	for (size_t i = 0; i < survey->count; i++)
		print_subject(&survey->subjects[i], survey->now_s);
	ct_json_end_array();
	ct_json_end_object();
}
