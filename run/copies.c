/* SPDX-License-Identifier: Apache-2.0 */
/* Describes each form of copy call as a struct ct_driver_call. */
#include "base/macros.h"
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

/* A copy between contexts waits for work in both, so it stays with the driver. */
static void add_contexts(struct ct_driver_call *call, CUcontext dst, CUcontext src)
{
	call->context = dst;
	if (!dst || dst != src)
		call->contract = CT_NOT_UNDERSTOOD;
}

static CUresult run_peer(const struct ct_driver_call *call)
{
	const struct ct_batch *it = &call->batch;
	const CUcontext *contexts = call->arguments;

	return CT_AS(peer, call->function)(*it->dsts, contexts[0], *it->srcs, contexts[1],
					   *it->sizes);
}

static CUresult run_peer_async(const struct ct_driver_call *call)
{
	const struct ct_batch *it = &call->batch;
	const CUcontext *contexts = call->arguments;

	return CT_AS(peer_async, call->function)(*it->dsts, contexts[0], *it->srcs, contexts[1],
						 *it->sizes, call->given_stream);
}

CUresult ct_on_peer(const struct ct_entry_point *entry, enum ct_contract contract, void *dst,
		    const void *src, size_t bytes, const CUcontext dst_and_src[2], CUstream stream)
{
	struct ct_driver_call call = describe(
		entry, contract, stream, contract == CT_SYNCHRONOUS ? run_peer : run_peer_async,
		(const void *)dst_and_src);

	call.batch = (struct ct_batch){ .dsts = &dst, .srcs = &src, .sizes = &bytes, .count = 1 };
	add_contexts(&call, dst_and_src[0], dst_and_src[1]);
	return intercept(&call);
}

static CUresult run_2d(const struct ct_driver_call *call)
{
	if (call->contract == CT_SYNCHRONOUS)
		return CT_AS(copy_2d, call->function)(call->arguments);
	return CT_AS(copy_2d_async, call->function)(call->arguments, call->given_stream);
}

/* The source or the destination of a 2D copy, as that of a 3D copy of one slice. */
#define END_OF(copy, side)                                                                         \
	{                                                                                          \
		.x_bytes = (copy)->side##XInBytes, .y = (copy)->side##Y,                           \
		.type = (copy)->side##MemoryType, .host = (copy)->side##Host,                      \
		.device = (copy)->side##Device, .array = (copy)->side##Array,                      \
		.pitch = (copy)->side##Pitch, .height = (copy)->side##Y + (copy)->Height           \
	}

CUresult ct_on_copy_2d(const struct ct_entry_point *entry, enum ct_contract contract,
		       const CUDA_MEMCPY2D *copy, CUstream stream)
{
	struct ct_driver_call call = describe(entry, contract, stream, run_2d, copy);

	if (!copy)
		return run_2d(&call);
	call.volume = &(CUDA_MEMCPY3D){ END_OF(copy, src), END_OF(copy, dst), copy->WidthInBytes,
					copy->Height, 1 };
	return intercept(&call);
}

static CUresult run_3d(const struct ct_driver_call *call)
{
	return CT_AS(copy_3d, call->function)(call->arguments);
}

static CUresult run_3d_async(const struct ct_driver_call *call)
{
	return CT_AS(copy_3d_async, call->function)(call->arguments, call->given_stream);
}

CUresult ct_on_copy_3d(const struct ct_entry_point *entry, enum ct_contract contract,
		       const CUDA_MEMCPY3D *copy, bool is_peer, CUstream stream)
{
	struct ct_driver_call call = describe(
		entry, contract, stream, contract == CT_SYNCHRONOUS ? run_3d : run_3d_async, copy);

	if (!copy)
		return call.run(&call);
	call.volume = copy;
	if (is_peer)
		add_contexts(&call, copy->dst.context, copy->src.context);
	return intercept(&call);
}

