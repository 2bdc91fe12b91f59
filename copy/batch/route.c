/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/batch/route.h"

#include "copy/driver/context.h"
#include "copy/driver/driver.h"

/*
 * The driver maps device memory in whole, aligned blocks of this size. So the block around a
 * pageable address holds only host memory, which the CPU can copy whether or not it is pinned.
 */
#define BLOCK_BYTES (2 * CT_MIB)

/*
 * Small allocations share a mapping, which has one owner and one kind of access. Registered memory
 * has a mapping of its own, and the bytes of its first and last page that lie outside it are
 * pageable.
 */
static bool is_shared(struct ct_span mapping, size_t allocation_bytes)
{
	size_t bytes = mapping.high - mapping.low;

	return bytes >= BLOCK_BYTES && allocation_bytes <= bytes / 2;
}

/* Whether device memory is from cuMemAlloc() or from a pool. */
static bool is_allocated(uintptr_t address)
{
	static const int attributes[] = { CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
					  CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE };
	unsigned is_plain = 0;
	void *pool = NULL;

	ct_cuda.cuPointerGetAttributes(CT_LENGTH(attributes), attributes,
				       (void *[]){ &is_plain, &pool }, address);
	return is_plain || pool;
}

/* Fills in the region around `address`, and returns the end of its allocation. */
static uintptr_t query(const struct ct_router *router, uintptr_t address, struct ct_region *region)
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
	if (address - mapping_start < mapping_size) {
		struct ct_span mapping = { mapping_start, mapping_start + mapping_size };

		region->span = !(router->exactness & CT_EXACT_ENDS) && is_shared(mapping, size)
				       ? mapping
				       : (struct ct_span){ CT_MAX(start, mapping.low),
							   CT_MIN(start + size, mapping.high) };
	}
	region->is_reachable =
		on_device == address && access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
	if (managed || !region->is_reachable)
		region->kind = CT_OTHER_MEMORY;
	else if (type == CU_MEMORYTYPE_HOST)
		region->kind = CT_PINNED_MEMORY;
	else if (type == CU_MEMORYTYPE_DEVICE && owner == router->device &&
		 (!(router->exactness & CT_NOT_MAPPED) || is_allocated(address)))
		region->kind = CT_DEVICE_MEMORY;
	return start + size;
}

static struct ct_span span_of(const void *address, size_t bytes)
{
	return (struct ct_span){ (uintptr_t)address, (uintptr_t)address + bytes };
}

static bool covers(struct ct_span outer, struct ct_span inner)
{
	return outer.low <= inner.low && inner.high <= outer.high;
}

/* Grows `region` over the mappings of the same kind that follow it, as far as `end`. */
static void extend(const struct ct_router *router, struct ct_region *region, uintptr_t end)
{
	while (region->span.high < end) {
		struct ct_region next;

		query(router, region->span.high, &next);
		if (next.kind != region->kind || !next.is_reachable ||
		    next.span.high <= region->span.high)
			return;
		region->span.high = next.span.high;
	}
}

static const struct ct_region *remember(struct ct_router *router, struct ct_region region)
{
	struct ct_region *place = &router->regions[router->queries++ % CT_REMEMBERED_REGIONS];

	*place = region;
	return place;
}

static const struct ct_region *remember_pageable(struct ct_router *router, struct ct_span span)
{
	static const struct ct_region unremembered = { .kind = CT_PAGEABLE_MEMORY };
	struct ct_span blocks = { span.low & ~(BLOCK_BYTES - 1),
				  ((span.high - 1) | (BLOCK_BYTES - 1)) + 1 };

	return router->exactness & CT_EXACT_KINDS
		       ? &unremembered
		       : remember(router, (struct ct_region){ blocks, CT_PAGEABLE_MEMORY, false });
}

static const struct ct_region *look_up(struct ct_router *router, struct ct_span span)
{
	static const struct ct_region other = { .kind = CT_OTHER_MEMORY };
	struct ct_region region;
	uintptr_t allocation_end = query(router, span.low, &region);

	if (region.kind == CT_PAGEABLE_MEMORY)
		return remember_pageable(router, span);
	if (span.high > allocation_end)
		return &other;
	if (region.is_reachable)
		extend(router, &region, span.high);
	return covers(region.span, span) ? remember(router, region) : &other;
}

