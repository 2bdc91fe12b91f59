/* SPDX-License-Identifier: Apache-2.0 */
/* Counts of what was copied and how, in a struct of fixed size that processes can share. */
#pragma once

#include <stdatomic.h>

#include "copy/batch/batch.h"
#include "copy/stats/estimate.h"

/* A class holds the mean sizes up to a power of two. The last is open. */
#define CT_SIZE_CLASSES 40

/* What a program can ask the driver for: a single copy, or the batch call with either flag. */
#define CT_ASKED_END (COPYTUNE_STRATEGY_OVERLAP + 1)

/* Threads that share a shard share its cache lines. */
#define CT_COUNTER_SHARDS 8

/* From this size, a copy of pageable memory takes long enough to be looked at more closely. */
#define CT_LONG_COPY_BYTES (512 * CT_KIB)

struct ct_counts {
	atomic_ullong calls, bytes, host_ns;
};

struct ct_estimated_counts {
	struct ct_counts counts;
	atomic_ullong copies, moving_ns;
	atomic_llong saved_ns;
};

struct ct_counters {
	atomic_uint contexts; /* that were seen to be made */
	atomic_uint next_shard;
	atomic_bool is_observed;

	/* Each is written once, by whoever sets its flag. */
	atomic_bool has_rates, has_reason;
	struct ct_host_rates rates; /* of the first GPU that was used */
	struct ct_error reason;     /* why the policy did not apply */

	/* What could be saved besides: with enough idle CPUs, and with `copytune run --kernel`. */
	atomic_ullong cpu_gain_ns, kernel_gain_ns;

	/* These tell how many processes copied side by side. */
	atomic_ullong first_ns, last_ns; /* when any process counted first and last */
	atomic_ullong spans_ns;          /* the sum of that span of each process */
	atomic_ullong busiest_ns;        /* the largest sum of `moving_ns` from one process */

	/* Single copies that were left as they were. They are only estimated at the end. */
	struct ct_counts quick[CT_COUNTER_SHARDS][CT_ROUTE_END][CT_ASKED_END - 1][CT_SIZE_CLASSES];

	/* All other calls. They take too long to need shards. */
	struct ct_estimated_counts estimated[CT_TRACE_ROUTE_END][CT_ASKED_END - 1]
					    [CT_STRATEGY_END - 1][CT_SIZE_CLASSES];
};

/* Whether this process counts. Valid after ct_counters_start(), which is called once. */
extern bool ct_is_counting __attribute__((visibility("hidden")));
void ct_counters_start(void);

/*
 * Takes the policy of the current context's GPU for all estimates, unless one was taken before. A
 * host call must follow this, since it is counted where no file can be read.
 */
void ct_counters_take_policy(void);

/* Counts one copy call, which began at `start_us` and has just returned. */
void ct_count_call(const struct ct_batch *batch, int route, int asked, int strategy,
		   double start_us);

/* For a call of which more is known. The second is async-signal-safe. */
struct ct_seen_call ct_describe_call(const struct ct_batch *batch, int route, int asked);
void ct_count_seen_call(const struct ct_seen_call *call);

/* Notes what the copy kernel would have saved on a batch that was not allowed to use it. */
void ct_count_kernel_gain(const struct ct_batch *batch, int route, int asked);

/* Counts a new context, which is current. */
void ct_count_context(void);

/* Notes why no policy applies, unless a reason has been noted before. */
void ct_counters_set_reason(const char *reason);
