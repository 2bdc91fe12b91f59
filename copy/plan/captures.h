/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A graph can be updated only by one with the same nodes. So a batch that is captured takes the
 * strategy of the first with its route and count, whatever its sizes, and whatever was loaded
 * since.
 */
#pragma once

#include "copy/driver/context.h"
#include "policy/copytune.h"

/* The strategy of the first such capture under this policy. If this is the first, the answer's. */
int ct_captures_first_strategy(const struct ct_context *context,
			       const struct copytune_question *question,
			       const struct copytune_answer *answer);

void ct_captures_forget(const struct ct_context *context);
