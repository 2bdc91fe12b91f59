/* SPDX-License-Identifier: Apache-2.0 */
/* copytune fit */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/entry.h"
#include "policy/store/rollback.h"

static const char *output_path;

static int fit_recording(struct ct_recording *recording, struct ct_store *store,
			 struct ct_error *error)
{
	struct ct_entry_update update;
	int status;

	if (!*recording->origin.method)
		ct_text_copy(recording->origin.method, sizeof(recording->origin.method),
			     "fitted from a recording");
	status = ct_fit_into(store, recording, NULL, &update, error);
	if (status == 0) {
		const struct ct_entry *entry =
			ct_policy_find(&store->policy, &recording->origin.gpu);

		printf("From a recording: ");
		ct_entry_print(entry, &update);
		ct_entry_warn(-1, entry, NULL);
	}
	free(update.changes.items);
	return status;
}

static int run(struct ct_error *error)
{
	struct ct_store store = { .lock_fd = -1 };
	struct ct_samples samples = { 0 };
	int status = 0;

	for (int i = 0; ct_operands[i] && !status; i++)
		status = ct_store_spare(output_path, ct_operands[i], error);
	if (status == 0 && output_path)
		status = ct_store_open(&store, output_path, CT_LOCK_WAIT_US, error);
	for (int i = 0; ct_operands[i] && !status; i++)
		status = ct_samples_read(ct_operands[i], &samples, error);
	for (size_t i = 0; i < samples.count && !status; i++)
		status = fit_recording(&samples.recordings[i], &store, error);
	if (status == 0 && output_path)
		status = ct_store_commit(&store, error);
	if (status == 0 && output_path) {
		ct_hold_end(output_path);
		ct_notice("wrote %s", output_path);
	} else if (status == 0) {
		ct_notice("nothing is written without --output");
	}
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
