/* SPDX-License-Identifier: Apache-2.0 */
/* copytune threshold */
#include <stdio.h>

#include "cli/command.h"
#include "cli/in_force.h"

static const char *policy_path;

static int run(struct ct_error *error)
{
	struct ct_in_force in_force;
	int status = ct_in_force_load(policy_path, &in_force, error);

	if (status == 0)
		printf("%zu\n",
		       ct_policy_view(&in_force.policy, NULL, in_force.environment).threshold);
	ct_policy_free(&in_force.policy);
	return status;
}

const struct ct_command ct_threshold_command = {
	.name = "threshold",
	.summary = "Print the host's threshold in bytes",
	.options =
		(const struct ct_option[]){
			{ "policy", "FILE", CT_POLICY_HELP, &policy_path, false },
			{ 0 },
		},
	.run = run,
};
