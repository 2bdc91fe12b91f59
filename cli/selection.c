#include "cli/selection.h"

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

int ct_selection_check(const struct ct_selection *selection, const char *devices,
		       const struct ct_inventory *inventory, struct ct_error *error)
{
	const char *missing = NULL;
	bool any = false;

	for (size_t i = 0; i < selection->count; i++) {
		bool found = false;

		for (int ordinal = 0; ordinal < inventory->count; ordinal++)
			found |= ct_selection_name_matches(selection->names[i], ordinal,
							   inventory->gpus[ordinal].uuid);
		any |= found;
		missing = found ? missing : selection->names[i];
	}
	if (missing && (devices || !any))
		return ct_fail(error, EX_UNAVAILABLE,
			       "there is no GPU '%s' among the %d visible; see 'nvidia-smi -L'",
			       missing, inventory->count);
	return 0;
}

int ct_worse_status(int a, int b)
{
	return a == EX_TEMPFAIL || b == EX_TEMPFAIL ? EX_TEMPFAIL : CT_MAX(a, b);
}

void ct_json_gpu(int ordinal, const struct ct_gpu *gpu)
{
	ct_json_size("ordinal", (size_t)ordinal);
	ct_json_string("uuid", gpu->uuid);
	ct_json_string("name", gpu->name);
	ct_json_string("cuda", ct_cuda_text(gpu->cuda).text);
}
