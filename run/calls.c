/* SPDX-License-Identifier: Apache-2.0 */
/* A wrapper for each entry point, and the symbol by which linked programs reach it. */
#include "run/calls.h"

#define DRIVER(form) CT_AS(form, entry->driver) CT_ARGUMENTS(form)

static CUresult after_lookup(CUresult result, const char *name, void **address)
{
	if (result == CUDA_SUCCESS && address)
		*address = ct_wrap_lookup(name, *address);
	return result;
}

static CUresult after_creation(CUresult result, const CUcontext *context)
{
	if (result == CUDA_SUCCESS && ct_library())
		ct_library()->context_was_made(*context);
	return result;
}

static CUresult after_end(CUresult result)
{
	if (ct_loaded_library)
		ct_loaded_library->context_has_ended();
	return result;
}

static void before_host_function(void)
{
	if (ct_library())
		ct_library()->stream_may_write_host();
}

static bool is_primary_active(CUdevice device)
{
	static _Atomic(CUresult(*)(CUdevice device, unsigned *flags, int *active)) get_state;
	unsigned flags;
	int active = 1;

	if (!get_state)
		get_state = ct_driver_symbol("cuDevicePrimaryCtxGetState");
	if (get_state)
		get_state(device, &flags, &active);
	return active;
}

/* Only the first call to retain a primary context creates it. Later, kernels may be running. */
static CUresult retain(const struct ct_entry_point *entry, CUcontext *context, CUdevice device)
{
	return is_primary_active(device) ? DRIVER(retain) : after_creation(DRIVER(retain), context);
}

/* Only a reset or the last release ends it. */
static CUresult end_primary(const struct ct_entry_point *entry, CUdevice device)
{
	CUresult result = DRIVER(end_primary);

	return is_primary_active(device) ? result : after_end(result);
}

/* Another library that wraps cuMemFreeHost may hand our memory straight to the driver. */
static bool may_allocate(void)
{
	static atomic_bool is_known, is_sole_wrapper;

	if (!is_known) {
		is_sole_wrapper = ct_is_sole_wrapper(&ct_entry_points[CT_AT_cuMemFreeHost]);
		is_known = true;
	}
	return is_sole_wrapper && ct_library();
}

static CUresult after_query(CUresult result, unsigned count, const int *attributes, void **values,
			    CUdeviceptr address)
{
	for (unsigned i = 0; result == CUDA_SUCCESS && i < count; i++)
		if (attributes[i] == CU_POINTER_ATTRIBUTE_MAPPING_SIZE && values[i] &&
		    ct_loaded_library)
			ct_loaded_library->correct_mapping_size(address, values[i]);
	return result;
}

#define REPLACE(form, member)                                                                      \
	(ct_library() ? ct_library()->member CT_ARGUMENTS(form) : DRIVER(form))

#define ALLOCATE(form, flags)                                                                      \
	(may_allocate() ? ct_library()->host_alloc(memory, bytes, flags) : DRIVER(form))

#define BATCH(...)                                                                                 \
	ct_on_batch(entry,                                                                         \
		    &(struct ct_batch_arguments){ dsts, srcs, sizes, count, attributes, firsts,    \
						  attribute_count, stream, __VA_ARGS__ })

#define BATCH_OF_ONE                                                                               \
	ct_on_batch(entry, &(struct ct_batch_arguments){ &dst, &src, &bytes, 1, attributes,        \
							 &(size_t){ 0 }, 1, stream,                \
							 CT_BATCH_OF_ONE, NULL })

#define BATCH_3D(count, ...)                                                                       \
	ct_on_batch_3d(entry, &(struct ct_batch_3d_arguments){ count, operations, flags, stream,   \
							       __VA_ARGS__ })

#define PEER(contract, stream)                                                                     \
	ct_on_peer(entry, contract, dst, src, bytes, (CUcontext[]){ dst_context, src_context },    \
		   stream)

/* Even inspecting a short copy would slow a loop of such copies by up to a tenth. */
#define UNLESS_SHORT(form, body) (bytes && bytes <= ct_bypass_bytes ? DRIVER(form) : (body))

#define SINGLE(form, contract, stream)                                                             \
	UNLESS_SHORT(form, ct_on_copy(entry, contract, dst, src, bytes, stream))

