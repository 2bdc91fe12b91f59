/* SPDX-License-Identifier: Apache-2.0 */
/* libcopytune-cuda, which is loaded once a program uses CUDA, unless another library hooks that. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>

#include "base/text.h"
#include "copy/stats/shared.h"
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

void ct_note_other_hook(const void *address)
{
	static atomic_bool is_noted;
	struct ct_shared *runs[CT_MAX_RUNS];
	Dl_info hook;

	if (!address || atomic_exchange(&is_noted, true) || !dladdr(address, &hook))
		return;
	if (ct_environment_switch("COPYTUNE_LOG", false))
		fprintf(stderr, "copytune: " CT_OTHER_HOOK_FORMAT "\n", hook.dli_fname);
	for (int i = ct_shared_attach(runs, false); i--;) {
		if (!atomic_exchange(&runs[i]->has_other_hook, true))
			ct_text_copy(runs[i]->other_hook, sizeof(runs[i]->other_hook),
				     hook.dli_fname);
		shmdt(runs[i]);
	}
}

/* This cannot wait for a CUDA call, since the other library may take every one. */
__attribute__((constructor)) static void find_other_hook(void)
{
	int saved_errno = errno;

	ct_note_other_hook(ct_other_dlsym());
	errno = saved_errno;
}

/*
 * A library that hooks the driver, such as a GPU limiter, must see the program's own calls and not
 * our replacements. And if it passes calls on to us, ours would come back here without end.
 *
 * This takes no lock, as in lookup.c. Threads that race store the same values.
 */
const struct ct_interface *ct_library(void)
{
	const struct ct_interface *(*get_interface)(void) = NULL;
	const char *failure;
	void *library;

	if (was_tried)
		return ct_loaded_library;
	if (ct_is_driver_hooked()) {
		was_tried = true;
		return NULL;
	}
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
