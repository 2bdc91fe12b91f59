/* SPDX-License-Identifier: Apache-2.0 */
/* copytune query --explain */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/format.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/gpu_table.h"
#include "cli/phrase.h"
#include "cli/query/query.h"
#include "probe/fit/grid.h"

/* The samples behind an entry. The grid is empty when there are none. */
struct evidence {
	struct ct_path path;
	struct ct_grid grid;
};

static void begin(const char *heading)
{
	printf("  %-10s ", heading);
}

#define say(heading, ...) (begin(heading), printf(__VA_ARGS__), putchar('\n'))

static void print_entry(const struct ct_query *query)
{
	const struct ct_entry *entry = query->view.entry;
	const struct ct_gpu *gpu = &query->gpu;
	struct ct_path path;

	ct_text_copy(path.text, sizeof(path.text), query->in_force.path.text);
	say("policy", "%s%s", path.text, query->in_force.exists ? "" : " (does not exist)");
	begin("entry");
	if (!entry) {
		printf("none%s%s", *gpu->uuid ? " for " : "", ct_gpu_label(-1, gpu).text);
		if (gpu->cuda)
			printf(" under CUDA %s", ct_cuda_text(gpu->cuda).text);
		putchar('\n');
		return;
	}
	printf("%s, %s, CUDA %s", entry->origin.gpu.name, entry->origin.gpu.uuid,
	       ct_cuda_text(entry->origin.gpu.cuda).text);
	if (entry->origin.time_s)
		printf(", measured %s", ct_age_phrase(time(NULL) - entry->origin.time_s).text);
	putchar('\n');
	if (ct_uuid_compare(entry->origin.gpu.uuid, gpu->uuid) != 0) {
		say("", "it stands in for %s, which is of the same model",
		    ct_gpu_label(-1, gpu).text);
	}
}

/* The sizes around the query's that get the same strategy, and the row that says so. */
static void print_range(const struct ct_query *query)
{
	const struct ct_range *stored = ct_line_choose(&query->line, query->bytes).range;
	struct ct_size_range range = ct_line_range(&query->line, query->bytes);

	if (query->answer.reason == ct_rule_phrases[CT_RULE_UNALIGNED]) {
		say("range", "kernel from %s, for a copy that is not aligned to %d bytes",
		    ct_bytes_phrase(query->view.entry->unaligned_from_bytes).text,
		    CT_ALIGNED_BYTES);
		return;
	}
	say("range", "%s for copies%s%s%s", ct_word_name(&ct_strategies, range.strategy),
	    ct_sizes_phrase(range.above_bytes, range.up_to_bytes).text,
	    stored ? ", in the row from " : "",
	    stored ? ct_copies_phrase(stored->from_count).text : "");
}

static void print_strided_times(const struct ct_query *query)
{
	const struct ct_line *line = &query->line;
	const struct ct_entry *entry = query->view.entry;
	int printed = 0;

	ct_for_each_in(strategy, entry ? line->usable & ~query->view.barred : 0) {
		float time_us = ct_times_us(&entry->times[query->form][line->route][strategy],
					    line->count, query->bytes);

		if (!(time_us > 0))
			continue;
		printed++ ? (void)fputs(", ", stdout) : begin("times");
		printf("%s %s us", ct_word_name(&ct_strategies, strategy),
		       ct_figure_phrase(time_us).text);
	}
	fputs(printed ? "\n" : "", stdout);
}

static void print_staging(const struct ct_query *query)
{
	const struct copytune_answer *answer = &query->answer;

	if (answer->threads)
		say("staging", "%u thread%s, in chunks of %s", answer->threads,
		    answer->threads == 1 ? "" : "s", ct_bytes_phrase(answer->chunk_bytes).text);
}

static const char *what_rules_out(const struct ct_query *query, int strategy)
{
	const struct ct_line *line = &query->line;

	if (line->usable == CT_BATCH_CALLS)
		return "--flags-only";
	if (!(line->usable & 1U << strategy))
		return "the environment";
	if (query->view.barred & 1U << strategy)
		return "the host's configuration";
	if (!(ct_strategies_when_idle(line->route, line->count) & 1U << strategy))
		return "the rule for a single pinned copy";
	return ct_view_is_set(&query->view) ? "the set threshold" : "the entry";
}

