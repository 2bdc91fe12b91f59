/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/batch/volume.h"

#include "base/macros.h"

static bool is_array(const struct ct_copy_end *end)
{
	return end->type == CU_MEMORYTYPE_ARRAY;
}

/* An array has no address, so its handle stands in for one. */
static void *start_of(const struct ct_copy_end *end)
{
	return is_array(end) ? end->array : (void *)end->device;
}

static struct ct_side side_of(const CUDA_MEMCPY3D *copy, const struct ct_copy_end *end)
{
	if (is_array(end))
		return (struct ct_side){ .stride_bytes = copy->WidthInBytes,
					 .index_limit = copy->Depth * copy->Height,
					 .is_array = true };
	return (struct ct_side){ .stride_bytes = end->pitch,
				 .index_limit = (copy->Depth - 1) * end->height + copy->Height };
}

void ct_volume_init(struct ct_volume *volume, const CUDA_MEMCPY3D *copy)
{
	struct ct_strided *it = &volume->strided;
	struct ct_side dst = side_of(copy, &copy->dst), src = side_of(copy, &copy->src);
	size_t count = copy->Depth * copy->Height;

	ct_strided_init(it, start_of(&copy->dst), dst.stride_bytes, start_of(&copy->src),
			src.stride_bytes, copy->WidthInBytes, count);
	if (!dst.is_array && !src.is_array && dst.index_limit == count && src.index_limit == count)
		return;
	volume->copy = *copy;
	it->rows = (struct ct_rows){ .dst = dst,
				     .src = src,
				     .layers = 1,
				     .count = count,
				     .bytes = copy->WidthInBytes,
				     .volume = &volume->copy };
	it->batch = (struct ct_batch){
		.dsts = &it->dst, .srcs = &it->src, .count = count, .rows = &it->rows
	};
}

void ct_copy_end_advance(struct ct_copy_end *end, size_t x_bytes, size_t rows, size_t slices)
{
	if (is_array(end)) {
		end->x_bytes += x_bytes;
		end->y += rows;
		end->z += slices;
	} else {
		end->device = (const void *)((uintptr_t)end->device + x_bytes +
					     (slices * end->height + rows) * end->pitch);
	}
}

CUDA_MEMCPY3D ct_volume_part(const CUDA_MEMCPY3D *copy, size_t start, size_t bytes)
{
	size_t width = copy->WidthInBytes, height = copy->Height, row = start / width;
	CUDA_MEMCPY3D part = *copy;

	ct_copy_end_advance(&part.dst, start % width, row % height, row / height);
	ct_copy_end_advance(&part.src, start % width, row % height, row / height);
	part.WidthInBytes = CT_MIN(bytes, width);
	part.Height = CT_MIN(bytes / part.WidthInBytes, height);
	part.Depth = bytes / part.WidthInBytes / part.Height;
	return part;
}
