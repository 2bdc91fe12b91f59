/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/locate.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static bool exists(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

const char *ct_environment_policy(void)
{
	const char *path = secure_getenv("COPYTUNE_POLICY");

	return path && *path ? path : NULL;
}

bool ct_user_policy(struct ct_path *path)
{
	const char *folder = secure_getenv("XDG_STATE_HOME"), *below = "";

	/* The base directory specification says to ignore a relative path. */
	if (!folder || *folder != '/') {
		folder = secure_getenv("HOME");
		below = "/.local/state";
	}
	return folder && *folder == '/' &&
	       snprintf(path->text, sizeof(path->text), "%s%s/copytune/policy.yaml", folder,
			below) < (int)sizeof(path->text);
}

bool ct_locate_policy(struct ct_path *path)
{
	const char *named = ct_environment_policy();

	if (!named && !exists(CT_SYSTEM_POLICY) && ct_user_policy(path) && exists(path->text))
		return true;
	snprintf(path->text, sizeof(path->text), "%s", named ? named : CT_SYSTEM_POLICY);
	return exists(path->text);
}