static inline const struct ct_region *region_of(struct ct_router *router, const void *address,
						size_t bytes)
{
	struct ct_span span = span_of(address, bytes);
	unsigned char *last = &router->last_found[span.low / BLOCK_BYTES % CT_REMEMBERED_REGIONS];
	size_t count = CT_MIN(router->queries, CT_REMEMBERED_REGIONS);

	if (count && covers(router->regions[*last].span, span))
		return &router->regions[*last];
	for (size_t i = 0; i < count; i++) {
		if (covers(router->regions[i].span, span)) {
			*last = (unsigned char)i;
			return &router->regions[i];
		}
	}
	return look_up(router, span);
}

int ct_route_of_entry(struct ct_router *router, const struct ct_batch *batch, size_t index)
{
	enum ct_memory src = region_of(router, batch->srcs[index], batch->sizes[index])->kind;

	return ct_route_between(src,
				region_of(router, batch->dsts[index], batch->sizes[index])->kind);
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
				   bool is_source)
{
	const void *const *addresses = is_source ? batch->srcs : (const void *const *)batch->dsts;
	const struct ct_rows *rows = batch->rows;
	size_t layer_bytes = rows ? ct_side_bytes(rows, is_source ? &rows->src : &rows->dst) : 0;
	struct ct_region last;
	enum ct_memory kind;

	if (rows && (is_source ? rows->src : rows->dst).is_array)
		return CT_DEVICE_MEMORY;
	last = *region_of(router, *addresses, rows ? layer_bytes : *batch->sizes);
	kind = last.kind;
	/* Usually the first entry's region holds all the others. */
	if (covers(last.span, is_source ? batch->src_span : batch->dst_span))
		return kind;
	for (size_t i = 1, count = ct_batch_entries(batch); i < count; i++) {
		size_t bytes = rows ? layer_bytes : batch->sizes[i];

		if (covers(last.span, span_of(addresses[i], bytes)))
			continue;
		last = *region_of(router, addresses[i], bytes);
		if (last.kind != kind)
			return CT_MEMORY_END;
	}
	return kind;
}

int ct_route_of_batch(struct ct_router *router, const struct ct_batch *batch)
{
	enum ct_memory src = kind_of_side(router, batch, true);
	enum ct_memory dst = src == CT_MEMORY_END ? src : kind_of_side(router, batch, false);

	return dst == CT_MEMORY_END ? CT_MIXED_ROUTES : ct_route_between(src, dst);
}

bool ct_batch_is_on_host(struct ct_router *router, const struct ct_batch *batch)
{
	const unsigned kinds = 1U << CT_PINNED_MEMORY | 1U << CT_PAGEABLE_MEMORY;

	return kinds & 1U << kind_of_side(router, batch, true) &&
	       kinds & 1U << kind_of_side(router, batch, false);
}

static bool reaches(struct ct_router *router, const void *address, size_t bytes)
{
	return region_of(router, address, bytes)->is_reachable;
}

static bool reaches_side(struct ct_router *router, const struct ct_rows *rows,
			 const struct ct_side *side, const void *const *layers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!reaches(router, layers[i], ct_side_bytes(rows, side)))
			return false;
	return !side->on_device || reaches(router, side->indices, rows->count * rows->index_bytes);
}

bool ct_rows_are_reachable(struct ct_router *router, const struct ct_batch *batch, int route)
{
	const struct ct_rows *rows = batch->rows;
	size_t in_doubt = route > 0 && !ct_route_is_pageable(route) ? 0 : rows->layers;

	return reaches_side(router, rows, &rows->src, batch->srcs, in_doubt) &&
	       reaches_side(router, rows, &rows->dst, (const void *const *)batch->dsts, in_doubt) &&
	       (!rows->out_of_range ||
		reaches(router, rows->out_of_range, sizeof(*rows->out_of_range)));
}
