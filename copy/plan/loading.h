/* SPDX-License-Identifier: Apache-2.0 */
/* When it is worth loading a strategy, given that a load waits for every running kernel. */
#pragma once

#include <stdbool.h>

#include "copy/driver/context.h"
#include "policy/copytune.h"

/*
 * Counts a batch that got `taken` because `wanted` is not loaded. Once the context's batches have
 * lost clearly more time than a load would cost now, it returns true and starts counting again.
 */
bool ct_loading_is_worthwhile(const struct ct_context *context,
			      const struct copytune_question *question,
			      const struct copytune_answer *wanted,
			      const struct copytune_answer *taken);
