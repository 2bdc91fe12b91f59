/* SPDX-License-Identifier: Apache-2.0 */
/* The table of routes. */
#pragma once

#include "base/words.h"
#include "policy/copytune.h"

enum ct_memory {
	CT_OTHER_MEMORY, /* only the driver may touch it: managed, peer, remapped, read-only */
	CT_DEVICE_MEMORY,
	CT_PINNED_MEMORY,
	CT_PAGEABLE_MEMORY,
	CT_MEMORY_END,
};

struct ct_route {
	const char *name, *phrase;
	enum ct_memory source, destination;
};

#define CT_ROUTE_END (COPYTUNE_ROUTE_PAGEABLE_D2H + 1)
#define ct_for_each_route(r) for (int r = 1; r < CT_ROUTE_END; r++)

/* Sets of routes, as bits. */
#define CT_ON(route) (1U << COPYTUNE_ROUTE_##route)
#define ct_for_each_route_in(r, set)                                                               \
	ct_for_each_route(r)                                                                       \
		if ((set)&1U << r)
#define CT_ON_PINNED (CT_ON(H2D) | CT_ON(D2H))
#define CT_ON_PAGEABLE (CT_ON(PAGEABLE_H2D) | CT_ON(PAGEABLE_D2H))
#define CT_ON_ANY ((1U << CT_ROUTE_END) - 1)

extern const struct ct_route ct_route_table[CT_ROUTE_END];
extern const struct ct_words ct_routes;

/* The route between two kinds of memory, which may be COPYTUNE_ROUTE_UNKNOWN. */
int ct_route_between(enum ct_memory source, enum ct_memory destination);

static inline bool ct_route_is_pageable(int route)
{
	return CT_ON_PAGEABLE & 1U << route;
}
