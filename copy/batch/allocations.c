/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/batch/allocations.h"

#include "base/macros.h"
#include "copy/driver/driver.h"

struct allocation {
	unsigned type; /* a CU_MEMORYTYPE_*, or 0 for pageable memory */
	uintptr_t start, bytes;
};

/* How much of the range lies in the allocation where it starts. `last` caches the query. */
static size_t bytes_within(const void *range, size_t bytes, struct allocation *last)
{
	static const int attributes[] = { CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
					  CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
					  CU_POINTER_ATTRIBUTE_RANGE_SIZE };
	uintptr_t address = (uintptr_t)range;

	if (address - last->start >= last->bytes) {
		*last = (struct allocation){ 0 };
		ct_cuda.cuPointerGetAttributes(
			CT_LENGTH(attributes), attributes,
			(void *[]){ &last->type, &last->start, &last->bytes }, address);
	}
	return last->type && address - last->start < last->bytes
		       ? CT_MIN(bytes, last->start + last->bytes - address)
		       : bytes;
}

bool ct_batch_keeps_to_allocations(const struct ct_batch *batch)
{
	struct allocation dst = { 0 }, src = { 0 };

	for (size_t i = 0; i < batch->count; i++)
		if (bytes_within(batch->dsts[i], batch->sizes[i], &dst) < batch->sizes[i] ||
		    bytes_within(batch->srcs[i], batch->sizes[i], &src) < batch->sizes[i])
			return false;
	return true;
}

static size_t before_seam(const void *range, size_t bytes)
{
	struct allocation allocation = { 0 };
	size_t within = bytes_within(range, bytes, &allocation);

	return allocation.type == CU_MEMORYTYPE_HOST ? within : bytes;
}

bool ct_batch_has_seams(const struct ct_batch *batch)
{
	const struct ct_rows *rows = batch->rows;

	for (size_t i = 0; i < ct_batch_entries(batch); i++) {
		size_t dst_bytes = rows ? ct_side_bytes(rows, &rows->dst) : batch->sizes[i];
		size_t src_bytes = rows ? ct_side_bytes(rows, &rows->src) : batch->sizes[i];

		if (before_seam(batch->dsts[i], dst_bytes) < dst_bytes ||
		    before_seam(batch->srcs[i], src_bytes) < src_bytes)
			return true;
	}
	return false;
}

/* Returns the number of parts, and lists as many as there is room for. */
static size_t cut_entries(const struct ct_batch *batch, struct ct_list *cut, size_t room)
{
	size_t parts = 0;

	for (size_t i = 0; i < batch->count; i++) {
		for (size_t done = 0, bytes; done < batch->sizes[i]; done += bytes) {
			char *dst = (char *)batch->dsts[i] + done;
			const char *src = (const char *)batch->srcs[i] + done;

			bytes = before_seam(dst, before_seam(src, batch->sizes[i] - done));
			if (parts++ < room)
				ct_list_add(cut, dst, src, bytes);
		}
	}
	return parts;
}

CUresult ct_batch_cut_at_seams(const struct ct_batch *batch, struct ct_list *cut)
{
	size_t parts = cut_entries(batch, NULL, 0);

	if (!ct_list_init(cut, parts))
		return CUDA_ERROR_OUT_OF_MEMORY;
	/* Another thread may have registered more memory since the parts were counted. */
	return cut_entries(batch, cut, parts) <= parts ? ct_list_end(cut)
						       : CUDA_ERROR_INVALID_VALUE;
}
