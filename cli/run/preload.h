/* SPDX-License-Identifier: Apache-2.0 */
/* The environment that makes the loader preload libcopytune-preload. */
#pragma once

#include "base/error.h"

typedef int ct_variable_setter(const char *name, const char *value, struct ct_error *error);

/*
 * Calls `set` with the whole new value of each variable that is needed. What the variables hold
 * now is kept, but this installation's library takes the place of any other copytune's.
 */
int ct_preload_environment(ct_variable_setter *set, struct ct_error *error);
