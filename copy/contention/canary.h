/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Canaries: a way that a wait has ruled out is tried on a little memory of our own, on a stream of
 * our own. They show when the wait has gone. None depends on other work, since streams share the
 * GPU's queues, and whatever is queued behind it would then wait too.
 */
#pragma once

#include "copy/strategies/strategy.h"

/* What one takes on an idle GPU, at most. */
#define CT_CANARY_US 8.0F

/* A batch of one copy, and where it goes. */
struct ct_canary {
	struct ct_target target;
	struct ct_batch batch;
	void *dst;
	const void *src;
	size_t bytes;
};

/*
 * Sets up a canary for copies of `bytes` to `target`. The first in a context makes its stream and
 * takes memory, which waits for no other stream. False if that fails, or if the last is under way.
 */
bool ct_canary_prepare(struct ct_canary *canary, const struct ct_target *target, size_t bytes);

/*
 * Records a timing event on a stream that has nothing else. It happens as soon as the GPU's compute
 * queue gets to it, and no copy waits for it.
 */
bool ct_canary_record_now(const struct ct_context *context, CUevent event);
