/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/observe.h"

#include "probe/measure/load.h"

/* The SMs are held for the first time; a copy that needs none is done well within the second. */
#define HOLD_US 700
#define PATIENCE_US 450
#define ENGINE_TRIES 3

/* Contexts take turns in slices of a millisecond or two. */
#define WATCH_US 3000
#define TELLING_GAP_NS 300000
#define COMPANY_TRIES 3

static bool is_done(struct ct_rig *rig, CUstream stream)
{
	CUresult result = ct_cuda.cuStreamQuery(stream);

	return result != CUDA_ERROR_NOT_READY && ct_rig_note(rig, "cuStreamQuery", result);
}

static int try_beside_full_sms(struct ct_rig *rig, const struct ct_trial *trial, int strategy)
{
	struct ct_batch batch = ct_trial_place(rig, trial, 0);
	int engine = CT_ENGINE_UNKNOWN;
	bool done = false, late = false;
	double limit_us;

	ct_load_start(rig, HOLD_US, 1, 1);
	ct_trial_submit(rig, trial, strategy, &batch);
	for (limit_us = ct_now_us() + PATIENCE_US; !done && !late;) {
		late = ct_now_us() > limit_us;
		done = is_done(rig, rig->stream);
	}
	/* Once the load has ended, neither outcome says anything. */
	if (!is_done(rig, rig->load_stream))
		engine = done ? CT_ENGINE_CE : CT_ENGINE_SM;
	ct_load_stop(rig);
	return engine;
}

int ct_observe_engine(struct ct_rig *rig, const struct ct_trial *trial, int strategy)
{
	int engine = CT_ENGINE_UNKNOWN;

	for (int try = 0; try < ENGINE_TRIES && !engine; try++)
		engine = try_beside_full_sms(rig, trial, strategy);
	return engine;
}

static struct ct_tally tally(struct ct_rig *rig, enum ct_memory memory,
			     struct ct_check_arguments *check)
{
	struct ct_tally found = { 0 };

	if (memory == CT_PAGEABLE_MEMORY) {
		for (uint64_t i = 0; i < check->count; i++)
			ct_tally_word(&found, check->words[i], check->first + i);
	} else if (ct_rig_launch(rig, CT_CHECK, rig->resident_blocks, rig->stream, check) &&
		   ct_rig_call(rig, cuStreamSynchronize, rig->stream)) {
		found = rig->mailbox->tally;
	}
	return found;
}

bool ct_observe_right_bytes(struct ct_rig *rig, const struct ct_trial *trial, int strategy)
{
	struct ct_batch batch = ct_trial_place(rig, trial, 0);
	enum ct_memory memory = ct_rig_destination(rig, trial->route)->memory;
	size_t footprint_bytes = ct_trial_footprint_bytes(trial);
	size_t source_offset =
		(size_t)((const char *)batch.srcs[0] - ct_rig_source(rig, trial->route)->base);
	struct ct_check_arguments check = {
		.words = batch.dsts[0],
		.count = footprint_bytes / sizeof(uint64_t),
		.first = source_offset / sizeof(uint64_t),
		.scratch = rig->scratch,
		.mailbox = rig->mailbox,
	};
	struct ct_tally found;

	ct_rig_fill(rig, memory, batch.dsts[0], footprint_bytes, false);
	ct_trial_submit(rig, trial, strategy, &batch);
	ct_rig_call(rig, cuStreamSynchronize, rig->stream);
	found = tally(rig, memory, &check);
	return found.right == batch.total_bytes && found.wrong == 0;
}

bool ct_observe_company(struct ct_rig *rig)
{
	/* One gap can be the driver's own housekeeping. */
	for (int try = 0; try < COMPANY_TRIES; try++) {
		ct_gate_close(rig, WATCH_US);
		if (!ct_rig_call(rig, cuStreamSynchronize, rig->stream) ||
		    rig->mailbox->longest_gap_ns < TELLING_GAP_NS)
			return false;
	}
	return true;
}