static enum ct_contract contract_of(int access_order)
{
	switch (access_order) {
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

/* The driver refuses the legacy stream, and some drivers stream 0 even in the per-thread form. */
static void begin_attributes(struct ct_driver_call *call, int access_order)
{
	call->strategy = COPYTUNE_STRATEGY_BATCH;
	if (call->given_stream && call->stream != CU_STREAM_LEGACY)
		call->contract = contract_of(access_order);
}

/* A contract is known only if all attributes are valid, and agree on the order. */
static void add_attributes(struct ct_driver_call *call, int access_order, unsigned flags)
{
	if (contract_of(access_order) != call->contract ||
	    flags & ~CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE)
		call->contract = CT_NOT_UNDERSTOOD;
	if (flags)
		call->strategy = COPYTUNE_STRATEGY_OVERLAP;
}

static void add_hint(struct ct_driver_call *call, CUmemLocation hint)
{
	call->has_hints |= hint.type != 0;
	if (hint.type == CU_MEM_LOCATION_TYPE_DEVICE)
		call->highest_hinted_device =
			CT_MAX(call->highest_hinted_device, (unsigned)hint.id);
	if ((unsigned)hint.type > CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT)
		call->contract = CT_NOT_UNDERSTOOD;
}

static CUresult run_batch(const struct ct_driver_call *call)
{
	const struct ct_batch_arguments *it = call->arguments;

	if (it->form == CT_BATCH_OF_ONE)
		return CT_AS(attributed, call->function)(*it->dsts, *it->srcs, *it->sizes,
							 it->attributes, it->stream);
	if (it->form == CT_BATCH_12)
		return CT_AS(batch_12, call->function)(it->dsts, it->srcs, it->sizes, it->count,
						       it->attributes, it->firsts,
						       it->attribute_count, it->failed, it->stream);
	return CT_AS(batch_13, call->function)(it->dsts, it->srcs, it->sizes, it->count,
					       it->attributes, it->firsts, it->attribute_count,
					       it->stream);
}

CUresult ct_on_batch(const struct ct_entry_point *entry, const struct ct_batch_arguments *arguments)
{
	struct ct_driver_call call =
		describe(entry, CT_NOT_UNDERSTOOD, arguments->stream, run_batch, arguments);
	const size_t *firsts = arguments->firsts;

	if (!arguments->dsts || !arguments->srcs || !arguments->sizes || !arguments->attributes ||
	    !firsts || !arguments->attribute_count || arguments->attribute_count > arguments->count)
		return run_batch(&call);
	begin_attributes(&call, arguments->attributes->srcAccessOrder);
	for (size_t i = 0; i < arguments->attribute_count; i++) {
		const CUmemcpyAttributes *each = &arguments->attributes[i];

		add_attributes(&call, each->srcAccessOrder, each->flags);
		add_hint(&call, each->srcLocHint);
		add_hint(&call, each->dstLocHint);
		if (firsts[i] >= arguments->count ||
		    (i ? firsts[i] <= firsts[i - 1] : firsts[i] != 0))
			call.contract = CT_NOT_UNDERSTOOD;
	}
	call.batch = (struct ct_batch){ .dsts = arguments->dsts,
					.srcs = arguments->srcs,
					.sizes = arguments->sizes,
					.count = arguments->count };
	return intercept(&call);
}

static CUresult run_batch_3d(const struct ct_driver_call *call)
{
	const struct ct_batch_3d_arguments *it = call->arguments;

	if (it->form == CT_BATCH_OF_ONE)
		return CT_AS(attributed_3d, call->function)(it->operations, it->flags, it->stream);
	if (it->form == CT_BATCH_12)
		return CT_AS(batch_3d_12, call->function)(it->count, it->operations, it->failed,
							  it->flags, it->stream);
	return CT_AS(batch_3d_13, call->function)(it->count, it->operations, it->flags, it->stream);
}

CUresult ct_on_batch_3d(const struct ct_entry_point *entry,
			const struct ct_batch_3d_arguments *arguments)
{
	struct ct_driver_call call =
		describe(entry, CT_NOT_UNDERSTOOD, arguments->stream, run_batch_3d, arguments);

	if (!arguments->operations || !arguments->count || arguments->flags)
		return run_batch_3d(&call);
	begin_attributes(&call, arguments->operations->srcAccessOrder);
	for (size_t i = 0; i < arguments->count; i++) {
		const CUDA_MEMCPY3D_BATCH_OP *each = &arguments->operations[i];

		add_attributes(&call, each->srcAccessOrder, each->flags);
		if (each->src.type == CU_MEMCPY_OPERAND_TYPE_POINTER)
			add_hint(&call, each->src.op.ptr.locHint);
		if (each->dst.type == CU_MEMCPY_OPERAND_TYPE_POINTER)
			add_hint(&call, each->dst.op.ptr.locHint);
	}
	call.operations = arguments->operations;
	call.batch.count = arguments->count;
	return intercept(&call);
}
