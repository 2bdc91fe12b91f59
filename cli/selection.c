/* SPDX-License-Identifier: Apache-2.0 */
#include "cli/selection.h"

#include <math.h>

#include "base/format.h"
#include "cli/command.h"
#include "cli/json.h"

int ct_config_with_devices(const char *path, const char *devices, struct ct_config *config,
			   struct ct_error *error)
{
	int status = ct_config_read(path, config, error);

	if (status || !devices)
		return status;
	config->gpus.count = 0;
	return ct_blame_option("device", ct_config_set(config, "gpus", devices, error), error);
}

int ct_selection_status(const struct ct_selection *selection, const char *devices,
			const struct ct_results *results, struct ct_error *error)
{
	const struct ct_inventory *inventory = &results->inventory;
	const char *missing = NULL;
	bool any = false;
	int status = 0;

	for (size_t i = 0; i < selection->count; i++) {
		bool found = false;

		for (int ordinal = 0; ordinal < inventory->count; ordinal++)
			found |= ct_selection_name_matches(selection->names[i], ordinal,
							   inventory->gpus[ordinal].uuid);
		any |= found;
		missing = found ? missing : selection->names[i];
	}
	if (missing && (devices || !any))
		status = ct_fail(error, EX_UNAVAILABLE,
				 "there is no GPU '%s' among the %d visible; see 'nvidia-smi -L'",
				 missing, inventory->count);
	for (int i = 0; i < inventory->count; i++) /* EX_TEMPFAIL is the greatest */
		status = CT_MAX(status, results->gpus[i].status);
	return status;
}

void ct_json_gpu(int ordinal, const struct ct_gpu *gpu)
{
	ct_json_number("ordinal", ordinal >= 0 ? (double)ordinal : NAN);
	ct_json_string("uuid", gpu->uuid);
	ct_json_string("pci", gpu->pci);
	ct_json_string("name", gpu->name);
	ct_json_string("cuda", ct_cuda_text(gpu->cuda).text);
}
