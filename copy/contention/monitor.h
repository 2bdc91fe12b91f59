/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Watching how long a stream's copies wait, by timing one in several. Nothing here waits for the
 * GPU or for another thread, and a failure only costs a sample.
 *
 * A timing event goes into the hardware queue that its stream used last, often the compute queue.
 * There it waits for other streams' kernels and for other processes, and holds up the next copy. So
 * an event is put before a copy only if that copy needs the SMs anyway.
 */
#pragma once

#include "copy/strategies/strategy.h"

/* While there is no news, samples are a multiple of this apart. */
#define CT_LEAST_GAP_US 500

struct ct_monitor;

/* The monitor of the target's stream, after taking in the samples that have ended; or NULL. */
struct ct_monitor *ct_monitor_find(const struct ct_target *target);

/* Fills in what the GPU is doing, for the question's route. */
void ct_monitor_tell(struct ct_monitor *monitor, struct copytune_question *question);

/* Notes that the stream will use its route for about this long. */
void ct_monitor_note_traffic(struct ct_monitor *monitor, int route, float time_us);

/* Counts a call that takes `strategy`, on any route or on its own. Returns whether to sample it. */
bool ct_monitor_is_due(struct ct_monitor *monitor, int strategy, bool on_any_route);

/* Starts a sample of a copy in `queue`. If that succeeds, ct_monitor_end() must follow. */
bool ct_monitor_begin(struct ct_monitor *monitor, const struct ct_target *target,
		      enum copytune_queue queue);

/* Times the copy that was enqueued since. */
void ct_monitor_time_copy(struct ct_monitor *monitor, const struct ct_target *target,
			  enum copytune_queue queue, float expected_us);

/* Tries the answer's strategy on copies of `bytes`. Our own may hold it up for `behind_us`. */
void ct_monitor_send_canary(struct ct_monitor *monitor, const struct ct_target *target,
			    const struct copytune_answer *answer, size_t bytes, float behind_us);

/* Whether another process is believed to have its turns on the SMs. */
bool ct_monitor_is_time_sliced(const struct ct_monitor *monitor);

/* Sends a canary to find that out, unless one has gone lately. Returns whether it has. */
bool ct_monitor_seek_time_slice(struct ct_monitor *monitor, const struct ct_target *target);

void ct_monitor_end(struct ct_monitor *monitor);
