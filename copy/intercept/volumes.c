/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/intercept/volumes.h"

#include <stdlib.h>

#include "base/macros.h"
#include "copy/driver/driver.h"

/* Arrays with any other flag may have no memory, or a layout of their own. */
#define PLAIN_ARRAY_FLAGS                                                                          \
	(CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_CUBEMAP |                 \
	 CUDA_ARRAY3D_TEXTURE_GATHER)

/* 0 for anything but a plain array. Compressed and planar formats have no whole elements. */
static size_t element_bytes(void *array, CUDA_ARRAY3D_DESCRIPTOR *shape)
{
	static const unsigned char channel_bytes[] = {
		[CU_AD_FORMAT_UNSIGNED_INT8] = 1,  [CU_AD_FORMAT_SIGNED_INT8] = 1,
		[CU_AD_FORMAT_UNSIGNED_INT16] = 2, [CU_AD_FORMAT_SIGNED_INT16] = 2,
		[CU_AD_FORMAT_UNSIGNED_INT32] = 4, [CU_AD_FORMAT_SIGNED_INT32] = 4,
		[CU_AD_FORMAT_HALF] = 2,           [CU_AD_FORMAT_FLOAT] = 4,
	};

	if (!array || ct_cuda.cuArray3DGetDescriptor(shape, array) ||
	    shape->Format >= CT_LENGTH(channel_bytes) || shape->Flags & ~PLAIN_ARRAY_FLAGS)
		return 0;
	return (size_t)channel_bytes[shape->Format] * shape->NumChannels;
}

static bool fits(size_t start, size_t length, size_t limit)
{
	return length <= limit && start <= limit - length;
}

static bool is_within_array(const CUDA_MEMCPY3D *copy, const struct ct_copy_end *end)
{
	CUDA_ARRAY3D_DESCRIPTOR shape;
	size_t bytes = element_bytes(end->array, &shape);

	return bytes && end->x_bytes % bytes == 0 && copy->WidthInBytes % bytes == 0 &&
	       fits(end->x_bytes, copy->WidthInBytes, shape.Width * bytes) &&
	       fits(end->y, copy->Height, CT_MAX(shape.Height, 1)) &&
	       fits(end->z, copy->Depth, CT_MAX(shape.Depth, 1));
}

/* Gives an end the form that ct_volume_init() takes. False if the driver might refuse it. */
static bool resolve(const CUDA_MEMCPY3D *copy, struct ct_copy_end *end)
{
	struct ct_copy_end given = *end;
	intptr_t bytes;

	if (given.level || given.type < CU_MEMORYTYPE_HOST || given.type > CU_MEMORYTYPE_UNIFIED)
		return false;
	end->context = NULL;
	if (given.type == CU_MEMORYTYPE_ARRAY)
		return is_within_array(copy, end);
	/* A single slice needs no height. */
	if (!given.height && !given.z && copy->Depth == 1)
		given.height = copy->Height;
	*end = (struct ct_copy_end){ .type = CU_MEMORYTYPE_UNIFIED,
				     .device = given.type == CU_MEMORYTYPE_HOST ? given.host
										: given.device,
				     .pitch = given.pitch,
				     .height = given.height };
	if (!end->device || given.pitch >= CT_PITCH_LIMIT_BYTES ||
	    given.height >= CT_PITCH_LIMIT_BYTES ||
	    !fits(given.x_bytes, copy->WidthInBytes, given.pitch) ||
	    !fits(given.y, copy->Height, given.height) || !fits(given.z, copy->Depth, SIZE_MAX) ||
	    __builtin_mul_overflow(given.z + copy->Depth, given.height * given.pitch, &bytes))
		return false;
	ct_copy_end_advance(end, given.x_bytes, given.y, given.z);
	return true;
}

bool ct_describe_volume(struct ct_driver_call *call, const CUDA_MEMCPY3D *copy,
			struct ct_volume *volume)
{
	static const unsigned by_source[] = { [CU_MEMORYTYPE_HOST] = CT_UPLOADS | CT_ON(UNKNOWN),
					      [CU_MEMORYTYPE_DEVICE] = CT_DOWNLOADS | CT_ON(D2D),
					      [CU_MEMORYTYPE_ARRAY] = CT_DOWNLOADS | CT_ON(D2D),
					      [CU_MEMORYTYPE_UNIFIED] = CT_ON_ANY };
	static const unsigned by_destination[] = { [CU_MEMORYTYPE_HOST] =
							   CT_DOWNLOADS | CT_ON(UNKNOWN),
						   [CU_MEMORYTYPE_DEVICE] = CT_UPLOADS | CT_ON(D2D),
						   [CU_MEMORYTYPE_ARRAY] = CT_UPLOADS | CT_ON(D2D),
						   [CU_MEMORYTYPE_UNIFIED] = CT_ON_ANY };
	size_t bytes = copy->WidthInBytes * copy->Height * copy->Depth;
	CUDA_MEMCPY3D resolved = *copy;

