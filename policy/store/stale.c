/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/stale.h"

#include <string.h>

#include "base/format.h"
#include "base/quantity.h"

static bool differs(const char *field, const char *stored, const char *current,
		    struct ct_error *why)
{
	if (strcmp(stored, current) == 0)
		return false;
	ct_error_set(why, "the %s differs: measured with '%s', now '%s'", field, stored, current);
	return true;
}

bool ct_gpu_differs(const struct ct_gpu *stored, const struct ct_gpu *gpu, struct ct_error *why)
{
	return differs("GPU name", stored->name, gpu->name, why) ||
	       differs("CUDA version", ct_cuda_text(stored->cuda).text,
		       ct_cuda_text(gpu->cuda).text, why) ||
	       differs("kernel driver", stored->driver, gpu->driver, why) ||
	       differs("CPU", stored->cpu, gpu->cpu, why);
}

bool ct_entry_is_stale(const struct ct_entry *entry, const struct ct_gpu *gpu,
		       const struct ct_config *config, int64_t now_s, struct ct_error *why)
{
	const struct ct_origin *stored;
	struct ct_origin wanted;

	if (!entry) {
		ct_error_set(why, "there is no entry for this GPU under this CUDA version");
		return true;
	}
	stored = &entry->origin;
	if (gpu && ct_gpu_differs(&stored->gpu, gpu, why))
		return true;
	if (gpu && !*stored->settings) {
		ct_error_set(why,
			     "it does not record the probe's settings (fitted from a recording?)");
		return true;
	}
	/*
	 * With no GPU there is nothing to measure again, so missing settings or time are no fault.
	 */
	ct_config_describe_probe(config, &wanted);
	if (*stored->settings &&
	    differs("set of probe settings", stored->settings, wanted.settings, why))
		return true;
	if (gpu && !ct_entry_has_host_threads(entry)) {
		ct_error_set(why, "pinning and memcpy were not measured");
		return true;
	}
	if (config->max_age_us && (gpu || stored->time_s) &&
	    now_s - stored->time_s > (int64_t)(config->max_age_us / CT_SECOND)) {
		ct_error_set(why, "it is older than max_age, %s",
			     ct_duration_text(config->max_age_us).text);
		return true;
	}
	return false;
}
