/* copytune fit */
#include "base/output.h"
#include "base/quantity.h"
#include "cli/command.h"
#include "cli/summary.h"

#define LOCK_WAIT_US CT_MINUTE

static const char *output_path;

static int fit_recording(struct ct_recording *recording, struct ct_policy *policy,
			 struct ct_error *error)
{
	const struct ct_entry *entry;
	struct ct_change change;
	int status;

	if (!*recording->origin.method)
		ct_text_copy(recording->origin.method, sizeof(recording->origin.method),
			     "fitted from a recording");
	status = ct_fit_into(policy, recording, &change, error);
	if (status)
		return status;
	entry = ct_policy_find(policy, &recording->origin.gpu);
	printf("From a recording: ");
	ct_summary_print(entry, recording, &change);
	ct_summary_warn(entry, recording);
	return 0;
}

static int run(struct ct_error *error)
{
	struct ct_store store = { .lock_fd = -1 };
	struct ct_samples samples = { 0 };
	int status = 0;

	for (int i = 0; ct_operands[i] && !status; i++)
		status = ct_output_spare(output_path, ct_operands[i], error);
	if (status == 0 && output_path)
		status = ct_store_open(&store, output_path, LOCK_WAIT_US, error);
	for (int i = 0; ct_operands[i] && !status; i++)
		status = ct_samples_read(ct_operands[i], &samples, error);
	for (size_t i = 0; i < samples.count && !status; i++)
		status = fit_recording(&samples.recordings[i], &store.policy, error);
	if (status == 0 && output_path)
		status = ct_store_commit(&store, error);
	if (status == 0 && output_path)
		ct_notice("wrote %s", output_path);
	else if (status == 0)
		ct_notice("nothing is written without --output");
	ct_samples_free(&samples);
	ct_store_close(&store);
	return status;
}

const struct ct_command ct_fit_command = {
	.name = "fit",
	.operands = "SAMPLES...",
	.summary = "Make a policy from recorded measurements",
	.options =
		(const struct ct_option[]){
			{ "output", "FILE", "merge the entries into this policy", &output_path,
			  false },
			{ 0 },
		},
	.run = run,
};
