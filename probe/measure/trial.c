/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/trial.h"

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

static char *take_turn(struct ct_buffer *buffer, size_t bytes)
{
	size_t start = buffer->cursor + bytes <= buffer->bytes ? buffer->cursor : 0;

	buffer->cursor = start + bytes;
	return buffer->base + start;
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
	const char *src = take_turn(ct_rig_source(rig, trial->route), footprint_bytes);
	char *dst = take_turn(ct_rig_destination(rig, trial->route), footprint_bytes);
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

static CUresult run_for_strategy(struct ct_delegate *delegate, const struct ct_batch *batch,
				 int route, unsigned allowed)
{
	const struct ct_rig *rig = (struct ct_rig *)delegate;
	struct copytune_question question = ct_question_about(batch, route);
	struct ct_target target = rig->target;

	question.goal = COPYTUNE_GOAL_LATENCY;
	question.strategies = allowed;
	question.may_block = true;
	target.route = route;
	return ct_strategy_run(ct_view_answer(&rig->view, &question).strategy, batch, &target);
}

void ct_trial_submit(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
		     struct ct_batch *batch)
{
	struct copytune_question question;
	struct ct_staging_step step;

	ct_batch_scan(batch);
	question = ct_question_about(batch, trial->route);
	step = ct_staging_for(&rig->staging[trial->route], &question);
	rig->delegate.run = run_for_strategy;
	rig->target.delegate = &rig->delegate;
	rig->target.is_measured = true;
	rig->target.stream = rig->stream;
	rig->target.route = trial->route;
	rig->target.threads = (unsigned)step.threads;
	rig->target.chunk_bytes = step.chunk_bytes;
	ct_rig_note(rig, "a copy", ct_strategy_run(strategy, batch, &rig->target));
}
