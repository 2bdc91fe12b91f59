/* SPDX-License-Identifier: Apache-2.0 */
/* A wrapper for each entry point, and the symbol by which linked programs reach it. */
#include "run/calls.h"

#define DRIVER(form) CT_AS(form, entry->driver) CT_ARGUMENTS(form)

static CUresult after_lookup(CUresult result, void **address)
{
	if (result == CUDA_SUCCESS && address)
		*address = ct_wrap(*address);
	return result;
}

static CUresult after_creation(CUresult result, const CUcontext *context)
{
	if (result == CUDA_SUCCESS)
		ct_context_was_made(*context);
	return result;
}

/*
 * Only the first call to retain a primary context creates it. After that, kernels may be running.
 */
static CUresult retain(const struct ct_entry_point *entry, CUcontext *context, CUdevice device)
{
	static _Atomic(CUresult(*)(CUdevice device, unsigned *flags, int *active)) get_state;
	unsigned flags;
	int active = 1;

	if (!get_state)
		get_state = ct_driver_symbol("cuDevicePrimaryCtxGetState");
	if (get_state)
		get_state(device, &flags, &active);
	return active ? DRIVER(retain) : after_creation(DRIVER(retain), context);
}

#define BATCH(...)                                                                                 \
	ct_on_batch(entry,                                                                         \
		    &(struct ct_batch_arguments){ dsts, srcs, sizes, count, attributes, firsts,    \
						  attribute_count, stream, __VA_ARGS__ })

/* Even inspecting a short copy would slow a loop of such copies by up to a tenth. */
#define SINGLE(form, contract, stream)                                                             \
	(bytes && bytes <= ct_bypass_bytes ? DRIVER(form)                                          \
					   : ct_on_copy(entry, contract, dst, src, bytes, stream))

#define BODY_copy SINGLE(copy, CT_SYNCHRONOUS, NULL)
#define BODY_copy_async SINGLE(copy_async, CT_ASYNCHRONOUS, stream)
#define BODY_copy_2d ct_on_copy_2d(entry, CT_SYNCHRONOUS, copy, NULL)
#define BODY_copy_2d_async ct_on_copy_2d(entry, CT_ASYNCHRONOUS, copy, stream)
#define BODY_batch_12 BATCH(true, failed)
#define BODY_batch_13 BATCH(false, NULL)
#define BODY_get_address after_lookup(DRIVER(get_address), address)
#define BODY_get_address_2 after_lookup(DRIVER(get_address_2), address)
#define BODY_retain retain(entry, context, device)
#define BODY_create_2 after_creation(DRIVER(create_2), context)
#define BODY_create_3 after_creation(DRIVER(create_3), context)
#define BODY_create_4 after_creation(DRIVER(create_4), context)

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
