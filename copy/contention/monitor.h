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

struct ct_watch;

/* The watch of the target's stream, after taking in the samples that have ended; or NULL. */
struct ct_watch *ct_watch_find(const struct ct_target *target);

/* Fills in what the GPU is doing, for the question's route. */
void ct_watch_tell(struct ct_watch *watch, struct copytune_question *question);

/* Notes that the stream will use its route for about this long. */
void ct_watch_note_traffic(struct ct_watch *watch, int route, float time_us);

/* Counts a call that takes `strategy`, on any route or on its own. Returns whether to sample it. */
bool ct_watch_is_due(struct ct_watch *watch, int strategy, bool on_any_route);

/* Starts a sample of a copy in `queue`. If that succeeds, ct_watch_end() must follow. */
bool ct_watch_begin(struct ct_watch *watch, const struct ct_target *target,
		    enum copytune_queue queue);

/* Times the copy that was enqueued since. */
void ct_watch_time_copy(struct ct_watch *watch, const struct ct_target *target,
			enum copytune_queue queue, float expected_us);

/* Tries the answer's strategy on copies of `bytes`. Our own may hold it up for `behind_us`. */
void ct_watch_send_scout(struct ct_watch *watch, const struct ct_target *target,
			 const struct copytune_answer *answer, size_t bytes, float behind_us);

/* Whether another process is believed to have its turns on the SMs. */
bool ct_watch_is_time_sliced(const struct ct_watch *watch);

/* Sends a scout to find that out, unless one has gone lately. Returns whether it has. */
bool ct_watch_seek_time_slice(struct ct_watch *watch, const struct ct_target *target);

void ct_watch_end(struct ct_watch *watch);
