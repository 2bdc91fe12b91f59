/* SPDX-License-Identifier: Apache-2.0 */
/* Where the policy lives. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

/* Not under --prefix, because a library in a Python environment must find the host's policy. */
#define CT_SYSTEM_FOLDER "/var/lib/copytune"
#define CT_SYSTEM_POLICY CT_SYSTEM_FOLDER "/policy.yaml"

/* $COPYTUNE_POLICY, or NULL when it is unset or empty. */
const char *ct_environment_policy(void);

/* The user's own file, under $XDG_STATE_HOME. False when there is no home to put it in. */
bool ct_user_policy(struct ct_path *path);

/*
 * The file that clients read: $COPYTUNE_POLICY if that is set, else the system's or the user's,
 * whichever exists first. Returns whether it exists; `path` is filled either way.
 */
bool ct_locate_policy(struct ct_path *path);
