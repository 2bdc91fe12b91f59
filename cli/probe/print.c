/* SPDX-License-Identifier: Apache-2.0 */
/* What a probe says when it is done. */
#include <string.h>

#include "base/format.h"
#include "base/warning.h"
#include "cli/gpu_table.h"
#include "cli/json.h"
#include "cli/probe/probe.h"
#include "cli/selection.h"

static const char *outcome_of(const struct ct_gpu_result *result, bool is_held)
{
	if (result->status)
		return result->status == EX_TEMPFAIL && !result->has_failed ? "skipped" : "failed";
	if (is_held)
		return "held";
	return result->output.length ? "measured" : "current";
}

static void print_gpu(const struct ct_probe *probe, int ordinal)
{
	const struct ct_gpu_result *result = &probe->results.gpus[ordinal];
	const struct ct_gpu *gpu = &probe->results.inventory.gpus[ordinal];
	const struct ct_entry *stored = ct_policy_find(&probe->store.policy, gpu);
	const struct ct_entry *entry = result->status ? NULL : stored;
	const struct ct_entry_update *update =
		probe->gpus[ordinal].recording ? &probe->gpus[ordinal].update : NULL;
	const struct ct_health health = ct_health_judge(stored, gpu);
	bool is_held = ct_probe_is_held(probe, ordinal);

	if (probe->json) {
		ct_json_begin_object(NULL);
		ct_json_gpu(ordinal, gpu);
		ct_json_string("outcome", outcome_of(result, is_held));
		ct_json_string("message", result->message.message);
		if (entry)
			ct_summary_json(entry, update);
		ct_faults_json(stored, &health);
		ct_json_end_object();
	} else if (is_held) {
		printf("GPU %d: %s, CUDA %s: " CT_HELD "\n", ordinal, gpu->name,
		       ct_cuda_text(gpu->cuda).text);
		ct_summary_print_health(entry);
	} else if (entry && update) {
		printf("GPU %d: ", ordinal);
		ct_summary_print(entry, update);
		if (*result->message.message)
			printf("  %-13s %s\n", "was stale", result->message.message);
	} else if (entry) {
		printf("GPU %d: %s, CUDA %s: current, threshold %s\n", ordinal, gpu->name,
		       ct_cuda_text(gpu->cuda).text, ct_threshold_text(entry->threshold).text);
		ct_summary_print_health(entry);
	}
	if (result->status)
		ct_notice("GPU %d (%s) is not measured: %s", ordinal, gpu->name,
			  result->message.message);
	else if (entry && update)
		ct_summary_warn(entry);
}

static void print_gpus(const struct ct_probe *probe)
{
	for (int i = 0; i < probe->results.inventory.count; i++)
		if (probe->results.gpus[i].is_selected)
			print_gpu(probe, i);
}

/* Says what keeps clients from getting the measured threshold. */
static void warn_if_overruled(const struct ct_probe *probe)
{
	const struct ct_policy *policy = &probe->store.policy;
	struct ct_path in_force;

	if (!probe->options->output && ct_locate_policy(&in_force) &&
	    strcmp(in_force.text, probe->path.text) != 0)
		ct_notice("warning: clients read %s first; set COPYTUNE_POLICY=%s for them",
			  in_force.text, probe->path.text);
	if (policy->configured.is_disabled)
		ct_notice("the configuration says 'enabled: false', so clients get the fixed rule");
	else if (policy->typed.is_set || policy->configured.threshold.is_set ||
		 policy->configured.gpu_count)
		ct_notice(
			"a threshold that was set overrules the measured one; see 'copytune show'");
}

void ct_probe_print(const struct ct_probe *probe, int status, const struct ct_error *error)
{
	if (probe->json) {
		ct_json_begin_object(NULL);
		ct_json_string("policy", probe->path.text);
		ct_json_bool("written", probe->written);
		ct_json_bool("enabled", !probe->config.configured.is_disabled);
		ct_json_size("status", (size_t)status);
		ct_json_string("error", status ? error->message : NULL);
		ct_json_begin_array("gpus");
		print_gpus(probe);
		ct_json_end_array();
		ct_missing_json(&probe->store.policy);
		ct_json_begin_array("warnings");
		for (size_t i = 0; ct_warning(i); i++)
			ct_json_string(NULL, ct_warning(i));
		ct_json_end_array();
		ct_json_end_object();
		return;
	}
	print_gpus(probe);
	fflush(stdout);
	if (probe->written) {
		ct_notice("wrote %s", probe->path.text);
		warn_if_overruled(probe);
	} else if (probe->options->dry_run && status == 0) {
		ct_notice("dry run: %s is left as it was", probe->path.text);
	}
}
