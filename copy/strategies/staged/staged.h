/* SPDX-License-Identifier: Apache-2.0 */
/* The parameters of the staged strategy. copy/plan/staging.h works them out. */
#pragma once

#include "copy/host/cpus.h"
#include "copy/host/page_state.h"
#include "copy/strategies/strategy.h"

/* Chunks are classed by how many entries they hold: 1, 2 to 3, 4 to 7, and so on. */
#define CT_CHUNK_CLASSES 16

struct ct_staging_plan {
	struct ct_cpu_budget budget;
	unsigned threads;      /* that copy, the caller included */
	bool adds_threads;     /* if those cannot keep the link busy */
	bool adds_spare_slots; /* now and then, for downloads */
	bool checks_pages;     /* the program has a fault handler; see faults.h */

	/* The stream has earlier work, and the chunks are enqueued behind it with no wait. */
	bool is_queued;
	size_t chunk_bytes;

	size_t growth_bytes;      /* about the most that this call may pin for new buffers */
	unsigned pinning_threads; /* that pin them; with 0 the driver does */

	/* What sends a chunk between its pinned buffer and the device. The last class is open. */
	unsigned char chunk_strategies[CT_CHUNK_CLASSES];
	int chunk_classes; /* how many of those are filled in; at least 1 */

	int rest_strategy; /* copies straight from or to pageable memory what gets no buffer */
};

/* What this thread's last staged copy found, for the estimate of the driver's time. */
extern _Thread_local enum ct_page_state ct_staged_page_state;

static inline int ct_chunk_class(size_t count, int classes)
{
	return CT_MIN(63 - __builtin_clzll(count), classes - 1);
}

/* The route of a chunk, for a batch on a pageable route. */
static inline int ct_chunk_route(int route)
{
	return route == COPYTUNE_ROUTE_PAGEABLE_H2D ? COPYTUNE_ROUTE_H2D : COPYTUNE_ROUTE_D2H;
}
