/* SPDX-License-Identifier: Apache-2.0 */
/* Where libcopytune-preload is, from where this program is, so that the tree can be moved. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/run/run.h"

#define LIBRARY "libcopytune-preload.so"

static bool find_library(struct ct_path *found)
{
	static const char *const places[] = { CT_LIBDIR_FROM_BINDIR, "../run/.libs" };
	struct ct_path self = { "" }, path;

	if (readlink("/proc/self/exe", self.text, sizeof(self.text) - 1) <= 0)
		return false;
	for (size_t i = 0; i < CT_LENGTH(places); i++) {
		snprintf(path.text, sizeof(path.text), "%.*s%s/" LIBRARY,
			 (int)(basename(self.text) - self.text), self.text, places[i]);
		if (realpath(path.text, found->text))
			return true;
	}
	return false;
}

/* What is there stays first: a sanitizer insists on that, and an allocator gains by it. */
static int append(const char *variable, const char *item, struct ct_error *error)
{
	const char *old = getenv(variable);
	char *value;
	int failed;

	if (asprintf(&value, "%s%s%s", old ? old : "", old && *old ? ":" : "", item) < 0)
		return ct_fail_memory(error);
	failed = setenv(variable, value, 1);
	free(value);
	return failed ? ct_fail_memory(error) : 0;
}

int ct_run_preload(struct ct_error *error)
{
	const char *preloaded = getenv("LD_PRELOAD");
	struct ct_path path;

	if (preloaded && strstr(preloaded, LIBRARY))
		return 0;
	if (!find_library(&path))
		return ct_fail(error, EX_OSFILE,
			       LIBRARY " is not in " CT_LIBDIR_FROM_BINDIR
				       " from this program's folder; install copytune again");
	if (strpbrk(path.text, ":;"))
		return ct_fail(error, EX_OSFILE,
			       "%s: the loader cannot take a path with ':' or ';'; move copytune",
			       path.text);
	if (!strchr(path.text, ' '))
		return append("LD_PRELOAD", path.text, error);
	/* A space ends an item there, but not in the search path. */
	*strrchr(path.text, '/') = '\0';
	return append("LD_LIBRARY_PATH", path.text, error) ? EX_OSERR
							   : append("LD_PRELOAD", LIBRARY, error);
}