#define BODY_copy SINGLE(copy, CT_SYNCHRONOUS, NULL)
#define BODY_copy_async SINGLE(copy_async, CT_ASYNCHRONOUS, stream)
#define BODY_copy_2d ct_on_copy_2d(entry, CT_SYNCHRONOUS, copy, NULL)
#define BODY_copy_2d_async ct_on_copy_2d(entry, CT_ASYNCHRONOUS, copy, stream)
#define BODY_copy_3d ct_on_copy_3d(entry, CT_SYNCHRONOUS, copy, false, NULL)
#define BODY_copy_3d_async ct_on_copy_3d(entry, CT_ASYNCHRONOUS, copy, false, stream)
#define BODY_peer UNLESS_SHORT(peer, PEER(CT_SYNCHRONOUS, NULL))
#define BODY_peer_async UNLESS_SHORT(peer_async, PEER(CT_ASYNCHRONOUS, stream))
#define BODY_peer_3d ct_on_copy_3d(entry, CT_SYNCHRONOUS, copy, true, NULL)
#define BODY_peer_3d_async ct_on_copy_3d(entry, CT_ASYNCHRONOUS, copy, true, stream)
#define BODY_attributed UNLESS_SHORT(attributed, BATCH_OF_ONE)
#define BODY_attributed_3d BATCH_3D(1, CT_BATCH_OF_ONE, NULL)
#define BODY_batch_3d_12 BATCH_3D(count, CT_BATCH_12, failed)
#define BODY_batch_3d_13 BATCH_3D(count, CT_BATCH_13, NULL)
#define BODY_batch_12 BATCH(CT_BATCH_12, failed)
#define BODY_batch_13 BATCH(CT_BATCH_13, NULL)
#define BODY_host_function (before_host_function(), DRIVER(host_function))
#define BODY_host_function_2 (before_host_function(), DRIVER(host_function_2))
#define BODY_get_address after_lookup(DRIVER(get_address), name, address)
#define BODY_get_address_2 after_lookup(DRIVER(get_address_2), name, address)
#define BODY_retain retain(entry, context, device)
#define BODY_create_2 after_creation(DRIVER(create_2), context)
#define BODY_create_3 after_creation(DRIVER(create_3), context)
#define BODY_create_4 after_creation(DRIVER(create_4), context)
#define BODY_destroy after_end(DRIVER(destroy))
#define BODY_end_primary end_primary(entry, device)
#define BODY_host_alloc ALLOCATE(host_alloc, flags)
#define BODY_alloc_host ALLOCATE(alloc_host, 0)
#define BODY_free_host REPLACE(free_host, host_free)
#define BODY_host_register REPLACE(host_register, host_register)
#define BODY_host_unregister REPLACE(host_unregister, host_unregister)
#define BODY_get_attribute after_query(DRIVER(get_attribute), 1, &attribute, &value, address)
#define BODY_get_attributes after_query(DRIVER(get_attributes), count, attributes, values, address)

#define DEFINE(symbol, form, ...)                                                                  \
	static CUresult wrap_##symbol CT_PARAMETERS(form)                                          \
	{                                                                                          \
		const struct ct_entry_point *entry = &ct_entry_points[CT_AT_##symbol];             \
                                                                                                   \
		return BODY_##form;                                                                \
	}                                                                                          \
                                                                                                   \
	CUresult symbol CT_PARAMETERS(form);                                                       \
	CUresult symbol CT_PARAMETERS(form)                                                        \
	{                                                                                          \
		struct ct_entry_point *entry = &ct_entry_points[CT_AT_##symbol];                   \
		void *next = entry->linked ? entry->linked : ct_link(entry);                       \
                                                                                                   \
		return next ? CT_AS(form, next) CT_ARGUMENTS(form) : CUDA_ERROR_NOT_INITIALIZED;   \
	}

/* The driver fixes which parameters are const. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
CT_WRAPPED_CALLS(DEFINE)

#define ROW(symbol, form, routes_, stream)                                                         \
	{ .name = #symbol,                                                                         \
	  .wrapper = (void *)wrap_##symbol,                                                        \
	  .routes = (routes_),                                                                     \
	  .default_stream = (stream) },

struct ct_entry_point ct_entry_points[CT_ENTRY_POINT_END] = { CT_WRAPPED_CALLS(ROW) };
