/* SPDX-License-Identifier: Apache-2.0 */
/* From a policy to its YAML. Not part of the shared library. */
#pragma once

#include "policy/policy.h"

/* Returns the file's text, to be freed, or NULL when out of memory. */
char *ct_policy_text(const struct ct_policy *policy);
