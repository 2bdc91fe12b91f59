/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/rollback.h"

#include <errno.h>
#include <unistd.h>

#include "policy/store/stale.h"

/* A rollback undoes a measurement, not the configuration: what is switched off stays off. */
static int carry_configuration(const struct ct_store *store, struct ct_policy *restored,
			       struct ct_input *input, struct ct_error *error)
{
	bool changed = false;

	if (store->unreadable || !store->stored.text)
		return 0;
	if (ct_policy_configure(restored, &store->policy.configured, &changed, error))
		return EX_OSERR;
	if (!changed)
		return 0;
	ct_input_free(input);
	return ct_store_text(store, restored, input, error);
}

int ct_store_roll_back(const struct ct_store *store, struct ct_policy *restored,
		       struct ct_error *error)
{
	struct ct_path previous = ct_path_beside(store->path, CT_PREVIOUS);
	struct ct_input input;
	int status;

	*restored = (struct ct_policy){ 0 };
	if (access(previous.text, F_OK) != 0 && errno == ENOENT)
		return ct_fail(
			error, EX_NOINPUT,
			"%s: there is no previous policy, since nothing was measured over it "
			"or it was rolled back already; for the fixed rule, set 'enabled: "
			"false' in the configuration",
			store->path);
	status = ct_input_read(previous.text, CT_POLICY_MAX_BYTES, &input, error);
	if (status == 0)
		status = ct_policy_parse(&input, restored, error);
	if (status == 0)
		status = carry_configuration(store, restored, &input, error);
	if (status == 0)
		status = ct_store_replace(store, &input, CT_REJECTED, error);
	if (status == 0)
		unlink(previous.text);
	ct_input_free(&input);
	return status;
}

void ct_hold_read(struct ct_hold *hold, const char *path, const struct ct_policy *policy)
{
	struct ct_path rejected = ct_path_beside(path, CT_REJECTED);
	struct ct_error unused;

	*hold = (struct ct_hold){ 0 };
	if (!policy || access(rejected.text, F_OK) != 0)
		return;
	hold->policy = policy;
	/* A failure is no error: the policy may have been rejected for being unreadable. */
	ct_policy_read(rejected.text, &hold->rejected, &unused);
}

static bool was_measured_on(const struct ct_policy *policy, const struct ct_gpu *gpu)
{
	const struct ct_entry *entry = ct_policy_find(policy, gpu);
	struct ct_error unused;

	return entry && !ct_gpu_differs(&entry->origin.gpu, gpu, &unused);
}

bool ct_hold_covers(const struct ct_hold *hold, const struct ct_gpu *gpu)
{
	return hold->policy && (!gpu || was_measured_on(hold->policy, gpu) ||
				was_measured_on(&hold->rejected, gpu));
}

void ct_hold_end(const char *path)
{
	unlink(ct_path_beside(path, CT_REJECTED).text);
}
