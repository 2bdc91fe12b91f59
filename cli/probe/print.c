/* SPDX-License-Identifier: Apache-2.0 */
/* What a probe says when it is done. */
#include <string.h>

#include "base/warning.h"
#include "cli/gpu_table.h"
#include "cli/json.h"
#include "cli/probe/probe.h"
#include "cli/selection.h"
#include "probe/measure/missing.h"

static const char *outcome_of(const struct ct_probe *probe, int ordinal)
{
	const struct ct_gpu_result *result = &probe->results.gpus[ordinal];

	if (result->status)
		return result->status == EX_TEMPFAIL && !result->has_failed ? "skipped" : "failed";
	if (ct_probe_is_held(probe, ordinal))
		return "held";
	return result->output.length ? "measured" : "current";
}

static void print_json(const struct ct_probe *probe, int ordinal, const struct ct_gpu *gpu,
		       const struct ct_entry *entry)
{
	const struct ct_gpu_result *result = &probe->results.gpus[ordinal];
	const struct ct_health health = ct_health_judge(entry, gpu);

	ct_json_begin_object(NULL);
	ct_json_gpu(ordinal, gpu);
	ct_json_string("outcome", outcome_of(probe, ordinal));
	ct_json_string("message", result->message.message);
	if (entry && result->status == 0)
		ct_entry_json(entry,
			      probe->gpus[ordinal].recording ? &probe->gpus[ordinal].update : NULL);
	ct_faults_json(entry, &health);
	ct_json_end_object();
}

static void print_row(const struct ct_probe *probe, int ordinal, const struct ct_gpu *gpu,
		      const struct ct_entry *entry)
{
	const struct ct_health health = ct_health_judge(entry, ordinal < 0 ? NULL : gpu);

	ct_gpu_table_row(ordinal, gpu, entry, entry ? entry->threshold : COPYTUNE_DEFAULT_THRESHOLD,
			 &health, ordinal < 0 ? "" : outcome_of(probe, ordinal));
}

static void print_detail(const struct ct_probe *probe, int ordinal, const struct ct_gpu *gpu,
			 const struct ct_entry *entry)
{
	if (ordinal < 0 || !probe->gpus[ordinal].recording || !entry)
		return;
	printf("\n%s: ", ct_gpu_label(ordinal, gpu).text);
	ct_entry_print(entry, &probe->gpus[ordinal].update);
	if (*probe->results.gpus[ordinal].message.message)
		printf("  %-13s %s\n", "was stale", probe->results.gpus[ordinal].message.message);
}

/* These go to standard error, which is what a health check logs. */
static void print_notices(const struct ct_probe *probe, int ordinal, const struct ct_gpu *gpu,
			  const struct ct_entry *entry)
{
	if (ordinal >= 0 && probe->results.gpus[ordinal].status)
		ct_notice("%s is not measured: %s", ct_gpu_label(ordinal, gpu).text,
			  probe->results.gpus[ordinal].message.message);
	else if (ordinal >= 0 && !probe->json && ct_probe_is_held(probe, ordinal))
		ct_notice("%s is " CT_HELD, ct_gpu_label(ordinal, gpu).text);
	if (!probe->json || (ordinal >= 0 && probe->gpus[ordinal].recording))
		ct_entry_warn(ordinal, entry, ordinal < 0 ? NULL : gpu);
}

/* Calls `print` for each selected GPU, and in text also for each missing one, with ordinal -1. */
static void print_each(const struct ct_probe *probe,
		       void (*print)(const struct ct_probe *probe, int ordinal,
				     const struct ct_gpu *gpu, const struct ct_entry *entry))
{
	const struct ct_inventory *inventory = &probe->results.inventory;
	const struct ct_policy *policy = &probe->store.policy;

	for (int i = 0; i < inventory->count; i++)
		if (probe->results.gpus[i].is_selected)
			print(probe, i, &inventory->gpus[i],
			      ct_policy_find(policy, &inventory->gpus[i]));
	for (size_t i = 0; i < policy->entry_count && !probe->json; i++)
		if (ct_is_missing_here(&policy->entries[i]))
			print(probe, -1, &policy->entries[i].origin.gpu, &policy->entries[i]);
}

static void print_text(const struct ct_probe *probe)
{
	int count = 0;

	for (int i = 0; i < probe->results.inventory.count; i++)
		count += probe->results.gpus[i].is_selected;
	if (count == 0)
		return;
	ct_gpu_table_header();
	print_each(probe, print_row);
	if (probe->options->verbose || count == 1)
		print_each(probe, print_detail);
	fflush(stdout);
	print_each(probe, print_notices);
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
		print_each(probe, print_json);
		ct_json_end_array();
		print_each(probe, print_notices);
		ct_missing_json(&probe->store.policy);
		ct_json_begin_array("warnings");
		for (size_t i = 0; ct_warning(i); i++)
			ct_json_string(NULL, ct_warning(i));
		ct_json_end_array();
		ct_json_end_object();
		return;
	}
	print_text(probe);
	if (probe->written) {
		ct_notice("wrote %s", probe->path.text);
		warn_if_overruled(probe);
	} else if (probe->options->dry_run && status == 0) {
		ct_notice("dry run: %s is left as it was", probe->path.text);
	}
}
