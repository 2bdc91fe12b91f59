/* SPDX-License-Identifier: Apache-2.0 */
/* What the policy needs to know about a batch. */
#pragma once

#include "copy/batch/rows.h"
#include "policy/forms.h"

/* The batch must be scanned. The caller adds the device, the goal, the strategies and the waits. */
static inline struct copytune_question ct_question_about(const struct ct_batch *batch, int route)
{
	return (struct copytune_question){
		.size = sizeof(struct copytune_question),
		.route = route,
		.count = batch->count,
		.total_bytes = batch->total_bytes,
		.largest_bytes = batch->largest_bytes,
		.form = batch->rows ? ct_batch_form(batch, route) : COPYTUNE_FORM_BATCH,
		.is_unaligned = (batch->dst_span.low | batch->src_span.low | batch->total_bytes) %
					CT_ALIGNED_BYTES !=
				0,
	};
}
