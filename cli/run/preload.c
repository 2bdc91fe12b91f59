/* SPDX-License-Identifier: Apache-2.0 */
/* Where libcopytune-preload is, from where this program is, so that the tree can be moved. */
#include "cli/run/preload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/run/run.h"

#define LIBRARY "libcopytune-preload.so"
#define WRAPPERS "libcopytune-wrappers.so"

/* LIBRARY loads WRAPPERS from its own folder. The loader gives no error if it is missing. */
static bool has_wrappers(const char *library)
{
	struct ct_path path;

	snprintf(path.text, sizeof(path.text), "%.*s" WRAPPERS, (int)(basename(library) - library),
		 library);
	return access(path.text, R_OK) == 0;
}

static bool find_library(struct ct_path *found)
{
	static const char *const places[] = { CT_LIBDIR_FROM_BINDIR, "../run/.libs" };
	struct ct_path self = { "" }, path;

	if (readlink("/proc/self/exe", self.text, sizeof(self.text) - 1) <= 0)
		return false;
	for (size_t i = 0; i < CT_LENGTH(places); i++) {
		snprintf(path.text, sizeof(path.text), "%.*s%s/" LIBRARY,
			 (int)(basename(self.text) - self.text), self.text, places[i]);
		if (realpath(path.text, found->text) && has_wrappers(found->text))
			return true;
	}
	return false;
}

/* Whether an item of a list, which is not terminated, is `wanted` or another path to LIBRARY. */
static bool is_ours(const char *item, int length, const char *wanted)
{
	struct ct_path path;

	snprintf(path.text, sizeof(path.text), "%.*s", length, item);
	return !strcmp(path.text, wanted) || !strcmp(basename(path.text), LIBRARY);
}

/* What is there stays first: a sanitizer insists on that, and an allocator gains by it. */
static int add_to_list(const char *variable, const char *separators, const char *wanted,
		       ct_variable_setter *set, struct ct_error *error)
{
	const char *item = getenv(variable);
	bool is_listed = false;
	char *value = NULL;
	size_t size;
	FILE *list = open_memstream(&value, &size);
	int status;

	if (!list)
		return ct_fail_memory(error);
	while (item && *item) {
		int length = (int)strcspn(item, separators);

		if (is_ours(item, length, wanted)) {
			is_listed = true;
			fputs(wanted, list);
		} else {
			fprintf(list, "%.*s", length, item);
		}
		item += length;
		if (*item) {
			fputc(':', list); /* the one separator that a shell needs no quotes for */
			item++;
		}
	}
	if (!is_listed)
		fprintf(list, "%s%s", ftell(list) ? ":" : "", wanted);
	status = fclose(list) ? ct_fail_memory(error) : set(variable, value, error);
	free(value);
	return status;
}

int ct_preload_environment(ct_variable_setter *set, struct ct_error *error)
{
	struct ct_path path;
	int status;

	if (!find_library(&path))
		return ct_fail(error, EX_OSFILE,
			       LIBRARY " or " WRAPPERS " is not in " CT_LIBDIR_FROM_BINDIR
				       " from this program's folder; install copytune again");
	if (strpbrk(path.text, ":;"))
		return ct_fail(error, EX_OSFILE,
			       "%s: the loader cannot take a path with ':' or ';'; move copytune",
			       path.text);
	if (!strchr(path.text, ' '))
		return add_to_list("LD_PRELOAD", ": ", path.text, set, error);
	/* A space ends an item there, but not in the search path. */
	*strrchr(path.text, '/') = '\0';
	status = add_to_list("LD_LIBRARY_PATH", ":;", path.text, set, error);
	return status ? status : add_to_list("LD_PRELOAD", ": ", LIBRARY, set, error);
}

static int set_here(const char *name, const char *value, struct ct_error *error)
{
	return setenv(name, value, 1) ? ct_fail_memory(error) : 0;
}

int ct_run_preload(struct ct_error *error)
{
	return ct_preload_environment(set_here, error);
}
