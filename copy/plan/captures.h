/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A graph can be updated only by a graph with the same kinds of node. So a captured batch takes the
 * strategy of the first captured batch with its route and count, whatever its sizes are, and even
 * if the kernel has been loaded since.
 */
#pragma once

#include "copy/driver/context.h"
#include "policy/copytune.h"

/* The strategy of the first such batch under this policy. If there was none, it is the answer's. */
int ct_captures_first_strategy(const struct ct_context *context,
			       const struct copytune_question *question,
			       const struct copytune_answer *answer);

/* Lets later captures in the context choose afresh. */
void ct_captures_forget(const struct ct_context *context);
