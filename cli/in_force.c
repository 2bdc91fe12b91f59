/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/in_force.h"

#include <stdio.h>
#include <string.h>

#include "base/format.h"

bool ct_in_force_path(const char *named, struct ct_path *path)
{
	if (!named)
		return ct_locate_policy(path);
	snprintf(path->text, sizeof(path->text), "%s", named);
	return true;
}

int ct_in_force_load(const char *named, struct ct_in_force *in_force, struct ct_error *error)
{
	int status;

	*in_force = (struct ct_in_force){ 0 };
	in_force->exists = ct_in_force_path(named, &in_force->path);
	status = ct_environment_threshold(&in_force->environment, error);
	if (status == 0 && in_force->exists)
		status = ct_policy_read(in_force->path.text, &in_force->policy, error);
	return status;
}

void ct_kept_samples_path(const char *policy_path, const struct ct_gpu *gpu, struct ct_path *path)
{
	const char *slash = strrchr(policy_path, '/');

	snprintf(path->text, sizeof(path->text), "%.*ssamples/%s-cuda-%s.csv",
		 slash ? (int)(slash + 1 - policy_path) : 0, policy_path, gpu->uuid,
		 ct_cuda_text(gpu->cuda).text);
}
