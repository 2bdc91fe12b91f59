/* SPDX-License-Identifier: Apache-2.0 */
/* Which route an entry takes, from what the driver knows of its pointers. */
#pragma once

#include <string.h>

#include "copy/batch/rows.h"
#include "policy/routes.h"

#define CT_MIXED_ROUTES (-1)
#define CT_REMEMBERED_REGIONS 64

/* Addresses that are all of one kind of memory. */
struct ct_region {
	struct ct_span span;
	enum ct_memory kind;
	bool is_reachable; /* a kernel may read and write them, though it might be slow */
};

/* Flags that make a router more exact. Each flag costs more pointer queries. */
enum {
	CT_EXACT_KINDS = 1, /* never take pinned memory for pageable */
	CT_EXACT_ENDS = 2,  /* notice an entry that runs beyond its allocation */
	CT_NOT_MAPPED = 4,  /* do not take cuMemMap()'s memory for ordinary device memory */
};

/* Caches regions during one call only, since memory may be freed between calls. */
struct ct_router {
	CUdevice device; /* of the current context */
	unsigned exactness;
	size_t queries;
	unsigned char last_found[CT_REMEMBERED_REGIONS]; /* in `regions`, by an address's block */
	struct ct_region regions[CT_REMEMBERED_REGIONS];
};

static inline void ct_router_init(struct ct_router *router, CUdevice device, unsigned exactness)
{
	router->device = device;
	router->exactness = exactness;
	router->queries = 0;
	memset(router->last_found, 0, sizeof(router->last_found));
}

/* An enum copytune_route. Only d2d, h2d and d2h promise that a kernel can use the addresses. */
int ct_route_of_entry(struct ct_router *router, const struct ct_batch *batch, size_t index);

/* Whether a batch surely takes one of the set `routes`, found with the fewest pointer queries. */
bool ct_route_is_among(struct ct_router *router, const struct ct_batch *batch, unsigned routes);

/* The route that all entries of a scanned batch share, or CT_MIXED_ROUTES. */
int ct_route_of_batch(struct ct_router *router, const struct ct_batch *batch);

/* Whether each side of a scanned batch is all pinned memory or all pageable memory. */
bool ct_batch_is_on_host(struct ct_router *router, const struct ct_batch *batch);

/* Whether a kernel can use all that a batch of rows on this route points to. */
bool ct_rows_are_reachable(struct ct_router *router, const struct ct_batch *batch, int route);
