/* SPDX-License-Identifier: Apache-2.0 */
/* Counts of what was copied and how, in a struct of fixed size that processes can share. */
#pragma once

#include <stdatomic.h>

#include "copy/batch/batch.h"
#include "policy/policy.h"

/* A class holds the mean sizes up to a power of two. The last is open. */
#define CT_SIZE_CLASSES 40

/* What a program can ask the driver for: a single copy, or the batch call with either flag. */
#define CT_ASKED_END (COPYTUNE_STRATEGY_OVERLAP + 1)

/* Threads that share a shard share its cache lines. */
#define CT_COUNTER_SHARDS 8

/* The calls that pin host memory, or copy within it. CT_HOST_MEMCPY includes memmove(). */
enum ct_host_call {
	CT_HOST_ALLOC,
	CT_HOST_REGISTER,
	CT_HOST_MEMCPY,
	CT_HOST_PREAD,
	CT_HOST_CALL_END,
};

struct ct_counts {
	atomic_ullong calls, copies, bytes, host_ns;
};

struct ct_counters {
	atomic_uint contexts; /* that were seen to be made */
	atomic_uint next_shard;
	atomic_bool is_observed;

	/* Each text is written once, by whoever sets its flag. */
	atomic_bool has_gpu, has_reason;
	struct ct_gpu gpu;      /* the name and CUDA version of the first that was used */
	struct ct_error reason; /* why the policy did not apply */

	struct ct_counts cells[CT_COUNTER_SHARDS][CT_ROUTE_END][CT_ASKED_END - 1]
			      [CT_STRATEGY_END - 1][CT_SIZE_CLASSES];

	/* By whether the call was tuned. These calls take too long to need shards. */
	struct ct_counts host_cells[CT_HOST_CALL_END][2][CT_SIZE_CLASSES];
};

/* Whether this process counts. Valid after ct_counters_start(), which is called once. */
extern bool ct_is_counting __attribute__((visibility("hidden")));
void ct_counters_start(void);

/* Counts one call, which began at `start_us` and has just returned. */
void ct_count_call(const struct ct_batch *batch, int route, int asked, int strategy,
		   double start_us);

/*
 * The same for a host call. `is_tuned` says that copytune did the work, or would have if it were
 * not only observing. Async-signal-safe.
 */
void ct_count_host_call(enum ct_host_call call, size_t bytes, bool is_tuned, double start_us);

/* Counts a new context, and notes its GPU if it is the first. */
void ct_count_context(CUdevice device);

/* Notes why no policy applies, unless a reason has been noted before. */
void ct_counters_set_reason(const char *reason);