static void print_notes(const struct ct_query *query)
{
	const struct ct_configured *configured = &query->in_force.policy.configured;
	const struct ct_strategy *chosen = &ct_strategy_table[query->answer.strategy];
	const struct ct_line *line = &query->line;
	int best = query->view.entry
			   ? (int)ct_entry_choose(query->view.entry, line->route, line->goal,
						  ct_shape_even(line->count, query->bytes),
						  CT_ALL_STRATEGIES & ~CT_BATCH_CALLS)
				     .strategy
			   : 0;

	if (chosen->waits_on & 1U << query->line.route)
		say("note",
		    "%s can block here, so libcopytune-cuda uses it only on an idle stream, or "
		    "with \"may block\"",
		    chosen->name);
	if (best && best != (int)query->answer.strategy &&
	    query->answer.reason != ct_rule_phrases[CT_RULE_UNALIGNED])
		say("note", "%s measured best, but %s rules it out",
		    ct_word_name(&ct_strategies, best), what_rules_out(query, best));
	if (query->view.barred)
		say("note", "the host's configuration allows only %s",
		    ct_allowed_phrase(configured).text);
	if (query->view.entry && !query->view.entry->flag_works)
		say("note", "the flag changes nothing on this GPU under this CUDA version");
}

static void print_engines(const struct ct_entry *entry)
{
	for (int engine = 1; engine < CT_ENGINE_END; engine++) {
		const struct ct_engine_figures *figures = &entry->engines[engine];

		if (!(figures->latency_us > 0))
			continue;
		say("measured", "d2d on %s: %s us for the smallest copy, %s GB/s at most",
		    ct_engine_phrase(engine), ct_figure_phrase(figures->latency_us).text,
		    ct_figure_phrase(figures->gb_s).text);
	}
}

static void print_times_at(const struct ct_query *query, struct ct_grid grid, size_t count,
			   size_t bytes)
{
	int metric = ct_goal_metric(query->line.goal);

	printf("  %17zu x %-9s", count, ct_bytes_phrase(bytes).text);
	ct_for_each_in(strategy, ct_strategies_on(query->line.route, true)) {
		const struct ct_cell *cell = ct_curve_find(
			ct_grid_curve(grid, query->line.route, count, strategy), bytes);
		double time_us = cell ? cell->metrics[metric].median_us : NAN;

		printf(" %9s", isnan(time_us) ? "-" : ct_figure_phrase(time_us).text);
	}
	putchar('\n');
}

/* The measured values next below and above a wanted one, or equal to it. 0 stands for none. */
struct bracket {
	size_t below, above;
};

static void narrow(struct bracket *bracket, size_t value, size_t wanted)
{
	if (value <= wanted && value > bracket->below)
		bracket->below = value;
	if (value >= wanted && (!bracket->above || value < bracket->above))
		bracket->above = value;
}

/* Around the query, among the cells with its metric: the counts, or the sizes at one count. */
static struct bracket find_neighbours(const struct ct_query *query, struct ct_grid grid,
				      size_t count)
{
	struct ct_grid route = ct_grid_route(grid, query->line.route);
	int metric = ct_goal_metric(query->line.goal);
	struct bracket bracket = { 0 };

	for (const struct ct_cell *cell = route.cells; cell < route.cells + route.count; cell++) {
		if (isnan(cell->metrics[metric].median_us))
			continue;
		if (count == 0)
			narrow(&bracket, cell->count, query->line.count);
		else if (cell->count == count)
			narrow(&bracket, cell->bytes, query->bytes);
	}
	if (bracket.above == bracket.below)
		bracket.above = 0;
	return bracket;
}

static void print_times_of_count(const struct ct_query *query, struct ct_grid grid, size_t count)
{
	struct bracket sizes = find_neighbours(query, grid, count);

	if (sizes.below)
		print_times_at(query, grid, count, sizes.below);
	if (sizes.above)
		print_times_at(query, grid, count, sizes.above);
}

