/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/run_policy.h"

#include "base/format.h"
#include "policy/store/built_in.h"
#include "policy/store/config.h"

/* A configuration that cannot be read may say `enabled: false`, so it fails. */
static int apply_configuration(struct ct_configured *configured, struct ct_error *error)
{
	struct ct_config config;
	int status = ct_config_read(NULL, &config, error);

	configured->is_disabled |= config.configured.is_disabled;
	/* The policy file may bar the other flag, and one flag must be left. */
	configured->barred |= config.configured.barred & ~CT_BATCH_CALLS;
	ct_config_free(&config);
	return status;
}

static bool allows_built_in(const struct ct_configured *configured, const struct ct_gpu *gpu,
			    bool has_pageable_access, struct ct_error *why_not)
{
	if (configured->is_disabled)
		ct_error_set(why_not, "%s", ct_rule_phrases[CT_RULE_DISABLED]);
	else if (gpu->cuda < CT_CUDA_WITH_BATCH)
		ct_error_set(why_not, CT_OLD_DRIVER_FORMAT, ct_cuda_text(gpu->cuda).text);
	else if (has_pageable_access)
		ct_error_set(why_not, "the built-in policy is not for a GPU that can access "
				      "pageable memory; run 'copytune probe'");
	else
		return true;
	return false;
}

void ct_run_policy_load(struct ct_run_policy *run_policy, const struct ct_gpu *gpu,
			bool has_pageable_access)
{
	struct ct_error unused, *why_not = &run_policy->why_not_built_in;
	struct ct_view *view = &run_policy->view;
	struct ct_override environment;
	struct ct_policy policy = { 0 };
	struct ct_path path;
	bool may_fill;

	*run_policy = (struct ct_run_policy){ .entry.threshold = COPYTUNE_DEFAULT_THRESHOLD };
	if (ct_locate_policy(&path))
		ct_policy_read(path.text, &policy, &unused);
	ct_environment_threshold(&environment, &unused);
	may_fill = apply_configuration(&policy.configured, why_not) == 0 &&
		   allows_built_in(&policy.configured, gpu, has_pageable_access, why_not);

	*view = ct_policy_view(&policy, gpu, environment);
	run_policy->has_entry = view->entry;
	if (view->entry) {
		struct ct_entry *stored = &policy.entries[view->entry - policy.entries];

		run_policy->entry = *stored;
		*stored = (struct ct_entry){ 0 };
	}
	run_policy->uses_built_in = may_fill && ct_built_in_fill(&run_policy->entry);
	view->entry =
		run_policy->has_entry || run_policy->uses_built_in ? &run_policy->entry : NULL;
	ct_policy_free(&policy);
}
