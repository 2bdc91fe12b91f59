/* SPDX-License-Identifier: Apache-2.0 */
/* copytune show, for people. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/format.h"
#include "base/text.h"
#include "cli/choices.h"
#include "cli/gpu_table.h"
#include "cli/show/show.h"

#define BOLD "\033[1m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"

struct printer {
	bool all;
	bool left_some_out;
};

/* The batch counts whose rows are printed when a route has too many to take in. */
static const size_t landmarks[] = { 1, 16, 1024 };

/* The escape sequence on a terminal that wants colour, else nothing. */
static const char *style(const char *sequence)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	if ((refusal && *refusal) || !terminal || strcmp(terminal, "dumb") == 0)
		return "";
	return isatty(STDOUT_FILENO) ? sequence : "";
}

static void begin(const char *heading)
{
	printf("  %-11s ", heading);
}

static void warn(const char *heading, const char *text)
{
	printf("  %s%-11s%s %s\n", style(YELLOW), heading, style(PLAIN), text);
}

static void print_threshold(const struct ct_view *view)
{
	const struct ct_entry *entry = view->entry;

	begin("threshold");
	printf("%s%s%s, ", style(BOLD), ct_threshold_phrase(view->threshold).text, style(PLAIN));
	if (entry && !entry->flag_works && !ct_view_is_set(view))
		fputs("kept because the flag changes nothing here", stdout);
	else
		fputs(ct_source_phrase(view->source), stdout);
	if (entry && ct_view_is_set(view) && entry->flag_works)
		printf(" (measured: %s)", ct_threshold_phrase(entry->threshold).text);
	else if (entry && ct_view_is_set(view))
		fputs(" (the flag changes nothing here)", stdout);
	putchar('\n');
}

static void print_limits(const struct ct_survey *survey)
{
	const struct ct_configured *configured = &survey->in_force.policy.configured;
	struct ct_error line;

	if (configured->is_disabled)
		warn("disabled",
		     "by the configuration: clients get the fixed rule, and the entries are kept");
	ct_error_set(&line, "%s, by the configuration", ct_allowed_phrase(configured).text);
	if (configured->barred)
		warn("strategies", line.message);
	ct_error_set(&line, "%s, in this environment",
		     ct_set_phrase(&ct_strategies, ~ct_strategies_switched_on()).text);
	if (ct_strategies_switched_on() != CT_ALL_STRATEGIES)
		warn("turned off", line.message);
	if (survey->hold.policy)
		warn("rollback", CT_HELD);
}

/* The least CUDA version above `after` that has an entry in use, or 0. */
static int next_cuda(const struct ct_policy *policy, int after)
{
	int least = 0;

	for (size_t i = 0; i < policy->entry_count; i++) {
		int cuda = policy->entries[i].origin.gpu.cuda;

		if (!policy->entries[i].retired_s && cuda > after && (!least || cuda < least))
			least = cuda;
	}
	return least;
}

static void print_coverage(const struct ct_policy *policy)
{
	int first = next_cuda(policy, 0);

	if (!first)
		return;
	begin("covers");
	for (int cuda = first; cuda; cuda = next_cuda(policy, cuda))
		printf("%s%s", cuda == first ? "CUDA " : ", ", ct_cuda_text(cuda).text);
	puts("; an image that brings another driver is not covered");
}

static void print_host(const struct ct_survey *survey)
{
	struct ct_path path;

	ct_text_copy(path.text, sizeof(path.text), survey->in_force.path.text);
	printf("%sHost%s\n", style(BOLD), style(PLAIN));
	begin("policy");
	printf("%s%s\n", path.text,
	       survey->in_force.exists ? "" : " does not exist; 'copytune probe' writes it");
	print_threshold(&survey->host);
	begin("goal");
	printf("%s, %s\n", ct_word_name(&ct_goals, survey->host.goal),
	       survey->host.set_goal
		       ? ct_source_phrase(COPYTUNE_SOURCE_SET)
		       : "the built-in default; beside other work the waits count too");
	print_coverage(&survey->in_force.policy);
	print_limits(survey);
	if (!survey->present_count) {
		begin("no GPU");
		puts(survey->why_no_gpu.message);
	}
	if (survey->config_is_pending)
		warn("pending",
		     "what is configured for clients is not in the policy; run 'copytune "
		     "probe --if-stale'");
}

static void print_origin(const struct ct_survey *survey, const struct ct_subject *subject)
{
	const struct ct_origin *origin = &subject->entry->origin;

	begin("measured");
	if (origin->time_s)
		printf("%s (%s)", ct_age_phrase(survey->now_s - origin->time_s).text,
		       ct_time_text(origin->time_s).text);
	else
		fputs("at an unknown time", stdout);
	if (*origin->gpu.driver)
		printf(", kernel driver %s", origin->gpu.driver);
	if (ct_uuid_compare(origin->gpu.uuid, subject->gpu.uuid) != 0)
		printf(", on %s", origin->gpu.uuid);
	putchar('\n');
	if (*origin->host) {
		begin("host");
		puts(origin->host);
	}
	if (*ct_link_phrase(origin).text) {
		begin("link");
		puts(ct_link_phrase(origin).text);
	}
}

