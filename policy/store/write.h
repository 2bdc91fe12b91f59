/* From a policy to its YAML. Not part of the shared library. */
#pragma once

#include <stdio.h>

#include "policy/policy.h"

/* Returns the file's text, to be freed, or NULL when out of memory. */
char *ct_policy_text(const struct ct_policy *policy);

/* Prints a row as the file spells it: "overlap <= 184KiB < batch". */
void ct_row_print(FILE *stream, const struct ct_range *row);
