/* SPDX-License-Identifier: Apache-2.0 */
/* CUDA arrays, and the 2D and 3D copies. An array is device memory with no gaps. */
#include <stdlib.h>

#include "tests/standin/standin.h"

struct array {
	CUDA_ARRAY3D_DESCRIPTOR shape;
	size_t element_bytes;
	void *memory;
};

CUresult cuArray3DCreate_v2(void **handle, const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
	struct array *array;

	REQUIRE(shape->Format == CU_AD_FORMAT_UNSIGNED_INT8 || shape->Format == CU_AD_FORMAT_FLOAT,
		CUDA_ERROR_NOT_SUPPORTED);
	*handle = array = calloc(1, sizeof(*array));
	REQUIRE(array, CUDA_ERROR_OUT_OF_MEMORY);
	array->shape = *shape;
	array->element_bytes =
		shape->NumChannels * (shape->Format == CU_AD_FORMAT_FLOAT ? sizeof(float) : 1);
	return cuMemAlloc(&array->memory, array->element_bytes * shape->Width *
						  CT_MAX(shape->Height, 1) *
						  CT_MAX(shape->Depth, 1));
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *shape, void *array)
{
	*shape = ((struct array *)array)->shape;
	return CUDA_SUCCESS;
}

/* Leaves the address of the first row in `device`. False if the driver refuses this end. */
static bool locate(const CUDA_MEMCPY3D *copy, struct ct_copy_end *end)
{
	const char *start = end->type == CU_MEMORYTYPE_HOST ? end->host : end->device;
	const struct array *array = end->array;

	if (end->type == CU_MEMORYTYPE_ARRAY) {
		if (!array || end->level || end->z + copy->Depth > CT_MAX(array->shape.Depth, 1))
			return false;
		start = array->memory;
		end->pitch = array->shape.Width * array->element_bytes;
		end->height = CT_MAX(array->shape.Height, 1);
	}
	if (!start || end->x_bytes + copy->WidthInBytes > end->pitch || end->pitch > INT32_MAX ||
	    end->y + copy->Height > end->height)
		return false;
	end->device = start + (end->z * end->height + end->y) * end->pitch + end->x_bytes;
	return is_whole(end->device,
			((copy->Depth - 1) * end->height + copy->Height - 1) * end->pitch +
				copy->WidthInBytes);
}

static bool locate_ends(CUDA_MEMCPY3D *copy)
{
	return locate(copy, &copy->src) && locate(copy, &copy->dst);
}

static char *row_of(const struct ct_copy_end *end, size_t y, size_t z)
{
	return (char *)end->device + (z * end->height + y) * end->pitch;
}

static struct traffic move_rows(const CUDA_MEMCPY3D *it, const char *strategy, CUstream stream)
{
	size_t count = it->Depth * it->Height;
	struct traffic traffic = { count, count * it->WidthInBytes, kind_of(it->dst.device),
				   kind_of(it->src.device) };

	wait_if_on_host(stream, it->dst.device, it->src.device);
	for (size_t z = 0; z < it->Depth; z++)
		for (size_t y = 0; y < it->Height; y++)
			move_bytes(stream, strategy, row_of(&it->dst, y, z), row_of(&it->src, y, z),
				   it->WidthInBytes);
	note_copy(stream, strategy, &traffic);
	return traffic;
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *given, CUstream stream)
{
	struct traffic traffic;
	CUDA_MEMCPY3D copy;

	ENTER_STREAM(stream);
	REQUIRE(current_context(), CUDA_ERROR_INVALID_CONTEXT);
	REQUIRE(given, CUDA_ERROR_INVALID_VALUE);
	copy = *given;
	if (!copy.WidthInBytes || !copy.Height || !copy.Depth)
		return CUDA_SUCCESS;
	REQUIRE(locate_ends(&copy), CUDA_ERROR_INVALID_VALUE);
	REQUIRE(!is_to_fail(), CUDA_ERROR_ILLEGAL_ADDRESS);
	traffic = move_rows(&copy, "loop", stream);
	charge_single(stream, &traffic);
	return CUDA_SUCCESS;
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *it, CUstream stream)
{
	CUDA_MEMCPY3D copy;

	REQUIRE(it, CUDA_ERROR_INVALID_VALUE);
	copy = (CUDA_MEMCPY3D){
		{ it->srcXInBytes, it->srcY, 0, 0, it->srcMemoryType, it->srcHost, it->srcDevice,
		  it->srcArray, NULL, it->srcPitch, it->srcY + it->Height },
		{ it->dstXInBytes, it->dstY, 0, 0, it->dstMemoryType, it->dstHost, it->dstDevice,
		  it->dstArray, NULL, it->dstPitch, it->dstY + it->Height },
		it->WidthInBytes,
		it->Height,
		1
	};
	return cuMemcpy3DAsync_v2(&copy, stream);
}

static struct ct_copy_end end_of(const CUmemcpy3DOperand *it, const CUDA_MEMCPY3D *copy,
				 size_t element_bytes)
{
	size_t pitch = it->op.ptr.rowLength * element_bytes, height = it->op.ptr.layerHeight;

	if (it->type == CU_MEMCPY_OPERAND_TYPE_ARRAY)
		return (struct ct_copy_end){ it->op.array.offset.x * element_bytes,
					     it->op.array.offset.y, it->op.array.offset.z,
					     .type = CU_MEMORYTYPE_ARRAY,
					     .array = it->op.array.array };
	return (struct ct_copy_end){ .type = CU_MEMORYTYPE_UNIFIED,
				     .device = it->op.ptr.ptr,
				     .pitch = pitch ? pitch : copy->WidthInBytes,
				     .height = height ? height : copy->Height };
}

static bool locate_operation(const CUDA_MEMCPY3D_BATCH_OP *it, CUDA_MEMCPY3D *copy)
{
	const struct array *array = NULL;
	size_t element_bytes;

	if (it->src.type == CU_MEMCPY_OPERAND_TYPE_ARRAY)
		array = it->src.op.array.array;
	if (it->dst.type == CU_MEMCPY_OPERAND_TYPE_ARRAY)
		array = it->dst.op.array.array;
	element_bytes = array ? array->element_bytes : 1;
	*copy = (CUDA_MEMCPY3D){ .WidthInBytes = it->extent.width * element_bytes,
				 .Height = it->extent.height,
				 .Depth = it->extent.depth };
	copy->src = end_of(&it->src, copy, element_bytes);
	copy->dst = end_of(&it->dst, copy, element_bytes);
	return it->srcAccessOrder >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM &&
	       it->srcAccessOrder <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY && copy->WidthInBytes &&
	       copy->Height && copy->Depth && locate_ends(copy);
}

CUresult cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *operations,
				 unsigned long long flags, CUstream stream)
{
	CUDA_MEMCPY3D copy;

	ENTER_STREAM(stream);
	REQUIRE(current_context(), CUDA_ERROR_INVALID_CONTEXT);
	REQUIRE(stream != &stream->context->legacy && !flags, CUDA_ERROR_INVALID_VALUE);
	REQUIRE(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	for (size_t i = 0; i < count; i++)
		REQUIRE(locate_operation(&operations[i], &copy), CUDA_ERROR_INVALID_VALUE);
	for (const CUDA_MEMCPY3D_BATCH_OP *it = operations; it < operations + count; it++) {
		struct traffic traffic;

		locate_operation(it, &copy);
		traffic = move_rows(&copy, it->flags ? "overlap" : "batch", stream);
		charge_batch(stream, &traffic, it->flags);
		if (it->srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL)
			wait_for_stream(stream);
	}
	return CUDA_SUCCESS;
}
