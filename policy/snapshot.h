/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A snapshot is the policy and the environment as this process read them at one moment. Lookups
 * take no lock, so a published snapshot is never freed, and only its empty ordinal slots change.
 * For the same reason the library is linked so that dlclose() leaves it loaded.
 */
#pragma once

#include <stdatomic.h>

#include "policy/view.h"

#define CT_CACHED_ORDINALS 64

/* What a `device` argument stands for. */
struct ct_resolution {
	struct ct_view view;
	const char *reason; /* for copytune_reason() */
};

/* A slot only moves down this list. The thread that makes it FILLING is its only writer. */
enum ct_slot_state {
	CT_SLOT_EMPTY,
	CT_SLOT_FILLING,
	CT_SLOT_READY,
};

struct ct_snapshot {
	struct ct_resolution host;
	struct {
		atomic_int state;
		struct ct_resolution resolution;
	} ordinals[CT_CACHED_ORDINALS];

	struct ct_policy policy;
	struct ct_override environment;
	struct ct_error problem; /* why the file or the environment was ignored, or "" */
	bool has_policy;

	struct ct_input input; /* kept so that a reload can tell that nothing changed */
	struct ct_snapshot *older;
	unsigned generation; /* the number of older snapshots */
};

extern _Atomic(struct ct_snapshot *) ct_current_snapshot __attribute__((visibility("hidden")));

/*
 * Reads the policy, makes it the current snapshot and returns that. Without `replace`, a snapshot
 * that another thread published first is returned instead.
 */
struct ct_snapshot *ct_snapshot_load(bool replace);

/* Finds the view of a CUDA ordinal, and caches it if the driver could identify the GPU. */
struct ct_resolution ct_snapshot_resolve(struct ct_snapshot *snapshot, int ordinal);
