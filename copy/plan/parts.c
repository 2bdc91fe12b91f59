/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/plan/parts.h"

#include "copy/driver/stream.h"
#include "copy/host/pool.h"
#include "copy/plan/staging.h"

/* Parts double in size between these. The rest goes as one part once it is less than a few. */
#define LEAST_PART_BYTES (16 * CT_MIB)
#define MOST_PART_BYTES (128 * CT_MIB)
#define LEAST_PARTS 4

static bool is_short_of_cpus(const struct ct_batch *batch, const struct copytune_answer *answer)
{
	struct ct_staging_plan staging;

	ct_staging_plan_init(&staging, batch, answer->threads, answer->chunk_bytes);
	staging.budget = ct_pool_budget();
	return ct_staging_wants_more_cpus(&staging);
}

bool ct_may_go_in_parts(const struct ct_batch *batch, const struct ct_constraints *constraints)
{
	return batch->count <= 1 && !batch->rows &&
	       batch->total_bytes >= LEAST_PARTS * LEAST_PART_BYTES && !constraints->must_return;
}

bool ct_parts_begin(struct ct_parts *parts, const struct ct_call *call,
		    const struct ct_batch *batch, const struct ct_decision *decision)
{
	const struct ct_target *target = &call->target;

	if (decision->answer.strategy != COPYTUNE_STRATEGY_STAGED ||
	    !ct_may_go_in_parts(batch, &target->constraints) ||
	    !is_short_of_cpus(batch, &decision->answer))
		return false;
	if (target->constraints.needs_idle_stream &&
	    !ct_stream_is_idle(target->context, target->stream))
		return false;
	*parts = (struct ct_parts){
		.whole = batch, .call = *call, .decision = *decision, .part_bytes = LEAST_PART_BYTES
	};
	parts->call.target.constraints.may_block = true;
	parts->call.target.constraints.needs_idle_stream = false;
	return true;
}

void ct_parts_plan_next(struct ct_parts *parts, struct ct_plan *plan)
{
	const struct ct_batch *whole = parts->whole;
	size_t start = parts->planned_bytes, bytes = whole->total_bytes - start;
	const char *obstacle;

	if (bytes >= LEAST_PARTS * parts->part_bytes &&
	    is_short_of_cpus(whole, &parts->decision.answer))
		bytes = parts->part_bytes;
	ct_strided_init(&parts->part, (char *)*whole->dsts + start, bytes,
			(const char *)*whole->srcs + start, bytes, bytes, 1);
	ct_batch_scan(&parts->part.batch);
	plan->decision = parts->decision;
	ct_plan_init(plan, &parts->call, &parts->part.batch);
	obstacle = ct_plan_staging(plan, &parts->call);
	/* The loop returns when the part is done, by when other CPUs may be idle. */
	if (obstacle)
		ct_plan_use_loop(plan, obstacle);

	parts->was_staged |= !obstacle;
	parts->planned_bytes += bytes;
	parts->part_bytes = CT_MIN(2 * parts->part_bytes, MOST_PART_BYTES);
	if (parts->planned_bytes == whole->total_bytes)
		parts->whole = NULL;
	plan->counted_batch = parts->whole ? NULL : whole;
	plan->counted_strategy =
		parts->was_staged ? COPYTUNE_STRATEGY_STAGED : COPYTUNE_STRATEGY_LOOP;
}
