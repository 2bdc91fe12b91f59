/* SPDX-License-Identifier: Apache-2.0 */
/* The number of threads and the chunk size that the staged strategy uses on a route. */
#pragma once

#include "policy/forms.h"
#include "policy/steps.h"

/* The chunk size in use is a power of two between these limits. */
#define CT_LEAST_CHUNK_BYTES (128 * CT_KIB)
#define CT_MOST_CHUNK_BYTES (2 * CT_MIB)

/*
 * Copies of this size and more are a model's tensors. They mostly come in runs, one straight after
 * another, and then find the helper threads awake.
 */
#define CT_LEAST_RUN_BYTES (512 * CT_KIB)

/*
 * The step for the question's total size, or all zeros if there are no steps. Smaller batches take
 * the first step too.
 */
static inline struct ct_step ct_staging_for(const struct ct_steps *staging,
					    const struct copytune_question *question)
{
	size_t total_bytes = CT_MAX(question->total_bytes, staging->steps[0].from_bytes);

	/* The CPU moves a whole cache line even for a narrower row, so count that much. */
	if (ct_form_is_strided(question->form))
		total_bytes = CT_MAX(total_bytes, question->count * CT_CACHE_LINE_BYTES);
	return ct_step_for(staging, total_bytes);
}
