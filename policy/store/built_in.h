/* SPDX-License-Identifier: Apache-2.0 */
/* The built-in policy, which intercepted calls follow where nothing was measured. */
#pragma once

#include "policy/policy.h"

/*
 * Adds to `entry` the built-in staging for each route, and the built-in threads for each task, that
 * the entry says nothing about. Returns whether it added anything.
 */
bool ct_built_in_fill(struct ct_entry *entry);