static void print_health(const struct ct_subject *subject)
{
	for (size_t i = 0; i < subject->health.count; i++)
		warn("unwell", subject->health.faults[i].text.message);
	ct_for_each_route_in(route, subject->own ? ~subject->health.slow_routes : 0) {
		if (subject->own->accepted_gb_s[route] == 0)
			continue;
		begin("accepted");
		printf("%s at %s GB/s\n", ct_word_name(&ct_routes, route),
		       ct_figure_phrase(subject->own->accepted_gb_s[route]).text);
	}
}

static void print_figures(const struct ct_entry *entry)
{
	int printed = 0;

	for (int engine = 1; engine < CT_ENGINE_END; engine++) {
		const struct ct_engine_figures *figures = &entry->engines[engine];

		if (!(figures->latency_us > 0))
			continue;
		printed++ ? (void)fputs("; ", stdout) : begin("engines");
		printf("%s %s us, %s GB/s", ct_word_name(&ct_engines, engine),
		       ct_figure_phrase(figures->latency_us).text,
		       ct_figure_phrase(figures->gb_s).text);
	}
	fputs(printed ? "\n" : "", stdout);
	printed = 0;
	ct_for_each_route(route) {
		if (!(entry->peak_gb_s[route] > 0))
			continue;
		printed++ ? (void)fputs(", ", stdout) : begin("peak GB/s");
		printf("%s %s", ct_word_name(&ct_routes, route),
		       ct_figure_phrase(entry->peak_gb_s[route]).text);
	}
	fputs(printed ? "\n" : "", stdout);
}

/* `rows` is indexed by the values of `words`. */
static void print_steps(const char *heading, const struct ct_words *words,
			const struct ct_steps *rows)
{
	int printed = 0;

	for (int row = 1; row < words->end; row++) {
		if (!rows[row].step_count)
			continue;
		if (!printed++)
			printf("\n  %s\n", heading);
		printf("    %-12s  %s\n", ct_word_name(words, row), ct_steps_text(&rows[row]).text);
	}
}

static void print_strided(const struct ct_entry *entry, int form)
{
	unsigned routes = ct_timed_routes(entry, form);

	if (routes)
		printf("\n  2D copies with gaps %s: GB/s for rows of 16 B, 100 B, 4 KiB\n",
		       ct_gaps_phrase(form));
	ct_for_each_in(route, routes) {
		int printed = 0;

		printf("    %-12s", ct_word_name(&ct_routes, route));
		ct_for_each_strategy(strategy) {
			const struct ct_times *times = &entry->times[form][route][strategy];

			if (times->knot_count)
				printf("%s %s %s, %s, %s", printed++ ? ";" : " ",
				       ct_word_name(&ct_strategies, strategy),
				       ct_row_rate_phrase(times, 16).text,
				       ct_row_rate_phrase(times, 100).text,
				       ct_row_rate_phrase(times, 4 * CT_KIB).text);
		}
		putchar('\n');
	}
}

static void print_line(const char *route, const struct ct_line *line, size_t next_count)
{
	struct ct_size_range range = { 0 };
	char counts[48];

	if (!next_count && line->count == 1)
		strcpy(counts, "any");
	else if (!next_count)
		snprintf(counts, sizeof(counts), "%zu+", line->count);
	else if (next_count == line->count + 1)
		snprintf(counts, sizeof(counts), "%zu", line->count);
	else
		snprintf(counts, sizeof(counts), "%zu-%zu", line->count, next_count - 1);
	printf("    %-12s %8s  ", route, counts);
	while (ct_line_next_range(line, &range)) {
		if (range.above_bytes)
			printf(" <= %s < ", ct_bytes_phrase(range.above_bytes).text);
		printf("%s%s%s", style(BOLD), ct_word_name(&ct_strategies, range.strategy),
		       style(PLAIN));
	}
	putchar('\n');
}

/* Whether the row from `count` up to `next_count` is one of those that stand for a long table. */
static bool is_landmark(size_t count, size_t next_count)
{
	for (size_t i = 0; i < CT_LENGTH(landmarks); i++)
		if (count <= landmarks[i] && (!next_count || landmarks[i] < next_count))
			return true;
	return false;
}

static void print_route(struct printer *printer, struct ct_line line)
{
	const char *route = ct_word_name(&ct_routes, line.route);
	size_t rows = 0;

	for (struct ct_line row = line; row.count; row.count = ct_line_next_count(&row))
		rows++;
	for (size_t next_count; line.count; line.count = next_count, route = "") {
		next_count = ct_line_next_count(&line);
		if (printer->all || rows <= CT_LENGTH(landmarks) + 1 ||
		    is_landmark(line.count, next_count))
			print_line(route, &line, next_count);
		else
			printer->left_some_out = true;
	}
}

