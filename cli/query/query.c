/* SPDX-License-Identifier: Apache-2.0 */
/* copytune query */
#include "cli/query/query.h"

#include <stdio.h>

#include "base/quantity.h"
#include "cli/command.h"

static struct {
	const char *policy, *config, *gpu, *cuda, *route, *count, *bytes, *goal, *form, *flags_only,
		*explain, *samples;
} options;

static int parse_form(struct ct_query *query, struct ct_error *error)
{
	static const char *const names[CT_TIMED_FORM_END] = { NULL, "strided", "host-strided" };
	static const struct ct_words forms = CT_WORDS("form", names);

	if (ct_word_parse(&forms, options.form, &query->form, error))
		return ct_blame_option("form", EX_USAGE, error);
	if (query->form == COPYTUNE_FORM_HOST_STRIDED && query->line.route == COPYTUNE_ROUTE_D2D)
		return ct_fail(error, EX_USAGE, "--form: d2d has no host memory; write strided");
	if (options.flags_only)
		return ct_fail(error, EX_USAGE,
			       "a strided copy has no flag; leave out --flags-only");
	return 0;
}

static int parse_shape(struct ct_query *query, struct ct_error *error)
{
	struct ct_line *line = &query->line;
	const char *missing = !options.route   ? "route"
			      : !options.count ? "count"
			      : !options.bytes ? "bytes"
					       : NULL;

	if (missing)
		return ct_fail(error, EX_USAGE, "--%s is missing; see 'copytune query --help'",
			       missing);
	if (ct_word_parse(&ct_routes, options.route, &line->route, error))
		return ct_blame_option("route", EX_USAGE, error);
	if (ct_parse_count(options.count, &line->count, error))
		return ct_blame_option("count", EX_USAGE, error);
	if (ct_parse_size(options.bytes, &query->bytes, error))
		return ct_blame_option("bytes", EX_USAGE, error);
	if (options.goal && ct_word_parse(&ct_goals, options.goal, &line->goal, error))
		return ct_blame_option("goal", EX_USAGE, error);
	if (line->count == 0 || query->bytes == 0)
		return ct_fail(error, EX_USAGE, "--%s: 0 leaves nothing to copy; give at least 1",
			       line->count ? "bytes" : "count");
	line->usable = options.flags_only ? CT_BATCH_CALLS : ct_strategies_switched_on();
	return options.form ? parse_form(query, error) : 0;
}

static int answer(struct ct_query *query, int cuda, struct ct_error *error)
{
	const struct ct_policy *policy = &query->in_force.policy;
	struct ct_line *line = &query->line;
	struct copytune_question question;
	struct ct_config config;
	int status = ct_config_read(options.config, &config, error);

	/* Only the driver's time limit comes from it, so a fault in the installed one can pass. */
	if (status == 0 || !options.config)
		status = ct_query_find_gpu(policy, &config, options.gpu, cuda, &query->gpu, error);
	ct_config_free(&config);
	if (status)
		return status;
	query->view = ct_policy_view(policy, &query->gpu, query->in_force.environment);
	line->view = &query->view;
	query->follows_waits =
		line->goal ? line->goal == COPYTUNE_GOAL_BUSY
			   : !query->view.set_goal || query->view.set_goal == COPYTUNE_GOAL_BUSY;
	if (!line->goal)
		line->goal = query->view.goal;
	question = ct_line_question(line, query->form, query->bytes);
	query->answer = ct_view_answer(&query->view, &question);
	if (options.explain)
		return ct_query_explain(query, options.samples, error);
	puts(ct_word_name(&ct_strategies, query->answer.strategy));
	return 0;
}

static int run(struct ct_error *error)
{
	struct ct_query query = { 0 };
	int cuda = 0, status = parse_shape(&query, error);

	if (status == 0 && options.cuda)
		status = ct_blame_option("cuda", ct_parse_cuda(options.cuda, &cuda, error), error);
	if (status == 0 && options.samples && !options.explain)
		status = ct_fail(error, EX_USAGE,
				 "--samples is for --explain; give both or neither");
	if (status == 0)
		status = ct_in_force_load(options.policy, &query.in_force, error);
	if (status == 0)
		status = answer(&query, cuda, error);
	ct_policy_free(&query.in_force.policy);
	return status;
}

static const struct ct_option option_table[] = {
	{ "route", "ROUTE", "d2d, h2d, d2h, pageable-h2d or pageable-d2h", &options.route, false },
	{ "count", "N", "how many copies the batch has", &options.count, false },
	{ "bytes", "SIZE", "the size of each copy", &options.bytes, false },
	{ "goal", "GOAL", "latency, throughput or busy; the policy's by default", &options.goal,
	  false },
	{ "form", "FORM", "strided or host-strided: the copies are the rows of a 2D copy",
	  &options.form, false },
	{ "flags-only", NULL, "choose between batch and overlap", &options.flags_only, false },
	{ "gpu", "GPU", "a UUID or an ordinal; device 0 by default", &options.gpu, false },
	{ "cuda", "VERSION", "answer for this CUDA version, not the driver's", &options.cuda,
	  false },
	{ "policy", "FILE", CT_POLICY_HELP, &options.policy, false },
	{ "config", "FILE", CT_CONFIG_HELP, &options.config, false },
	{ "explain", NULL, "say why: the entry, the rule and the measured times", &options.explain,
	  false },
	{ "samples", "FILE", "take the measured times from this file", &options.samples, false },
	{ 0 },
};

const struct ct_command ct_query_command = {
	.name = "query",
	.summary = "Print the strategy for a batch",
	.options = option_table,
	.run = run,
};
