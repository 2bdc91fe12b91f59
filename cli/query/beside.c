/* SPDX-License-Identifier: Apache-2.0 */
/* The part of `query --explain` that says how the choice changes beside other work. */
#include <math.h>
#include <stdio.h>

#include "cli/phrase.h"
#include "cli/query/query.h"

/* The waits that are tried, from 1 us to several seconds. */
#define STEPS 800
#define STEP_RATIO 1.02F

static int strategy_after(const struct ct_query *query, bool for_sms, float wait_us)
{
	return ct_line_answer(&query->line, query->form, query->bytes, for_sms ? wait_us : 0,
			      for_sms ? 0 : wait_us)
		.strategy;
}

static void print_turns(const struct ct_query *query, bool for_sms, int idle)
{
	const char *queue = for_sms ? " us for an SM" : " us for the copy engine";
	int last = idle;

	printf("  %-10s %s:", "beside", for_sms ? "compute" : "transfers");
	for (int step = 0; step < STEPS; step++) {
		float wait_us = powf(STEP_RATIO, (float)step);
		int strategy = strategy_after(query, for_sms, wait_us);

		if (strategy == last)
			continue;
		printf("%s %s once copies wait %s%s", last == idle ? "" : ",",
		       ct_word_name(&ct_strategies, strategy), ct_figure_phrase(wait_us).text,
		       queue);
		queue = " us";
		last = strategy;
	}
	if (last == idle)
		printf(" still %s", ct_word_name(&ct_strategies, idle));
	putchar('\n');
}

void ct_query_print_beside(const struct ct_query *query)
{
	struct copytune_answer idle = ct_line_answer(&query->line, query->form, query->bytes, 0, 0);

	if (!idle.weighs_waits || !(idle.time_us > 0))
		return;
	if (!query->follows_waits) {
		printf("  %-10s other work: no change, since the goal is named\n", "beside");
		return;
	}
	if (query->line.goal == COPYTUNE_GOAL_BUSY)
		printf("  %-10s nothing: %s, once copies are seen not to wait\n", "beside",
		       ct_word_name(&ct_strategies, idle.strategy));
	print_turns(query, true, idle.strategy);
	print_turns(query, false, idle.strategy);
}
