/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/verify/verdict.h"

#include <math.h>
#include <stdlib.h>

/* Each limit lies well beyond what a fresh policy shows, so that noise does not fail it. */
#define MOST_MEAN_LOSS 0.10
#define LEAST_GAIN 0.97
#define HARM_RATIO 1.5
#define HARM_US 3.0

int ct_case_best(const struct ct_case *tried)
{
	int best = tried->library_pick;

	ct_for_each_strategy(strategy)
		if (tried->time_us[strategy] < tried->time_us[best])
			best = strategy;
	return best;
}

double ct_case_loss(const struct ct_case *tried)
{
	return tried->time_us[tried->library_pick] / tried->time_us[ct_case_best(tried)] - 1;
}

static double rule_us(const struct ct_case *tried)
{
	return tried->time_us[ct_fixed_rule(tried->shape.largest_bytes)];
}

bool ct_case_is_harmed(const struct ct_case *tried)
{
	return fmax(tried->time_us[tried->flag_pick], tried->time_us[tried->library_pick]) >
	       HARM_RATIO * rule_us(tried) + HARM_US;
}

static int by_falling_loss(const void *left, const void *right)
{
	return CT_COMPARE(ct_case_loss(right), ct_case_loss(left));
}

struct ct_verdict ct_verdict_of(struct ct_case *cases, size_t count, unsigned dropped)
{
	double flags = 0, library = 0, loss = 0;
	struct ct_verdict verdict = { 0 };
	unsigned picks = 0;
	size_t harmed = 0;

	qsort(cases, count, sizeof(*cases), by_falling_loss);
	for (const struct ct_case *tried = cases; tried < cases + count; tried++) {
		flags += log(rule_us(tried) / tried->time_us[tried->flag_pick]);
		library += log(rule_us(tried) / tried->time_us[tried->library_pick]);
		loss += log1p(ct_case_loss(tried));
		picks |= 1U << tried->library_pick;
		harmed += ct_case_is_harmed(tried);
	}
	verdict.flags_gain = exp(flags / (double)count);
	verdict.library_gain = exp(library / (double)count);
	verdict.mean_loss = expm1(loss / (double)count);
	verdict.worst_loss = ct_case_loss(cases);

	if (picks & dropped)
		ct_error_set(&verdict.fault, "it picks '%s', which copies wrongly",
			     ct_word_name(&ct_strategies, __builtin_ctz(picks & dropped)));
	else if (harmed)
		ct_error_set(
			&verdict.fault,
			"on %zu of %zu shapes it takes over %.1f times as long as the fixed rule",
			harmed, count, HARM_RATIO);
	else if (fmin(verdict.flags_gain, verdict.library_gain) < LEAST_GAIN)
		ct_error_set(&verdict.fault, "it is slower than the fixed rule in the mean");
	else if (verdict.mean_loss > MOST_MEAN_LOSS)
		ct_error_set(&verdict.fault,
			     "its picks lose %.0f%% to the best strategy in the mean, and %.0f%% "
			     "is allowed",
			     100 * verdict.mean_loss, 100 * MOST_MEAN_LOSS);
	return verdict;
}

void ct_host_check_add(struct ct_host_check *check, double plain_us, double threads_us)
{
	check->count++;
	check->harmed += threads_us > HARM_RATIO * plain_us + HARM_US;
	check->log_gain += log(plain_us / threads_us);
}

void ct_verdict_add_host(struct ct_verdict *verdict, int task, const struct ct_host_check *check)
{
	const char *name = ct_word_name(&ct_host_tasks, task);

	if (check->is_wrong)
		ct_error_set(&verdict->fault, "'%s' on threads gives wrong bytes", name);
	else if (check->harmed)
		ct_error_set(&verdict->fault,
			     "on %zu of %zu sizes '%s' takes over %.1f times as long with threads "
			     "as without",
			     check->harmed, check->count, name, HARM_RATIO);
}
