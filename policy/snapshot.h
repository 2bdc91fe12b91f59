/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The policy that this process has in force. A snapshot is never changed or freed once published,
 * which lets lookups do without a lock; the library is linked so that dlclose leaves it loaded.
 */
#pragma once

#include <stdatomic.h>

#include "policy/view.h"

#define CT_CACHED_ORDINALS 64

struct ct_resolution {
	struct ct_view view;
	const char *reason; /* for copytune_reason() */
};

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
	struct ct_error problem; /* what was ignored, or "" */
	bool has_policy;

	struct ct_input input; /* kept so that a reload can tell that nothing changed */
	struct ct_snapshot *older;
	unsigned generation; /* how many are older */
};

extern _Atomic(struct ct_snapshot *) ct_current_snapshot __attribute__((visibility("hidden")));

/* Reads the policy, and publishes it unless (without `replace`) another thread was first. */
struct ct_snapshot *ct_snapshot_load(bool replace);

/* Works out the resolution for an ordinal, and keeps it if CUDA was ready. */
struct ct_resolution ct_snapshot_resolve(struct ct_snapshot *snapshot, int ordinal);
