/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A canary is a short copy in copytune's own memory, on a stream of its own. It tries a queue that
 * the program's copies are avoiding, and so shows when that queue's wait has ended. It never
 * depends on other work: streams share hardware queues, so whatever came behind it would wait too.
 */
#pragma once

#include "copy/strategies/strategy.h"

/* The longest that a canary takes on an idle GPU. */
#define CT_CANARY_US 8.0F

/* A batch of one copy, and where it goes. It points into itself, so it must not be moved. */
struct ct_canary {
	struct ct_target target;
	struct ct_batch batch;
	void *dst;
	const void *src;
	size_t bytes;
};

/*
 * Sets up a canary for copies of `bytes` to `target`. The first in a context creates the stream and
 * allocates the memory, which waits for no other stream. False if that fails, or if the last canary
 * is still running.
 */
bool ct_canary_prepare(struct ct_canary *canary, const struct ct_target *target, size_t bytes);

/*
 * Records a timing event on a stream that has no other work. It completes as soon as the GPU's
 * compute queue reaches it, and no copy waits for it.
 */
bool ct_canary_record_now(const struct ct_context *context, CUevent event);
