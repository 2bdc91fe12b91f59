/* SPDX-License-Identifier: Apache-2.0 */
/* When a strategy that must first be loaded has earned that wait. */
#pragma once

#include <stdbool.h>

#include "copy/driver/context.h"
#include "policy/copytune.h"

/*
 * Counts a batch that got the answer `taken` for want of `wanted`. Returns true, and starts again,
 * once the context's batches have forgone clearly more than a load would cost now.
 */
bool ct_loading_is_worthwhile(const struct ct_context *context,
			      const struct copytune_question *question,
			      const struct copytune_answer *wanted,
			      const struct copytune_answer *taken);
