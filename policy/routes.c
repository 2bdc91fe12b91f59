/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/routes.h"

const struct ct_route ct_route_table[CT_ROUTE_END] = {
	[COPYTUNE_ROUTE_D2D] = { "d2d", "device to device", CT_DEVICE_MEMORY, CT_DEVICE_MEMORY },
	[COPYTUNE_ROUTE_H2D] = { "h2d", "pinned host to device", CT_PINNED_MEMORY,
				 CT_DEVICE_MEMORY },
	[COPYTUNE_ROUTE_D2H] = { "d2h", "device to pinned host", CT_DEVICE_MEMORY,
				 CT_PINNED_MEMORY },
	[COPYTUNE_ROUTE_PAGEABLE_H2D] = { "pageable-h2d", "pageable host to device",
					  CT_PAGEABLE_MEMORY, CT_DEVICE_MEMORY },
	[COPYTUNE_ROUTE_PAGEABLE_D2H] = { "pageable-d2h", "device to pageable host",
					  CT_DEVICE_MEMORY, CT_PAGEABLE_MEMORY },
};

const struct ct_words ct_routes = CT_WORDS("route", ct_route_table);

int ct_route_between(enum ct_memory source, enum ct_memory destination)
{
	ct_for_each_route(route)
		if (ct_route_table[route].source == source &&
		    ct_route_table[route].destination == destination)
			return route;
	return COPYTUNE_ROUTE_UNKNOWN;
}
