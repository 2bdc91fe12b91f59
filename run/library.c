/* SPDX-License-Identifier: Apache-2.0 */
/* libcopytune-cuda, which is loaded only once a program uses CUDA. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "run/calls.h"

#define LIBRARY "libcopytune-cuda.so.1"

static atomic_bool was_tried;

_Atomic(const struct ct_interface *) ct_loaded_library;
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
const struct ct_interface *ct_library(void)
{
	const struct ct_interface *(*get_interface)(void) = NULL;
	const char *failure;
	void *library;

	if (was_tried)
		return ct_loaded_library;
	library = open_library();
	if (library)
		get_interface = dlvsym(library, "copytune_private_interface", CT_PRIVATE_VERSION);
	failure = dlerror();
	if (get_interface)
		ct_loaded_library = get_interface();
	if (ct_loaded_library)
		ct_bypass_bytes = ct_loaded_library->bypass_bytes();
	if (!atomic_exchange(&was_tried, true) && !get_interface)
		fprintf(stderr,
			"copytune: copies are not tuned, for want of the " LIBRARY
			" of " PACKAGE_STRING ": %s\n",
			failure);
	return ct_loaded_library;
}
