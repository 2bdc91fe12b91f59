/* Which route an entry takes, from what the driver knows of its pointers. */
#pragma once

#include "copy/strategies/batch.h"
#include "policy/routes.h"

#define CT_MIXED_ROUTES (-1)
#define CT_REMEMBERED_REGIONS 16

/* Addresses that are all of one kind of memory. */
struct ct_region {
	struct ct_span span;
	enum ct_memory kind;
};

/* Remembers allocations for the length of one call: between calls they may be freed. */
struct ct_router {
	CUdevice device; /* of the current context */
	bool is_exact;   /* pinned memory must never pass for pageable */
	size_t queries;
	struct ct_region regions[CT_REMEMBERED_REGIONS];
};

static inline void ct_router_init(struct ct_router *router, CUdevice device, bool is_exact)
{
	router->device = device;
	router->is_exact = is_exact;
	router->queries = 0;
}

/* An enum copytune_route. Only d2d, h2d and d2h promise that a kernel can use the addresses. */
int ct_route_of_entry(struct ct_router *router, const struct ct_batch *batch, size_t index);

/* Whether a single copy surely takes one of the set `routes`, by queries of only what matters. */
bool ct_route_is_among(struct ct_router *router, const struct ct_batch *batch, unsigned routes);

/* The route that all entries of a scanned batch share, or CT_MIXED_ROUTES. */
int ct_route_of_batch(struct ct_router *router, const struct ct_batch *batch);
