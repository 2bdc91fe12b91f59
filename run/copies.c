/* SPDX-License-Identifier: Apache-2.0 */
/* Describes each form of copy call as a struct ct_driver_call. */
#include <stdint.h>

#include "copy/batch/rows.h"
#include "run/calls.h"

static struct ct_driver_call describe(const struct ct_entry_point *entry, enum ct_contract contract,
				      CUstream stream,
				      CUresult (*run)(const struct ct_driver_call *call),
				      const void *arguments)
{
	return (struct ct_driver_call){
		.contract = contract,
		.strategy = COPYTUNE_STRATEGY_LOOP,
		.routes = entry->routes,
		.stream = stream ? stream : entry->default_stream,
		.run = run,
		.function = entry->driver,
		.given_stream = stream,
		.arguments = arguments,
	};
}

static CUresult intercept(const struct ct_driver_call *call)
{
	const struct ct_interface *library = ct_library();

	return library ? library->copy(call) : call->run(call);
}

static CUresult run_single(const struct ct_driver_call *call)
{
	const struct ct_batch *it = &call->batch;

	if (call->contract == CT_SYNCHRONOUS)
		return CT_AS(copy, call->function)(*it->dsts, *it->srcs, *it->sizes);
	return CT_AS(copy_async, call->function)(*it->dsts, *it->srcs, *it->sizes,
						 call->given_stream);
}

CUresult ct_on_copy(const struct ct_entry_point *entry, enum ct_contract contract, void *dst,
		    const void *src, size_t bytes, CUstream stream)
{
	struct ct_driver_call call = describe(entry, contract, stream, run_single, NULL);

	call.batch = (struct ct_batch){ .dsts = &dst, .srcs = &src, .sizes = &bytes, .count = 1 };
	return intercept(&call);
}

static CUresult run_2d(const struct ct_driver_call *call)
{
	if (call->contract == CT_SYNCHRONOUS)
		return CT_AS(copy_2d, call->function)(call->arguments);
	return CT_AS(copy_2d_async, call->function)(call->arguments, call->given_stream);
}

/* One side of a 2D copy. */
struct side {
	int type;
	const void *host, *device;
	size_t x_bytes, y, pitch;
};

/* Where its first row starts; NULL if it has no addresses, or the driver may refuse it. */
static char *first_row(struct side side, size_t width)
{
	uintptr_t start = (uintptr_t)(side.type == CU_MEMORYTYPE_HOST ? side.host : side.device);

	if ((side.type != CU_MEMORYTYPE_HOST && side.type != CU_MEMORYTYPE_DEVICE &&
	     side.type != CU_MEMORYTYPE_UNIFIED) ||
	    !start || side.pitch >= CT_PITCH_LIMIT_BYTES || side.y >= CT_PITCH_LIMIT_BYTES ||
	    width > side.pitch || side.x_bytes > side.pitch - width)
		return NULL;
	return (char *)(start + side.y * side.pitch + side.x_bytes);
}

CUresult ct_on_copy_2d(const struct ct_entry_point *entry, enum ct_contract contract,
		       const CUDA_MEMCPY2D *copy, CUstream stream)
{
	static const unsigned by_source[] = { [CU_MEMORYTYPE_HOST] = CT_UPLOADS | CT_ON(UNKNOWN),
					      [CU_MEMORYTYPE_DEVICE] = CT_DOWNLOADS | CT_ON(D2D),
					      [CU_MEMORYTYPE_UNIFIED] = CT_ON_ANY };
	static const unsigned by_destination[] = { [CU_MEMORYTYPE_HOST] =
							   CT_DOWNLOADS | CT_ON(UNKNOWN),
						   [CU_MEMORYTYPE_DEVICE] = CT_UPLOADS | CT_ON(D2D),
						   [CU_MEMORYTYPE_UNIFIED] = CT_ON_ANY };
	struct ct_driver_call call = describe(entry, contract, stream, run_2d, copy);
	struct ct_strided strided;
	char *dst, *src;
	size_t bytes;

	if (!copy || __builtin_mul_overflow(copy->WidthInBytes, copy->Height, &bytes))
		return run_2d(&call);
	call.batch = (struct ct_batch){ .count = 1, .total_bytes = bytes };
	src = first_row((struct side){ copy->srcMemoryType, copy->srcHost, copy->srcDevice,
				       copy->srcXInBytes, copy->srcY, copy->srcPitch },
			copy->WidthInBytes);
	dst = first_row((struct side){ copy->dstMemoryType, copy->dstHost, copy->dstDevice,
				       copy->dstXInBytes, copy->dstY, copy->dstPitch },
			copy->WidthInBytes);
	if (src && dst) {
		ct_strided_init(&strided, dst, copy->dstPitch, src, copy->srcPitch,
				copy->WidthInBytes, copy->Height);
		call.routes = by_source[copy->srcMemoryType] & by_destination[copy->dstMemoryType];
		call.batch = strided.batch;
	}
	return intercept(&call);
}

static CUresult run_batch(const struct ct_driver_call *call)
{
	const struct ct_batch_arguments *it = call->arguments;

	if (it->is_from_12)
		return CT_AS(batch_12, call->function)(it->dsts, it->srcs, it->sizes, it->count,
						       it->attributes, it->firsts,
						       it->attribute_count, it->failed, it->stream);
	return CT_AS(batch_13, call->function)(it->dsts, it->srcs, it->sizes, it->count,
					       it->attributes, it->firsts, it->attribute_count,
					       it->stream);
}

/*
 * A contract is known only if the attributes are valid, have no location hint, and agree on order.
 */
static enum ct_contract contract_of(const struct ct_batch_arguments *it)
{
	for (size_t i = 0; i < it->attribute_count; i++) {
		const CUmemcpyAttributes *each = &it->attributes[i];

		if (each->srcAccessOrder != it->attributes->srcAccessOrder ||
		    each->srcLocHint.type || each->dstLocHint.type ||
		    each->flags & ~CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE ||
		    it->firsts[i] >= it->count ||
		    (i ? it->firsts[i] <= it->firsts[i - 1] : it->firsts[i] != 0))
			return CT_NOT_UNDERSTOOD;
	}
	switch (it->attributes->srcAccessOrder) {
	case CU_MEMCPY_SRC_ACCESS_ORDER_STREAM:
		return CT_IN_STREAM_ORDER;
	case CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL:
		return CT_DURING_CALL;
	case CU_MEMCPY_SRC_ACCESS_ORDER_ANY:
		return CT_IN_ANY_ORDER;
	default:
		return CT_NOT_UNDERSTOOD;
	}
}

CUresult ct_on_batch(const struct ct_entry_point *entry, const struct ct_batch_arguments *arguments)
{
	struct ct_driver_call call =
		describe(entry, CT_NOT_UNDERSTOOD, arguments->stream, run_batch, arguments);

	if (!arguments->dsts || !arguments->srcs || !arguments->sizes || !arguments->attributes ||
	    !arguments->firsts || !arguments->attribute_count ||
	    arguments->attribute_count > arguments->count || call.stream == CU_STREAM_LEGACY)
		return run_batch(&call);
	/* Some drivers refuse stream 0 even in the per-thread form. */
	if (arguments->stream)
		call.contract = contract_of(arguments);
	call.strategy =
		arguments->attributes->flags ? COPYTUNE_STRATEGY_OVERLAP : COPYTUNE_STRATEGY_BATCH;
	call.batch = (struct ct_batch){ .dsts = arguments->dsts,
					.srcs = arguments->srcs,
					.sizes = arguments->sizes,
					.count = arguments->count };
	return intercept(&call);
}
