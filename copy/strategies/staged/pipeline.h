/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Moving a job's chunks over the link. An upload's chunk is filled and then sent, and a download's
 * sent and then emptied. Only the calling thread calls the driver, and only on the caller's stream.
 */
#pragma once

#include "copy/strategies/staged/job.h"
#include "copy/strategies/strategy.h"

struct ct_pipeline {
	struct ct_staging_job *job;
	const struct ct_target *target;
	struct ct_slots *slots;
	size_t chunk_bytes;
	size_t growth_bytes; /* that it may still pin */
	size_t early_bytes;  /* that it may cut before a chunk has arrived; 0 for any */

	size_t cut;      /* how much of the line has gone into chunks */
	CUresult result; /* the first failure */

	/* The rest starts as zeros. */
	unsigned held, on_cpu; /* the chunks in use, and a bit for each that is open */
	unsigned sent, arrived;
	struct ct_chunk *on_link[CT_JOB_CHUNKS]; /* a ring, from `arrived` to `sent` */
	bool lacks_slots;
};

/*
 * Both stop early, at `cut`, if they can get no slot. After the first, sources have been read and
 * the host's destinations written. The second takes a download only, and leaves the emptying to a
 * host function on the stream.
 */
void ct_pipeline_run(struct ct_pipeline *pipeline);
void ct_pipeline_enqueue(struct ct_pipeline *pipeline);
