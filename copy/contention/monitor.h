/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A monitor estimates how long one stream's copies wait for other work, by timing one copy in
 * several. Nothing here waits for the GPU or for another thread, and a failure only loses a sample.
 *
 * A timing event goes into the hardware queue that its stream used last, often the compute queue.
 * There it waits for other streams' kernels and for other processes, and delays the next copy. So
 * an event is put before a copy only if that copy needs the SMs anyway.
 */
#pragma once

#include "copy/strategies/strategy.h"

/* While the estimate does not change, the time between samples is a multiple of this. */
#define CT_LEAST_GAP_US 500

struct ct_monitor;

/* The monitor of the target's stream, updated with the samples that have ended; or NULL. */
struct ct_monitor *ct_monitor_find(const struct ct_target *target);

/* Fills in the estimated waits for the question's route, and whether the link is shared. */
void ct_monitor_fill_question(struct ct_monitor *monitor, struct copytune_question *question);

/* Notes that the stream will use this route for about this long. */
void ct_monitor_note_transfer(struct ct_monitor *monitor, int route, float time_us);

/*
 * Counts a copy by `strategy`, and returns whether it is time to sample one. Copies whose route was
 * not looked up (`on_any_route`) are counted apart from the others.
 */
bool ct_monitor_is_due(struct ct_monitor *monitor, int strategy, bool on_any_route);

/* Whether another process seems to share the SMs in time slices. */
bool ct_monitor_is_time_sliced(const struct ct_monitor *monitor);

/*
 * Locks the monitor for a sample, and with `records_start` puts the start event on the stream. If
 * it succeeds, ct_monitor_end() must follow. The functions below need that lock.
 */
bool ct_monitor_begin(struct ct_monitor *monitor, const struct ct_target *target,
		      bool records_start);

/* Times the copy that has been enqueued since ct_monitor_begin(). */
void ct_monitor_time_copy(struct ct_monitor *monitor, const struct ct_target *target,
			  enum copytune_queue queue, float expected_us);

/*
 * Sends a canary by the answer's strategy, for copies of `bytes`. The stream's own copy may delay
 * the canary by `behind_us`, which does not count as a wait.
 */
void ct_monitor_send_canary(struct ct_monitor *monitor, const struct ct_target *target,
			    const struct copytune_answer *answer, size_t bytes, float behind_us);

/*
 * Sends a canary that detects time slicing, unless one was sent recently. Returns whether it did.
 */
bool ct_monitor_test_time_slicing(struct ct_monitor *monitor, const struct ct_target *target);

void ct_monitor_end(struct ct_monitor *monitor);
