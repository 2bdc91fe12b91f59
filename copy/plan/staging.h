/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Whether staging gains now, and with which parameters. The policy knows only an idle host and an
 * idle stream. The probe shares these rules, so that it times what the library runs.
 */
#pragma once

#include "copy/strategies/staged/staged.h"

/* Starts a plan from the policy's threads and chunk size. Each is 0 if the policy does not say. */
void ct_staging_plan_init(struct ct_staging_plan *plan, const struct ct_batch *batch,
			  unsigned threads, size_t chunk_bytes);

/* Whether the plan's budget has enough idle CPUs for staging to beat the driver. */
bool ct_staging_has_cpus(const struct ct_staging_plan *plan, const struct ct_batch *batch,
			 int route);

/* Whether the budget has fewer CPUs than the plan would use on an idle host. */
static inline bool ct_staging_wants_more_cpus(const struct ct_staging_plan *plan)
{
	return plan->budget.threads < CT_MIN(plan->threads, plan->budget.most_threads);
}

/*
 * Fits the plan to the work that is on the stream now, and sets `chunk_classes`. False if the
 * driver would be as fast behind that work.
 */
bool ct_staging_fit_stream(struct ct_staging_plan *plan, const struct ct_batch *batch,
			   const struct ct_target *target);

/* The shape of a typical chunk of a class, as ct_question_about() would give it. */
struct copytune_question ct_staging_chunk_shape(const struct ct_staging_plan *plan,
						const struct ct_batch *batch, int route,
						int chunk_class);