/* Whether one threshold, a person's or else the fixed rule's, decides for every count. */
static bool is_plain(const struct ct_line *line)
{
	struct ct_view without_entry = { .threshold = COPYTUNE_DEFAULT_THRESHOLD };
	struct ct_line plain = *line;

	if (ct_view_is_set(line->view))
		without_entry = (struct ct_view){ .threshold = line->view->threshold,
						  .source = line->view->source };
	plain.view = &without_entry;
	return ct_lines_agree(line, &plain) && !ct_line_next_count(line);
}

/* The plain routes share one line. */
static void print_goal(struct printer *printer, const struct ct_view *view, int goal,
		       unsigned usable)
{
	struct ct_line line = { view, 0, goal, 1, usable }, plain = line;
	bool has_others = false;

	printf("\n  %s for %s, by copies in the batch and size of each\n",
	       usable == CT_BATCH_CALLS ? "The flag alone" : "The best strategy",
	       ct_word_name(&ct_goals, goal));
	ct_for_each_route(route) {
		line.route = route;
		if (is_plain(&line)) {
			plain = line;
		} else {
			print_route(printer, line);
			has_others = true;
		}
	}
	if (plain.route)
		print_line(has_others ? "other routes" : "all routes", &plain, 0);
}

static bool has_ranges(const struct ct_entry *entry, int goal)
{
	ct_for_each_layer(layer)
		ct_for_each_route(route)
			if (entry->ranges[layer][route][goal].count)
				return true;
	return false;
}

static void print_ranges(struct printer *printer, const struct ct_view *view, int goal)
{
	if (!has_ranges(view->entry, goal)) {
		printf("\n  The entry has no ranges for %s.\n", ct_word_name(&ct_goals, goal));
		return;
	}
	print_goal(printer, view, goal, ct_strategies_switched_on());
	print_goal(printer, view, goal, CT_BATCH_CALLS);
}

/* Whether the ranges of this subject would add much to those printed above it. */
static bool is_first_of_its_kind(const struct ct_survey *survey, const struct ct_subject *subject)
{
	if (survey->present_count && subject->ordinal < 0)
		return false;
	for (const struct ct_subject *other = survey->subjects; other < subject; other++)
		if (other->gpu.cuda == subject->gpu.cuda &&
		    strcmp(other->gpu.name, subject->gpu.name) == 0)
			return false;
	return true;
}

static void print_subject(const struct ct_survey *survey, const struct ct_subject *subject)
{
	bool is_present = subject->ordinal >= 0;

	printf("\n%s", style(BOLD));
	if (is_present)
		fputs(ct_gpu_label(subject->ordinal, &subject->gpu).text, stdout);
	else
		fputs("Entry", stdout);
	printf(": %s, CUDA %s%s\n", *subject->gpu.name ? subject->gpu.name : "unnamed",
	       ct_cuda_text(subject->gpu.cuda).text, style(PLAIN));
	begin("uuid");
	puts(subject->gpu.uuid);
	print_threshold(&subject->view);
	if (subject->entry)
		print_origin(survey, subject);
	print_health(subject);
	if (*subject->mismatch.message)
		warn(is_present ? "no entry" : "not in use", subject->mismatch.message);
	else if (subject->is_stale)
		warn("stale", subject->why_stale.message);
}

static bool has_several_gpus(const struct ct_survey *survey)
{
	size_t count = 0;

	for (size_t i = 0; i < survey->count; i++)
		count += survey->subjects[i].ordinal >= 0 || survey->subjects[i].is_judged;
	return count > 1;
}

void ct_show_text(const struct ct_survey *survey, const char *gpu, int goal, bool all)
{
	struct printer printer = { .all = all };

	ct_survey_print(survey);
	print_host(survey);
	if (!gpu && !goal && !all && has_several_gpus(survey)) {
		puts("\n'copytune show --gpu GPU' prints one GPU in detail, and --all prints every "
		     "entry.");
		return;
	}
	if (!goal && !all)
		goal = survey->host.goal;
	for (size_t i = 0; i < survey->count; i++) {
		const struct ct_subject *subject = &survey->subjects[i];

		if (gpu && !ct_gpu_is_named(gpu, subject->ordinal, &subject->gpu))
			continue;
		print_subject(survey, subject);
		if (subject->entry && !subject->view.entry)
			print_figures(subject->entry);
		if (!subject->view.entry)
			continue;
		if (!all && !gpu && !is_first_of_its_kind(survey, subject)) {
			printer.left_some_out = true;
			continue;
		}
		print_figures(subject->view.entry);
		ct_for_each_goal(each)
			if (!goal || each == goal)
				print_ranges(&printer, &subject->view, each);
		ct_for_each_strided_form(form)
			print_strided(subject->view.entry, form);
		print_steps("Staging, from each size of batch: threads x chunk", &ct_routes,
			    subject->view.entry->staging);
		print_steps(
			"Pinning, memcpy and just-mapped uploads, from each size: threads, or 0",
			&ct_host_tasks, subject->view.entry->host_threads);
	}
	if (printer.left_some_out)
		puts("\nSome ranges are left out; 'copytune show --all' prints them.");
}
