#include "probe/measure/trial.h"

size_t ct_trial_footprint_bytes(const struct ct_trial *trial)
{
	size_t bytes = 0;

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

struct ct_batch ct_trial_place(struct ct_rig *rig, const struct ct_trial *trial, size_t slot)
{
	size_t footprint_bytes = ct_trial_footprint_bytes(trial), offset = 0;
	const char *src = take_turn(ct_rig_source(rig, trial->route), footprint_bytes);
	char *dst = take_turn(ct_rig_destination(rig, trial->route), footprint_bytes);
	const void **srcs = rig->srcs + slot * trial->count;
	void **dsts = rig->dsts + slot * trial->count;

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
	struct ct_shape shape =
		ct_shape_uneven(batch->count, batch->total_bytes, batch->largest_bytes);
	struct ct_target target = rig->target;

	target.route = route;
	return ct_strategy_run(
		ct_view_choose(&rig->view, route, COPYTUNE_GOAL_LATENCY, shape, allowed).strategy,
		batch, &target);
}

void ct_trial_submit(struct ct_rig *rig, const struct ct_trial *trial, int strategy,
		     struct ct_batch *batch)
{
	struct ct_staging_step step;

	ct_batch_scan(batch);
	step = ct_staging_find(&rig->staging[trial->route], batch->total_bytes);
	rig->delegate.run = run_for_strategy;
	rig->target.delegate = &rig->delegate;
	rig->target.stream = rig->stream;
	rig->target.route = trial->route;
	rig->target.threads = (unsigned)step.threads;
	rig->target.chunk_bytes = step.chunk_bytes;
	ct_rig_note(rig, "a copy", ct_strategy_run(strategy, batch, &rig->target));
}
