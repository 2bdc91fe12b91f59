/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/run/call.h"

#define ROWS 4

CUresult call_with_ends(enum type type, void *function, const CUDA_MEMCPY3D *it, CUstream stream)
{
	const struct ct_copy_end *src = &it->src, *dst = &it->dst;
	const CUDA_MEMCPY2D area = {
		src->x_bytes, src->y,     src->type,         src->host,
		src->device,  src->array, src->pitch,        dst->x_bytes,
		dst->y,       dst->type,  (void *)dst->host, (void *)dst->device,
		dst->array,   dst->pitch, it->WidthInBytes,  it->Height
	};

	switch (type) {
	case rows:
		return ((rows_call *)function)(&area);
	case rows_async:
		return ((rows_async_call *)function)(&area, stream);
	case volume:
		return ((volume_call *)function)(it);
	default:
		return ((volume_async_call *)function)(it, stream);
	}
}

CUresult call_with_operations(enum type type, void *function, CUDA_MEMCPY3D_BATCH_OP *operations,
			      size_t count, CUstream stream)
{
	size_t failed;

	if (type == attributed_3d)
		return ((attributed_3d_call *)function)(operations, 0, stream);
	if (type == batch_3d_12)
		return ((batch_3d_12_call *)function)(count, operations, &failed, 0, stream);
	return ((batch_3d_13_call *)function)(count, operations, 0, stream);
}

static CUmemcpy3DOperand operand_of(const struct ct_copy_end *end, size_t element_bytes)
{
	size_t offset = (end->z * end->height + end->y) * end->pitch + end->x_bytes;

	if (end->type == CU_MEMORYTYPE_ARRAY)
		return (CUmemcpy3DOperand){
			CU_MEMCPY_OPERAND_TYPE_ARRAY,
			.op.array = { end->array, { end->x_bytes / element_bytes, end->y, end->z } }
		};
	return (CUmemcpy3DOperand){ CU_MEMCPY_OPERAND_TYPE_POINTER,
				    .op.ptr = { .ptr = (char *)end->device + offset,
						.rowLength = end->pitch / element_bytes,
						.layerHeight = end->height } };
}

CUDA_MEMCPY3D_BATCH_OP operation_of(const CUDA_MEMCPY3D *it, size_t element_bytes, int order)
{
	return (CUDA_MEMCPY3D_BATCH_OP){ operand_of(&it->src, element_bytes),
					 operand_of(&it->dst, element_bytes),
					 { it->WidthInBytes / element_bytes, it->Height,
					   it->Depth },
					 .srcAccessOrder = order };
}

/* Each row is an entry or an operation. Hints that the driver ignores come with the gaps. */
static CUresult call_with_rows(enum type type, void *function, CUDA_MEMCPY3D row, CUstream stream,
			       int order)
{
	CUmemcpyAttributes attributes = { .srcAccessOrder = order };
	size_t sizes[ROWS], first = 0, failed;
	CUDA_MEMCPY3D_BATCH_OP operations[ROWS];
	const void *srcs[ROWS];
	void *dsts[ROWS];

	if (row.WidthInBytes < row.dst.pitch)
		attributes.dstLocHint.type = CU_MEM_LOCATION_TYPE_DEVICE;
	row.Height = row.Depth = 1;
	for (size_t i = 0; i < ROWS; i++) {
		row.dst.y = row.src.y = i;
		operations[i] = operation_of(&row, 1, order);
		operations[i].dst.op.ptr.locHint = attributes.dstLocHint;
		dsts[i] = operations[i].dst.op.ptr.ptr;
		srcs[i] = operations[i].src.op.ptr.ptr;
		sizes[i] = row.WidthInBytes;
	}
	if (type == batch_12)
		return ((batch_12_call *)function)(dsts, srcs, sizes, ROWS, &attributes, &first, 1,
						   &failed, stream);
	if (type == batch_13)
		return ((batch_13_call *)function)(dsts, srcs, sizes, ROWS, &attributes, &first, 1,
						   stream);
	return call_with_operations(type, function, operations, ROWS, stream);
}

CUresult call_in_form(enum type type, void *function, struct ct_copy_end dst,
		      struct ct_copy_end src, size_t bytes, CUstream stream, size_t gap, int order)
{
	size_t depth = type == rows || type == rows_async ? 1 : 2;
	CUDA_MEMCPY3D it = { src, dst, bytes / ROWS - gap, ROWS / depth, depth };
	CUmemcpyAttributes attributes = { .srcAccessOrder = order };
	CUDA_MEMCPY3D_BATCH_OP operation;
	void *to = (void *)dst.device;

	it.dst.pitch = it.src.pitch = bytes / ROWS;
	it.dst.height = it.src.height = it.Height;
	switch (type) {
	case copy:
		return ((copy_call *)function)(to, src.device, bytes);
	case copy_async:
		return ((copy_async_call *)function)(to, src.device, bytes, stream);
	case peer:
		return ((peer_call *)function)(to, dst.context, src.device, src.context, bytes);
	case peer_async:
		return ((peer_async_call *)function)(to, dst.context, src.device, src.context,
						     bytes, stream);
	case attributed:
		return ((attributed_call *)function)(to, src.device, bytes, &attributes, stream);
	case attributed_3d:
		operation = operation_of(&it, 1, order);
		return call_with_operations(type, function, &operation, 1, stream);
	default:
		return type < batch_12 ? call_with_ends(type, function, &it, stream)
				       : call_with_rows(type, function, it, stream, order);
	}
}
