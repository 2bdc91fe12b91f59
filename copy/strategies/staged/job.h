/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The CPU's work on one staged batch, as a job for the thread pool. The owner assigns chunks of the
 * packed batch to slots, and publishes them in order. Any thread then claims a piece of a chunk and
 * copies it, with no lock and no driver call. A thread that loses its CPU delays only that chunk.
 */
#pragma once

#include "copy/host/pool.h"
#include "copy/strategies/staged/paging.h"
#include "copy/strategies/staged/slots.h"

#define CT_JOB_CHUNKS CT_SLOTS_OF_A_SIZE

struct ct_chunk {
	atomic_size_t start, end; /* offsets in the packed batch */
	atomic_size_t uncopied_bytes;
	struct ct_slot *slot; /* NULL while the chunk is not in use */
};

struct ct_staging_job {
	struct ct_job base; /* first, since ct_job_unref() frees it */
	struct ct_chunk chunks[CT_JOB_CHUNKS];
	struct ct_layout layout;
	struct ct_paging paging;

	bool checks_pages;       /* before each piece; see faults.h */
	atomic_bool would_fault; /* a piece failed that check, and was skipped */
};

/* `threads` includes the caller, and is cut down to the budget. `may_advise` is for
 * ct_paging_begin(). NULL when out of memory. */
struct ct_staging_job *ct_staging_job_new(const struct ct_batch *batch, bool is_upload,
					  unsigned threads, const struct ct_cpu_budget *budget,
					  bool may_advise);

/* Assigns the offsets from `start` to `end` to a slot. At least one chunk must be unused. */
struct ct_chunk *ct_staging_job_add_chunk(struct ct_staging_job *job, size_t start, size_t end,
					  struct ct_slot *slot);

/* Returns the chunk's slot, and marks the chunk unused. */
void ct_chunk_end(struct ct_chunk *chunk, bool is_in_flight);

/* Claims one piece and copies it. False if there is none to claim now. */
bool ct_staging_job_work(struct ct_staging_job *job, bool is_owner);
