/* SPDX-License-Identifier: Apache-2.0 */
/* copytune accept */
#include <stdio.h>

#include "cli/command.h"
#include "cli/in_force.h"
#include "cli/phrase.h"
#include "policy/store/health.h"
#include "policy/store/store.h"

static const char *policy_path, *uuid;

static int accept_peaks(struct ct_store *store, struct ct_error *error)
{
	static unsigned accepted[CT_POLICY_MAX_ENTRIES];
	struct ct_policy *policy = &store->policy;
	bool is_known = !uuid, changed = false;

	for (size_t i = 0; i < policy->entry_count; i++) {
		if (uuid && ct_uuid_compare(policy->entries[i].origin.gpu.uuid, uuid) != 0)
			continue;
		is_known = true;
		accepted[i] = ct_health_unwell_routes(&policy->entries[i]);
		ct_health_accept(&policy->entries[i], NULL);
		changed |= accepted[i];
	}
	if (!is_known)
		return ct_fail(error, EX_USAGE,
			       "--gpu: %s has no entry for '%s'; copy a UUID from 'copytune show'",
			       store->path, uuid);
	if (!changed) {
		ct_notice("nothing is unwell, so %s is left as it was", store->path);
		return 0;
	}
	if (ct_store_commit(store, error))
		return EX_CANTCREAT;
	for (size_t i = 0; i < policy->entry_count; i++)
		ct_for_each_route_in(route, accepted[i])
			printf("%s: accepted %s at %s GB/s\n",
			       ct_gpu_phrase(&policy->entries[i].origin.gpu).text,
			       ct_word_name(&ct_routes, route),
			       ct_figure_phrase(policy->entries[i].peak_gb_s[route]).text);
	fflush(stdout);
	ct_notice(CT_RELOAD_ADVICE);
	return 0;
}

static int run(struct ct_error *error)
{
	struct ct_store store = { .lock_fd = -1 };
	struct ct_policy readable;
	struct ct_path path;
	int status;

	/* A writer would start afresh where the policy is missing or broken. */
	ct_in_force_path(policy_path, &path);
	status = ct_policy_read(path.text, &readable, error);
	ct_policy_free(&readable);
	if (status == 0)
		status = ct_store_open(&store, path.text, CT_LOCK_WAIT_US, error);
	if (status == 0)
		status = accept_peaks(&store, error);
	ct_store_close(&store);
	return status;
}

const struct ct_command ct_accept_command = {
	.name = "accept",
	.summary = "Let an unwell GPU's low peaks pass, until they fall further",
	.options =
		(const struct ct_option[]){
			{ "gpu", "UUID", "only this GPU", &uuid, false },
			{ "policy", "FILE", CT_CHANGED_POLICY_HELP, &policy_path, false },
			{ 0 },
		},
	.run = run,
};
