/* SPDX-License-Identifier: Apache-2.0 */
#include "policy/store/stale.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "base/quantity.h"

#define CPUS_KEY " cpus="

void ct_origin_note_cpus(struct ct_origin *origin, unsigned cpus)
{
	size_t length = strlen(origin->settings);

	snprintf(origin->settings + length, sizeof(origin->settings) - length, CPUS_KEY "%u", cpus);
}

/* Undoes ct_origin_note_cpus(). Returns the number, or 0 if there was none. */
static unsigned long take_cpus(struct ct_origin *origin)
{
	char *note = strstr(origin->settings, CPUS_KEY);

	if (!note)
		return 0;
	*note = '\0';
	return strtoul(note + strlen(CPUS_KEY), NULL, 10);
}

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

bool ct_entry_is_outdated(const struct ct_entry *entry, const struct ct_gpu *gpu, unsigned cpus,
			  struct ct_error *why)
{
	struct ct_origin stored = entry->origin;
	unsigned long stored_cpus = take_cpus(&stored);

	if (ct_gpu_differs(&stored.gpu, gpu, why))
		return true;
	if (!ct_entry_has_host_threads(entry))
		ct_error_set(why, "pinning and memcpy were not measured");
	else if (stored_cpus && stored_cpus < cpus)
		ct_error_set(why, "there are more CPUs: measured with %lu, now %u", stored_cpus,
			     cpus);
	else
		return false;
	return true;
}

bool ct_entry_is_stale(const struct ct_entry *entry, const struct ct_gpu *gpu, unsigned cpus,
		       const struct ct_config *config, int64_t now_s, struct ct_error *why)
{
	struct ct_origin stored, wanted;

	if (!entry) {
		ct_error_set(why, "there is no entry for this GPU under this CUDA version");
		return true;
	}
	if (gpu && ct_entry_is_outdated(entry, gpu, cpus, why))
		return true;
	stored = entry->origin;
	take_cpus(&stored);
	if (gpu && !*stored.settings) {
		ct_error_set(why,
			     "it does not record the probe's settings (fitted from a recording?)");
		return true;
	}
	/*
	 * With no GPU there is nothing to measure again, so missing settings or time are no fault.
	 */
	ct_config_describe_probe(config, &wanted);
	if (*stored.settings &&
	    differs("set of probe settings", stored.settings, wanted.settings, why))
		return true;
	if (config->max_age_us && (gpu || stored.time_s) &&
	    now_s - stored.time_s > (int64_t)(config->max_age_us / CT_SECOND)) {
		ct_error_set(why, "it is older than max_age, %s",
			     ct_duration_text(config->max_age_us).text);
		return true;
	}
	return false;
}
