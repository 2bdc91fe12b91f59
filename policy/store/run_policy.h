/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The policy that a program's own calls follow on one GPU, under `copytune run` or the preloaded
 * library. It is the policy in force, completed by the built-in policy. The configuration's
 * `enabled` and `strategies` apply to it directly, since there may be no policy file to carry them.
 */
#pragma once

#include "policy/view.h"

#define CT_OLD_DRIVER_FORMAT                                                                       \
	"the driver supports CUDA %s, and copytune needs 12.8; upgrade the driver"

/* `view` points into the struct, so do not copy it. */
struct ct_run_policy {
	struct ct_view view;
	struct ct_entry entry;
	bool has_entry;                   /* the policy file has an entry that applies */
	bool uses_built_in;               /* for everything, or else for what that entry lacks */
	struct ct_error why_not_built_in; /* why the built-in policy is ruled out, or "" */
};

/*
 * `gpu` needs its UUID, name and CUDA version. A policy file that cannot be read counts as absent,
 * as it does for libcopytune. Release the result with ct_entry_free(&run_policy->entry).
 */
void ct_run_policy_load(struct ct_run_policy *run_policy, const struct ct_gpu *gpu,
			bool has_pageable_access);
