/* SPDX-License-Identifier: Apache-2.0 */
/* copytune rollback */
#include "policy/store/rollback.h"

#include <stdio.h>

#include "cli/command.h"
#include "cli/diff/changes.h"
#include "cli/in_force.h"

static const char *policy_path;

static int run(struct ct_error *error)
{
	struct ct_policy restored = { 0 };
	struct ct_store store;
	struct ct_path path;
	int status;

	ct_in_force_path(policy_path, &path);
	status = ct_store_open(&store, path.text, CT_LOCK_WAIT_US, error);
	if (status == 0)
		status = ct_store_roll_back(&store, &restored, error);
	if (status == 0) {
		ct_diff_print(&store.policy, &restored, false, error);
		fflush(stdout);
		ct_notice("restored the previous %s, and kept the other as %s" CT_REJECTED,
			  path.text, path.text);
		ct_notice("it is held until 'copytune probe' is run, or the hardware or driver "
			  "changes");
		ct_notice(CT_RELOAD_ADVICE);
	}
	ct_policy_free(&restored);
	ct_store_close(&store);
	return status;
}

const struct ct_command ct_rollback_command = {
	.name = "rollback",
	.summary = "Put the previous policy back",
	.options =
		(const struct ct_option[]){
			{ "policy", "FILE", CT_CHANGED_POLICY_HELP, &policy_path, false },
			{ 0 },
		},
	.run = run,
};
