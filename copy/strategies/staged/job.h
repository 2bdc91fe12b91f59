/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The CPU's work on one staged batch. Its owner puts chunks of the line into slots and opens them
 * in the line's order. Any thread then claims a piece of what is open and moves it, with no lock
 * and no driver call. A thread that loses its CPU holds up only that piece's chunk.
 */
#pragma once

#include "copy/host/cpus.h"
#include "copy/strategies/staged/layout.h"
#include "copy/strategies/staged/slots.h"

#define CT_JOB_CHUNKS CT_SLOTS_OF_A_SIZE

struct ct_chunk {
	atomic_size_t start, end; /* on the line */
	atomic_size_t unmoved_bytes;
	struct ct_slot *slot; /* NULL while the chunk is not in use */
};

struct ct_job {
	atomic_size_t opened, claimed; /* how far along the line */
	struct ct_chunk chunks[CT_JOB_CHUNKS];
	struct ct_layout layout;
	atomic_uint references;

	bool checks_pages;       /* before each piece; see faults.h */
	atomic_bool would_fault; /* a piece has been skipped for that */

	/* For the pool. */
	struct ct_cpu_budget budget;
	unsigned helpers_wanted, helper_count;
	struct ct_helper *helpers;
	struct ct_job *next;
};

/* `threads` includes the caller, and is cut down to the budget. NULL when out of memory. */
struct ct_job *ct_job_new(const struct ct_batch *batch, bool is_upload, unsigned threads,
			  const struct ct_cpu_budget *budget);

/* The last reference frees it, so that the owner need not wait for helpers to leave. */
void ct_job_drop(struct ct_job *job);

/* Puts a stretch of the line into a slot. At least one chunk must be out of use. */
struct ct_chunk *ct_job_add_chunk(struct ct_job *job, size_t start, size_t end,
				  struct ct_slot *slot);

/* Gives the chunk's slot back, and takes the chunk out of use. */
void ct_chunk_end(struct ct_chunk *chunk, bool is_in_flight);

static inline bool ct_job_has_work(const struct ct_job *job)
{
	return job->claimed < job->opened;
}

/* Moves one piece. False if there is none to claim now. */
bool ct_job_work(struct ct_job *job, bool is_owner);