	call->batch = (struct ct_batch){ .count = 1, .total_bytes = bytes };
	if (!bytes || !resolve(copy, &resolved.src) || !resolve(copy, &resolved.dst))
		return false;
	ct_volume_init(volume, &resolved);
	call->routes &= by_source[copy->src.type] & by_destination[copy->dst.type];
	call->batch = volume->strided.batch;
	return true;
}

/* A product that overflows comes out as a size that nothing fits. */
static size_t bytes_of(size_t elements, size_t bytes)
{
	return __builtin_mul_overflow(elements, bytes, &bytes) ? SIZE_MAX : bytes;
}

static struct ct_copy_end end_of(const CUmemcpy3DOperand *operand, const CUDA_MEMCPY3D *copy,
				 size_t bytes)
{
	struct ct_copy_end end = ct_packed_end(copy, operand->op.ptr.ptr);

	if (operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY)
		return (struct ct_copy_end){ .type = CU_MEMORYTYPE_ARRAY,
					     .array = operand->op.array.array,
					     .x_bytes = bytes_of(operand->op.array.offset.x, bytes),
					     .y = operand->op.array.offset.y,
					     .z = operand->op.array.offset.z };
	if (operand->type != CU_MEMCPY_OPERAND_TYPE_POINTER)
		return (struct ct_copy_end){ 0 };
	if (operand->op.ptr.rowLength)
		end.pitch = bytes_of(operand->op.ptr.rowLength, bytes);
	if (operand->op.ptr.layerHeight)
		end.height = operand->op.ptr.layerHeight;
	return end;
}

/* Its widths count the elements of its array, or bytes if it has none. */
bool ct_describe_operation(struct ct_driver_call *call, const CUDA_MEMCPY3D_BATCH_OP *operation,
			   struct ct_volume *volume)
{
	const CUmemcpy3DOperand *src = &operation->src, *dst = &operation->dst;
	const CUmemcpy3DOperand *array = src->type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? src : dst;
	CUDA_ARRAY3D_DESCRIPTOR shape;
	size_t bytes = array->type == CU_MEMCPY_OPERAND_TYPE_ARRAY
			       ? element_bytes(array->op.array.array, &shape)
			       : 1;
	CUDA_MEMCPY3D copy = { .WidthInBytes = bytes_of(operation->extent.width, bytes),
			       .Height = operation->extent.height,
			       .Depth = operation->extent.depth };

	copy.src = end_of(src, &copy, bytes);
	copy.dst = end_of(dst, &copy, bytes);
	return ct_describe_volume(call, &copy, volume);
}

struct access {
	uintptr_t start, end;
	bool writes;
};

static int by_start(const void *left, const void *right)
{
	uintptr_t a = ((const struct access *)left)->start,
		  b = ((const struct access *)right)->start;

	return (a > b) - (a < b);
}

/* The driver runs operations one after another, so a program may rely on their order. */
static bool are_independent(const struct ct_batch *batch)
{
	struct access *all = calloc(batch->count, 2 * sizeof(*all));
	uintptr_t accessed_end = 0, written_end = 0;
	size_t i;

	if (!all)
		return false;
	for (i = 0; i < batch->count; i++) {
		uintptr_t dst = (uintptr_t)batch->dsts[i], src = (uintptr_t)batch->srcs[i];

		all[2 * i] = (struct access){ dst, dst + batch->sizes[i], true };
		all[2 * i + 1] = (struct access){ src, src + batch->sizes[i], false };
	}
	qsort(all, 2 * batch->count, sizeof(*all), by_start);
	for (i = 0; i < 2 * batch->count; i++) {
		if (all[i].start < (all[i].writes ? accessed_end : written_end))
			break;
		accessed_end = CT_MAX(accessed_end, all[i].end);
		if (all[i].writes)
			written_end = all[i].end;
	}
	free(all);
	return i == 2 * batch->count;
}

void ct_describe_operations(struct ct_driver_call *call, struct ct_list *list)
{
	bool is_listed = ct_list_init(list, call->batch.count);

	for (size_t i = 0; i < call->batch.count; i++) {
		struct ct_driver_call each = { 0 };
		struct ct_batch *batch = &each.batch;
		struct ct_volume volume;

		is_listed &= ct_describe_operation(&each, &call->operations[i], &volume) &&
			     ct_batch_scan(batch) && !batch->rows;
		if (is_listed)
			ct_list_add(list, *batch->dsts, *batch->srcs, batch->total_bytes);
		call->batch.total_bytes += batch->total_bytes;
	}
	if (is_listed && are_independent(&list->batch))
		call->batch = list->batch;
}
