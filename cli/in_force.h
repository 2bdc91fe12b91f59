/* SPDX-License-Identifier: Apache-2.0 */
/* The policy that a command reads: the named file, or the one that clients would find. */
#pragma once

#include "policy/locate.h"
#include "policy/view.h"

struct ct_in_force {
	struct ct_path path;
	bool exists; /* if not, the policy is empty and the fixed rule holds */
	struct ct_policy policy;
	struct ct_override environment;
};

/*
 * `named` is --policy, or NULL. Unlike the library, this fails on a broken file or environment,
 * and on a named file that is missing. Free `in_force->policy`.
 */
int ct_in_force_load(const char *named, struct ct_in_force *in_force, struct ct_error *error);

/* The path alone, for a command that changes the policy. False if clients would find none. */
bool ct_in_force_path(const char *named, struct ct_path *path);

/* For the commands' option tables. */
#define CT_POLICY_HELP "read this policy, not the one in force"
#define CT_CHANGED_POLICY_HELP "change this policy, not the one in force"
#define CT_RELOAD_ADVICE                                                                           \
	"where the service runs, reload it to bring its status and metrics up to date"
#define CT_CONFIG_HELP "read this configuration, not the installed one"

/* Where a probe keeps the samples behind a GPU's entry in the host's policy. */
void ct_kept_samples_path(const char *policy_path, const struct ct_gpu *gpu, struct ct_path *path);
