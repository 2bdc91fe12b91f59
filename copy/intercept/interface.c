/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/intercept/interface.h"

#include <dlfcn.h>

#include "copy/host/pinned.h"
#include "copy/host/pinned_ranges.h"
#include "copy/host_memory.h"
#include "copy/intercept/host_copies.h"
#include "copy/intercept/intercept.h"
#include "copy/intercept/promises.h"
#include "copy/start.h"

static void context_has_ended(void)
{
	ct_pinned_release_orphans();
	ct_pinned_ranges_prune();
}

static CUresult host_alloc(void **memory, size_t bytes, unsigned flags)
{
	return ct_host_alloc(memory, bytes, flags, true);
}

static void correct_mapping_size(CUdeviceptr address, size_t *bytes)
{
	if (*bytes % CT_HUGE_PAGE_BYTES && ct_pinned_overlaps((void *)address, 1))
		*bytes += -*bytes % CT_HUGE_PAGE_BYTES;
}

/* These sanitizers have to see each copy whole, on the thread that asked for it. */
static bool copies_are_watched(void)
{
	bool are_watched = dlsym(RTLD_DEFAULT, "__tsan_init") || dlsym(RTLD_DEFAULT, "__msan_init");

	dlerror(); /* it is not the program's error */
	return are_watched;
}

const struct ct_interface *copytune_private_interface(void)
{
	static const struct ct_interface interface = {
		.copy = ct_intercept_copy,
		.bypass_bytes = ct_intercept_bypass_bytes,
		.stream_may_write_host = ct_promises_note_host_writer,
		.context_was_made = ct_intercept_new_context,
		.context_has_ended = context_has_ended,
		.host_alloc = host_alloc,
		.host_free = ct_host_free,
		.host_register = ct_host_register,
		.host_unregister = ct_host_unregister,
		.correct_mapping_size = correct_mapping_size,
		.move_memory = ct_intercept_memmove,
		.read_file = ct_intercept_pread,
	};

	if (!ct_start())
		return NULL;
	if (ct_environment.tunes_memcpy && !copies_are_watched())
		ct_host_note_ranges();
	return &interface;
}
