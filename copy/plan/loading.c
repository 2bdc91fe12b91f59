/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/plan/loading.h"

#include "base/macros.h"
#include "copy/driver/per_context.h"

#define FIRST_BATCHES 8
#define MARGIN 2

/* For a policy with no times: the least that the driver takes for a copy, and a slow load. */
#define ASSUMED_GAIN_US 0.5F
#define ASSUMED_LOAD_US 5000.0F

struct losses {
	struct ct_per_context record;
	atomic_size_t batches, lost_ns;
};

bool ct_loading_is_worthwhile(const struct ct_context *context,
			      const struct copytune_question *question,
			      const struct copytune_answer *wanted,
			      const struct copytune_answer *taken)
{
	static ct_per_context_list list;
	struct losses *losses = ct_per_context(&list, sizeof(*losses), context);
	float gain_us = wanted->time_us > 0 && taken->time_us > 0
				? taken->cost_us - wanted->cost_us
				: ASSUMED_GAIN_US * (float)question->count;
	/* A load waits for every running kernel. */
	float load_us = (wanted->kernel_load_us > 0 ? wanted->kernel_load_us : ASSUMED_LOAD_US) +
			question->wait_us[COPYTUNE_QUEUE_SM];
	size_t lost_ns;

	if (!losses || !(gain_us > 0))
		return false;
	lost_ns = atomic_fetch_add(&losses->lost_ns, (size_t)(1e3F * CT_MIN(gain_us, 1e9F)));
	if (losses->batches++ < FIRST_BATCHES || (float)lost_ns < 1e3F * MARGIN * load_us)
		return false;
	losses->lost_ns = 0;
	return atomic_exchange(&losses->batches, 0) > FIRST_BATCHES;
}
