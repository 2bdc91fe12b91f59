/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Moving a job's chunks over the link. The CPU fills an upload's chunk, which is then sent. A
 * download's chunk is sent, and the CPU then empties it. Only the calling thread calls the driver,
 * and only on the caller's stream.
 */
#pragma once

#include "copy/strategies/staged/job.h"
#include "copy/strategies/staged/staged.h"

struct ct_pipeline {
	struct ct_staging_job *job;
	const struct ct_target *target;
	struct ct_slots *slots;
	struct ct_growth growth;
	size_t early_bytes; /* that it may read before the first chunk has arrived; 0 for any */

	/* The rest starts as zeros. */
	size_t assigned_bytes; /* of the packed batch, to chunks */
	CUresult result;       /* the first failure */
	unsigned held;         /* how many chunks are in use */
	unsigned on_cpu;       /* a bit for each chunk that is published, and not yet copied */
	unsigned sent, arrived;
	struct ct_chunk *on_link[CT_JOB_CHUNKS]; /* a ring, from `arrived` to `sent` */
	bool lacks_slots;
};

/*
 * Returns once an upload's sources have been read, or a download's destinations written. If no slot
 * can be had, it stops early, at `assigned_bytes`.
 */
void ct_pipeline_run(struct ct_pipeline *pipeline);

/* Enqueues a download, and a host function that empties its chunks. It too may stop early. */
void ct_pipeline_enqueue(struct ct_pipeline *pipeline);
