/* SPDX-License-Identifier: Apache-2.0 */
/* The routes that are counted: those of CUDA copies, and after them the host's own calls. */
#pragma once

#include "policy/strategies.h"

enum ct_host_route {
	CT_HOST_ALLOC = CT_ROUTE_END,
	CT_HOST_REGISTER,
	CT_HOST_MEMCPY, /* with memmove() */
	CT_HOST_PREAD,
	CT_HOST_TO_HOST, /* a long CUDA copy */
	CT_TRACE_ROUTE_END,
};

/* The strategies of a host route: the function that the program called, or copytune's threads. */
enum {
	CT_UNTUNED = 1,
	CT_ON_THREADS,
};

static inline bool ct_is_host_route(int route)
{
	return route >= CT_ROUTE_END;
}

static inline bool ct_is_pinning(int route)
{
	return route == CT_HOST_ALLOC || route == CT_HOST_REGISTER;
}

/* Whether the GPU makes such a copy by itself. */
static inline bool ct_is_gpu_route(int route)
{
	return (CT_ON(D2D) | CT_ON_PINNED) & 1U << route;
}