/* False when the samples say nothing about this route and goal. */
static bool print_times(const struct ct_query *query, struct evidence *evidence)
{
	struct bracket counts = find_neighbours(query, evidence->grid, 0);

	if (!counts.below && !counts.above)
		return false;
	ct_text_clean(evidence->path.text);
	begin("measured");
	printf("median %s at the nearest shapes in %s\n%31s",
	       ct_metric_name(ct_goal_metric(query->line.goal)), evidence->path.text, "");
	ct_for_each_in(strategy, ct_strategies_on(query->line.route, true))
		printf(" %9s", ct_word_name(&ct_strategies, strategy));
	putchar('\n');
	if (counts.below)
		print_times_of_count(query, evidence->grid, counts.below);
	if (counts.above)
		print_times_of_count(query, evidence->grid, counts.above);
	return true;
}

/* A recording from after `latest_s` is passed over. */
static int read_grid(const struct ct_gpu *gpu, int64_t latest_s, struct evidence *evidence,
		     struct ct_error *error)
{
	const struct ct_recording *found = NULL;
	struct ct_samples samples = { 0 };
	int status = ct_samples_read(evidence->path.text, &samples, error);

	if (status == 0)
		found = *gpu->uuid ? ct_samples_find(&samples, gpu)
				   : &samples.recordings[samples.count - 1];
	if (found && found->origin.time_s <= latest_s)
		status = ct_grid_build(found, &evidence->grid, error);
	else if (!found && status == 0)
		status = ct_fail(error, EX_DATAERR,
				 "%s has no samples of %s under CUDA %s; name the file that the "
				 "entry came from",
				 evidence->path.text, ct_gpu_label(-1, gpu).text,
				 ct_cuda_text(gpu->cuda).text);
	ct_samples_free(&samples);
	return status;
}

static int gather(const struct ct_query *query, const char *named, struct evidence *evidence,
		  struct ct_error *error)
{
	const struct ct_entry *entry = query->view.entry;
	const struct ct_gpu *gpu = entry ? &entry->origin.gpu : &query->gpu;

	if (named) {
		snprintf(evidence->path.text, sizeof(evidence->path.text), "%s", named);
		return read_grid(gpu, INT64_MAX, evidence, error);
	}
	ct_kept_samples_path(query->in_force.path.text, gpu, &evidence->path);
	/*
	 * The answer does not depend on the kept samples, so their loss is no failure.
	 * After a rollback they are the rejected policy's, and later than the entry.
	 */
	if (entry && access(evidence->path.text, F_OK) == 0 &&
	    read_grid(gpu, entry->origin.time_s, evidence, error))
		ct_notice("%s", error->message);
	return 0;
}

static void explain_strided(const struct ct_query *query)
{
	say("rule", "%s", query->answer.reason);
	print_strided_times(query);
	if (query->answer.strategy == COPYTUNE_STRATEGY_LOOP)
		say("note", "here the loop is the driver's 2D call");
	print_staging(query);
	ct_query_print_beside(query);
}

static void explain_batch(const struct ct_query *query, struct evidence *evidence)
{
	const struct ct_entry *entry = query->view.entry;

	say("threshold", "%s, %s", ct_threshold_phrase(query->view.threshold).text,
	    ct_source_phrase(query->view.source));
	say("rule", "%s", query->answer.reason);
	print_range(query);
	print_staging(query);
	ct_query_print_beside(query);
	print_notes(query);
	if (!(evidence->grid.count && print_times(query, evidence)) && entry)
		print_engines(entry);
}

int ct_query_explain(const struct ct_query *query, const char *samples_path, struct ct_error *error)
{
	const struct ct_line *line = &query->line;
	struct evidence evidence = { 0 };
	int status = gather(query, samples_path, &evidence, error);

	if (status)
		return status;
	puts(ct_word_name(&ct_strategies, query->answer.strategy));
	say("question", "%s of %s%s, %s, goal %s", ct_copies_phrase(line->count).text,
	    ct_bytes_phrase(query->bytes).text, query->form ? " as rows" : "",
	    ct_word_name(&ct_routes, line->route), ct_word_name(&ct_goals, line->goal));
	print_entry(query);
	if (query->form)
		explain_strided(query);
	else
		explain_batch(query, &evidence);
	free(evidence.grid.cells);
	return 0;
}
