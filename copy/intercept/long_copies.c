/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/intercept/long_copies.h"

#include "copy/driver/stream.h"
#include "copy/host/pool.h"
#include "copy/plan/parts.h"
#include "copy/plan/staging.h"

/*
 * If another long call is running, any work on the stream is probably that call's copies, so the
 * stream counts as idle.
 */
void ct_long_copy_begin(struct ct_long_call *call, struct ct_seen_call seen,
			const struct ct_context *context, CUstream stream)
{
	ct_long_call_begin(call, seen);
	call->seen.has_idle_stream = !call->is_alone || ct_stream_is_idle(context, stream);
}

/* By the first entry, or the first row. */
static enum ct_page_state page_state(const struct ct_batch *batch, int route)
{
	size_t bytes = batch->rows ? batch->rows->bytes : batch->sizes[0];

	if (!bytes)
		return CT_NO_FAULTS;
	return route == COPYTUNE_ROUTE_PAGEABLE_H2D ? ct_source_state(*batch->srcs, bytes)
						    : ct_destination_state(*batch->dsts, bytes);
}

bool ct_long_copy_foresee(struct ct_long_call *call, const struct ct_call *planned,
			  const struct ct_batch *batch)
{
	const struct ct_constraints *constraints = &planned->target.constraints;
	struct ct_seen_call *seen = &call->seen;
	struct ct_staging_plan staging;
	struct ct_decision decision;

	ct_decision_init(&decision, planned, ct_question_about(batch, seen->route));
	decision.answer = ct_ask(constraints->view, &decision.question);
	/* Looking at a page maps it. If the copy is to be staged, that must be left to staging. */
	if (seen->is_observed) {
		ct_choose_for_source(&decision, planned, batch);
		seen->pages = page_state(batch, seen->route);
	}
	if (decision.answer.strategy != COPYTUNE_STRATEGY_STAGED ||
	    (constraints->needs_idle_stream && !seen->has_idle_stream))
		return false;
	ct_staging_plan_init(&staging, batch, decision.answer.threads, decision.answer.chunk_bytes);
	staging.budget = ct_pool_budget();
	seen->wanted_threads = staging.threads;
	seen->threads = CT_MIN(staging.threads, staging.budget.threads);
	call->may_go_in_parts = ct_may_go_in_parts(batch, constraints);
	return ct_staging_has_cpus(&staging, batch, seen->route);
}

void ct_long_copy_end(struct ct_long_call *call, bool has_succeeded)
{
	if (call->may_go_in_parts)
		ct_long_call_recount_cpus(call);
	if (call->seen.later_threads > 1)
		call->seen.strategy = COPYTUNE_STRATEGY_STAGED;
	if (call->seen.strategy == COPYTUNE_STRATEGY_STAGED && !call->seen.is_observed)
		call->seen.pages = ct_staged_page_state;
	ct_long_call_end(call, has_succeeded);
}
