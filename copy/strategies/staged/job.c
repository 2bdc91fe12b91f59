/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/strategies/staged/job.h"

#include <assert.h>
#include <stdlib.h>

#include "copy/strategies/staged/faults.h"

/* The owner copies pieces too. With this size it can still send a finished chunk every 5 us. */
#define PIECE_BYTES (32 * CT_KIB)

/* The least work that is worth waking a thread for. Beyond FEW_THREADS, it is twice this. */
#define LEAST_THREAD_BYTES (64 * CT_KIB)
#define FEW_THREADS 4

/* In a long job, helpers claim more at a time. */
#define LONG_PIECE_BYTES (256 * CT_KIB)
#define LONG_PIECES 256

/* Page faults are slower than copying, and gain from more threads. */
#define FAULTING_THREAD_RATIO 2

static size_t piece_bytes(const struct ct_staging_job *job, size_t offset, bool is_owner)
{
	size_t bytes = ct_paging_piece_bytes(&job->paging, &job->layout, offset);

	/* The owner takes short pieces, except that a 2 MiB block must not be split. */
	if (is_owner && job->base.helpers_wanted && job->paging.pages != CT_PAGES_NEW_BLOCKS)
		return PIECE_BYTES;
	if (bytes)
		return bytes;
	bytes = CT_MIN(job->layout.packed_bytes / LONG_PIECES, LONG_PIECE_BYTES);
	return CT_MAX(bytes - bytes % PIECE_BYTES, PIECE_BYTES);
}

static size_t useful_threads(size_t bytes)
{
	size_t shares = (bytes - 1) / LEAST_THREAD_BYTES + 1;

	return CT_MAX(CT_MIN(shares, FEW_THREADS), shares / 2);
}

static bool work_as_helper(struct ct_job *base)
{
	return ct_staging_job_work((struct ct_staging_job *)base, false);
}

struct ct_staging_job *ct_staging_job_new(const struct ct_batch *batch, bool is_upload,
					  unsigned threads, const struct ct_cpu_budget *budget,
					  bool may_advise)
{
	struct ct_staging_job *job =
		malloc(sizeof(*job) + ct_batch_entries(batch) * CT_LAYOUT_ENTRY_BYTES);

	if (!job)
		return NULL;
	*job = (struct ct_staging_job){
		.base = { .work = work_as_helper, .references = 1, .budget = *budget }
	};
	for (int i = 0; i < CT_JOB_CHUNKS; i++)
		atomic_init(&job->chunks[i].start, SIZE_MAX);
	ct_layout_init(&job->layout, job + 1, batch, is_upload);
	ct_paging_begin(&job->paging, &job->layout, may_advise);
	if (job->paging.pages != CT_PAGES_PRESENT)
		threads *= FAULTING_THREAD_RATIO;
	/* Each slot then has a thread to itself. */
	if (job->paging.pages == CT_PAGES_NEW_BLOCKS)
		threads = CT_MAX(threads, CT_JOB_CHUNKS);
	threads = (unsigned)CT_MIN(threads, useful_threads(job->layout.packed_bytes));
	job->base.helpers_wanted = CT_MIN(threads, budget->threads) - 1;
	return job;
}

struct ct_chunk *ct_staging_job_add_chunk(struct ct_staging_job *job, size_t start, size_t end,
					  struct ct_slot *slot)
{
	struct ct_chunk *chunk = job->chunks;

	while (chunk < job->chunks + CT_JOB_CHUNKS && chunk->slot)
		chunk++;
	assert(chunk < job->chunks + CT_JOB_CHUNKS);
	assert(job->base.published <= start && start < end);
	chunk->slot = slot;
	chunk->uncopied_bytes = end - start;
	chunk->end = end;
	chunk->start = start;
	return chunk;
}

void ct_chunk_end(struct ct_chunk *chunk, bool is_in_flight)
{
	ct_slot_return(chunk->slot, is_in_flight);
	chunk->slot = NULL;
}

/*
 * The chunk that starts last at or before `position`. The owner may be reusing other chunks
 * meanwhile, but only for later offsets. So the answer is right as long as `position` is unclaimed.
 */
static struct ct_chunk *chunk_at(struct ct_staging_job *job, size_t position)
{
	struct ct_chunk *found = job->chunks;
	size_t latest = 0;

	for (struct ct_chunk *chunk = job->chunks; chunk < job->chunks + CT_JOB_CHUNKS; chunk++) {
		size_t start = chunk->start;

		if (latest <= start && start <= position) {
			latest = start;
			found = chunk;
		}
	}
	return found;
}

bool ct_staging_job_work(struct ct_staging_job *job, bool is_owner)
{
	struct ct_extent piece = { .start = job->base.claimed };
	struct ct_chunk *chunk;

	do {
		size_t bytes = piece_bytes(job, piece.start, is_owner);

		if (piece.start >= job->base.published)
			return false;
		chunk = chunk_at(job, piece.start);
		piece.end = chunk->end;
		piece.end = CT_MIN(piece.end, piece.start + bytes);
	} while (!atomic_compare_exchange_weak(&job->base.claimed, &piece.start, piece.end));
	assert(chunk->start <= piece.start && piece.start < piece.end);
	piece.pinned = chunk->slot->chunk_memory + (piece.start - chunk->start);
	if (job->checks_pages && !ct_extent_is_accessible(&job->layout, piece))
		job->would_fault = true;
	else
		ct_layout_copy(&job->layout, piece);
	chunk->uncopied_bytes -= piece.end - piece.start;
	return true;
}
