#include "copy/route.h"

#include "copy/driver/context.h"
#include "copy/driver/driver.h"

/*
 * The driver maps device memory in whole, aligned blocks of this size. So the block around a
 * pageable address holds only host memory, which the CPU can copy whether or not it is pinned.
 */
#define HOST_BLOCK_BYTES (2 * CT_MIB)

/* Fills in the region around `address`, and returns the end of its allocation. */
static uintptr_t query(CUdevice device, uintptr_t address, struct ct_region *region)
{
	static const int attributes[] = {
		CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
		CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,
		CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
		CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
		CU_POINTER_ATTRIBUTE_MAPPING_SIZE,
	};
	unsigned type = 0, managed = 0, access = 0;
	int owner = -1;
	uintptr_t on_device = 0, start = 0, size = 0, mapping_start = 0, mapping_size = 0;
	void *values[] = { &type,  &managed, &owner,         &access,      &on_device,
			   &start, &size,    &mapping_start, &mapping_size };

	*region = (struct ct_region){ .kind = CT_OTHER_MEMORY };
	if (ct_cuda.cuPointerGetAttributes(CT_LENGTH(attributes), attributes, values, address) !=
	    CUDA_SUCCESS)
		return 0;
	if (type == 0) {
		region->kind = CT_PAGEABLE_MEMORY;
		return 0;
	}
	if (address - start >= size)
		return 0;
	region->span = (struct ct_span){ start, start + size };
	/* A reserved range can have several mappings, each with its own owner and access. */
	if (address - mapping_start < mapping_size)
		region->span =
			(struct ct_span){ CT_MAX(start, mapping_start),
					  CT_MIN(start + size, mapping_start + mapping_size) };
	if (managed || on_device != address || access != CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE)
		region->kind = CT_OTHER_MEMORY;
	else if (type == CU_MEMORYTYPE_HOST)
		region->kind = CT_PINNED_MEMORY;
	else if (type == CU_MEMORYTYPE_DEVICE && owner == device)
		region->kind = CT_DEVICE_MEMORY;
	return start + size;
}

static bool covers(struct ct_span outer, struct ct_span inner)
{
	return outer.low <= inner.low && inner.high <= outer.high;
}

/* Grows `region` over the mappings of the same kind that follow it, as far as `end`. */
static void extend(CUdevice device, struct ct_region *region, uintptr_t end)
{
	while (region->span.high < end) {
		struct ct_region next;

		query(device, region->span.high, &next);
		if (next.kind != region->kind || next.span.high <= region->span.high)
			return;
		region->span.high = next.span.high;
	}
}

static void remember_pageable(struct ct_router *router, struct ct_span span)
{
	struct ct_span blocks = { span.low & ~(HOST_BLOCK_BYTES - 1),
				  ((span.high - 1) | (HOST_BLOCK_BYTES - 1)) + 1 };

	if (!router->is_exact)
		router->regions[router->queries++ % CT_REMEMBERED_REGIONS] =
			(struct ct_region){ blocks, CT_PAGEABLE_MEMORY };
}

static enum ct_memory kind_of(struct ct_router *router, struct ct_span span)
{
	struct ct_region region;
	uintptr_t allocation_end;

	for (size_t i = 0; i < CT_MIN(router->queries, CT_REMEMBERED_REGIONS); i++)
		if (covers(router->regions[i].span, span))
			return router->regions[i].kind;
	allocation_end = query(router->device, span.low, &region);
	if (region.kind == CT_PAGEABLE_MEMORY)
		remember_pageable(router, span);
	if (allocation_end == 0)
		return region.kind;
	if (span.high <= allocation_end && region.kind != CT_OTHER_MEMORY)
		extend(router->device, &region, span.high);
	router->regions[router->queries++ % CT_REMEMBERED_REGIONS] = region;
	return covers(region.span, span) ? region.kind : CT_OTHER_MEMORY;
}

static enum ct_memory kind_at(struct ct_router *router, const void *address, size_t bytes)
{
	return kind_of(router, (struct ct_span){ (uintptr_t)address, (uintptr_t)address + bytes });
}

int ct_route_of_entry(struct ct_router *router, const struct ct_batch *batch, size_t index)
{
	size_t bytes = batch->sizes[index];

	return ct_route_between(kind_at(router, batch->srcs[index], bytes),
				kind_at(router, batch->dsts[index], bytes));
}

static bool is_pageable(struct ct_router *router, const void *address, struct ct_span span)
{
	if (!ct_address_is_pageable(address))
		return false;
	remember_pageable(router, span);
	return true;
}

bool ct_route_is_among(struct ct_router *router, const struct ct_batch *batch, unsigned routes)
{
	unsigned others = CT_ON_ANY & ~routes;

	if (others && (others & ~CT_ON_PAGEABLE || batch->count > 1))
		return false;
	if (others & CT_ON(PAGEABLE_D2H) && is_pageable(router, batch->dsts[0], batch->dst_span))
		return false;
	return !(others & CT_ON(PAGEABLE_H2D) &&
		 is_pageable(router, batch->srcs[0], batch->src_span));
}

/* The kind of all the sources or all the destinations, or CT_MEMORY_END if they differ. */
static enum ct_memory kind_of_side(struct ct_router *router, const struct ct_batch *batch,
				   const void *const *addresses, struct ct_span span)
{
	enum ct_memory shared = CT_MEMORY_END;

	for (size_t i = 0; i < batch->count; i++) {
		enum ct_memory kind = kind_at(router, addresses[i], batch->sizes[i]);
		const struct ct_region *last =
			&router->regions[(router->queries - 1) % CT_REMEMBERED_REGIONS];

		if (shared != CT_MEMORY_END && kind != shared)
			return CT_MEMORY_END;
		/* Usually the first entry's allocation holds all the others. */
		if (shared == CT_MEMORY_END && router->queries && last->kind == kind &&
		    covers(last->span, span))
			return kind;
		shared = kind;
	}
	return shared;
}

int ct_route_of_batch(struct ct_router *router, const struct ct_batch *batch)
{
	enum ct_memory src = kind_of_side(router, batch, batch->srcs, batch->src_span), dst;

	if (src == CT_MEMORY_END)
		return CT_MIXED_ROUTES;
	dst = kind_of_side(router, batch, (const void *const *)batch->dsts, batch->dst_span);
	return dst == CT_MEMORY_END ? CT_MIXED_ROUTES : ct_route_between(src, dst);
}
