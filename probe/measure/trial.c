/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/trial.h"

#include "copy/plan/staging.h"
#include "policy/cost.h"

size_t ct_trial_footprint_bytes(const struct ct_trial *trial)
{
	size_t bytes = 0;

	if (trial->form)
		return ct_footprint_bytes(trial->count * ct_pitch_bytes(*trial->sizes));
	for (size_t i = 0; i < trial->count; i++)
		bytes += ct_footprint_bytes(trial->sizes[i]);
	return bytes;
}

size_t ct_route_room_bytes(struct ct_rig *rig, int route)
{
	return CT_MIN(ct_rig_source(rig, route)->bytes, ct_rig_destination(rig, route)->bytes);
}

/* The device always has gaps. */
static struct ct_batch place_rows(struct ct_rig *rig, const struct ct_trial *trial, char *dst,
				  const char *src)
{
	const struct ct_route *route = &ct_route_table[trial->route];
	size_t width = *trial->sizes, pitch = ct_pitch_bytes(width);
	size_t host_pitch = trial->form == COPYTUNE_FORM_HOST_STRIDED ? pitch : width;

	ct_strided_init(
		&rig->strided, dst, route->destination == CT_DEVICE_MEMORY ? pitch : host_pitch,
		src, route->source == CT_DEVICE_MEMORY ? pitch : host_pitch, width, trial->count);
	return rig->strided.batch;
}

struct ct_batch ct_trial_place(struct ct_rig *rig, const struct ct_trial *trial, size_t slot)
{
	size_t footprint_bytes = ct_trial_footprint_bytes(trial), offset = 0;
	const char *src = ct_buffer_next(ct_rig_source(rig, trial->route), footprint_bytes);
	char *dst = ct_buffer_next(ct_rig_destination(rig, trial->route), footprint_bytes);
	const void **srcs = rig->srcs + slot * trial->count;
	void **dsts = rig->dsts + slot * trial->count;

	if (trial->form)
		return place_rows(rig, trial, dst, src);
	for (size_t i = 0; i < trial->count; i++) {
		srcs[i] = src + offset;
		dsts[i] = dst + offset;
		offset += ct_footprint_bytes(trial->sizes[i]);
	}
	return (struct ct_batch){
		.dsts = dsts, .srcs = srcs, .sizes = trial->sizes, .count = trial->count
	};
}

static int choose(const struct ct_rig *rig, struct copytune_question question, unsigned allowed)
{
	question.goal = COPYTUNE_GOAL_LATENCY;
	question.strategies = allowed;
	question.may_block = true;
	return ct_view_answer(&rig->view, &question).strategy;
}

/*
 * Plans as the library would, but with every CPU, whatever else the host is doing. Returns the
 * strategy that is then to run.
 */
static int plan_staging(const struct ct_rig *rig, const struct ct_batch *batch,
			struct ct_staging_plan *plan)
{
	int route = rig->target.route;
	struct copytune_question question = ct_question_about(batch, route);
	struct ct_step step = ct_staging_for(&rig->staging[route], &question);

	ct_staging_plan_init(plan, batch, (unsigned)step.threads, step.chunk_bytes);
	plan->budget.threads = plan->budget.most_threads = ct_cpus_allowed(&plan->budget.cpus);
	plan->adds_threads = !rig->compares_threads;
	plan->adds_spare_slots = false; /* pinning one would be timed as part of the copy */
	plan->rest_strategy = choose(rig, question, ~(1U << COPYTUNE_STRATEGY_STAGED));
	if (!ct_staging_fit_stream(plan, batch, &rig->target))
		return plan->rest_strategy;
	for (int chunk_class = 0; chunk_class < plan->chunk_classes; chunk_class++)
		plan->chunk_strategies[chunk_class] = (unsigned char)choose(
			rig, ct_staging_chunk_shape(plan, batch, route, chunk_class),
			CT_ALL_STRATEGIES);
	return COPYTUNE_STRATEGY_STAGED;
}

void ct_trial_submit(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
		     struct ct_batch *batch)
{
	ct_batch_scan(batch);
	rig->target.stream = rig->stream;
	rig->target.route = trial->route;
	rig->target.staging = &rig->staging_plan;
	if (strategy == COPYTUNE_STRATEGY_STAGED)
		strategy = plan_staging(rig, batch, &rig->staging_plan);
	ct_rig_note(rig, "a copy", ct_strategy_run(strategy, batch, &rig->target));
}
