/* SPDX-License-Identifier: Apache-2.0 */
/* libcopytune-cuda, which is loaded only once a program uses CUDA. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "run/calls.h"

#define LIBRARY "libcopytune-cuda.so.1"

static _Atomic(CUresult (*)(const struct ct_driver_call *call)) intercept;
static _Atomic(void (*)(CUcontext handle)) context_was_made;
static atomic_bool was_tried;

atomic_size_t ct_bypass_bytes;

/*
 * A process can load only one, so the program's comes first. Else it is the one beside this
 * library.
 */
static void *open_library(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
	struct ct_path path;
	Dl_info self;

	if (library || !dladdr(&was_tried, &self))
		return library;
	snprintf(path.text, sizeof(path.text), "%.*s%s" LIBRARY,
		 (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname,
		 strstr(self.dli_fname, "/run/.libs/") ? "../../copy/.libs/" : "");
	return dlopen(path.text, RTLD_NOW);
}

/* It takes no lock, as in lookup.c. Threads that race store the same values. */
static bool load(void)
{
	size_t (*bypass_bytes)(void) = NULL;
	const char *failure;
	void *library;

	if (was_tried)
		return intercept;
	library = open_library();
	if (library) {
		context_was_made =
			dlvsym(library, "copytune_private_context_was_made", CT_PRIVATE_VERSION);
		bypass_bytes = dlvsym(library, "copytune_private_bypass_bytes", CT_PRIVATE_VERSION);
		intercept = dlvsym(library, "copytune_private_intercept", CT_PRIVATE_VERSION);
	}
	failure = dlerror();
	if (!atomic_exchange(&was_tried, true) && !intercept)
		fprintf(stderr,
			"copytune: copies are not tuned, for want of the " LIBRARY
			" of " PACKAGE_STRING ": %s\n",
			failure);
	if (bypass_bytes)
		ct_bypass_bytes = bypass_bytes();
	return intercept;
}

CUresult ct_intercept(const struct ct_driver_call *call)
{
	return load() ? intercept(call) : call->run(call);
}

void ct_context_was_made(CUcontext handle)
{
	if (load())
		context_was_made(handle);
}
