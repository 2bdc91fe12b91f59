/* copytune probe */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/format.h"
#include "base/output.h"
#include "base/quantity.h"
#include "cli/command.h"
#include "cli/in_force.h"
#include "cli/json.h"
#include "cli/selection.h"
#include "cli/summary.h"
#include "cli/worker.h"

/* Long enough for another probe of eight GPUs to finish. */
#define LOCK_WAIT_US (2 * CT_MINUTE)

static struct {
	const char *device, *output, *samples, *dry_run, *if_stale, *force, *budget, *config,
		*format;
} options;

struct probe {
	struct ct_config config;
	struct ct_path path;
	struct ct_store store;
	struct ct_probe_results results;
	struct ct_change changes[CT_MAX_GPUS];
	bool json, written;
};

static int read_settings(struct probe *probe, struct ct_error *error)
{
	int status = ct_parse_format(options.format, &probe->json, error);

	if (status == 0)
		status = ct_config_with_devices(options.config, options.device, &probe->config,
						error);
	if (status == 0 && options.budget)
		status = ct_blame_option(
			"budget",
			ct_config_set(&probe->config, "time_budget", options.budget, error), error);
	if (status == 0 && options.samples)
		status = ct_output_check(options.samples, error);
	return status;
}

static int open_store(struct probe *probe, struct ct_error *error)
{
	struct ct_error unused;

	if (options.output)
		snprintf(probe->path.text, sizeof(probe->path.text), "%s", options.output);
	else
		ct_store_default_path(&probe->path);
	if (ct_output_spare(options.samples, probe->path.text, error))
		return EX_USAGE;
	if (options.dry_run) {
		ct_policy_read(probe->path.text, &probe->store.policy, &unused);
		return 0;
	}
	if (!options.output)
		ct_output_make_folders(probe->path.text);
	return ct_store_open(&probe->store, probe->path.text, LOCK_WAIT_US, error);
}

/* Writes the policy if it, or what it carries of the configuration, has changed. */
static int store(struct probe *probe, bool changed, struct ct_error *error)
{
	int status = ct_policy_configure(&probe->store.policy, &probe->config.configured, &changed,
					 error);

	if (status || !changed || options.dry_run)
		return status;
	status = ct_store_commit(&probe->store, error);
	probe->written |= status == 0;
	return status;
}

/* Writes the samples of the GPUs from `first` up to `end` that have any. */
static int write_samples(const char *path, const struct ct_gpu_result *first,
			 const struct ct_gpu_result *end, struct ct_error *error)
{
	struct ct_draft draft;

	if (ct_draft_begin(&draft, path, false, error))
		return EX_CANTCREAT;
	for (; first < end; first++)
		if (first->outcome == CT_MEASURED)
			ct_recording_print(draft.stream, first->samples.recordings);
	return ct_draft_commit(&draft, error);
}

/* They are for `query --explain` and `report`; the policy is good without them. */
static void keep_samples(const struct probe *probe, const struct ct_gpu_result *result)
{
	struct ct_error error;
	struct ct_path path;

	ct_kept_samples_path(probe->path.text, &result->gpu, &path);
	ct_output_make_folders(path.text);
	if (write_samples(path.text, result, result + 1, &error))
		ct_notice("warning: %s", error.message);
}

static int fit_and_store(struct probe *probe, struct ct_error *error)
{
	const struct ct_gpu_result *gpus = probe->results.gpus;
	bool measured = false;
	int status = 0;

	for (int i = 0; i < probe->results.count && !status; i++) {
		if (gpus[i].outcome == CT_MEASURED) {
			measured = true;
			status = ct_fit_into(&probe->store.policy, gpus[i].samples.recordings,
					     &probe->changes[i], error);
		}
	}
	if (status || !measured)
		return status;
	if (options.samples)
		status = write_samples(options.samples, gpus, gpus + probe->results.count, error);
	if (status == 0)
		status = store(probe, true, error);
	for (int i = 0; i < probe->results.count && !status && !options.output && !options.dry_run;
	     i++)
		if (gpus[i].outcome == CT_MEASURED)
			keep_samples(probe, &gpus[i]);
	return status;
}

static int measure(struct probe *probe, struct ct_error *error)
{
	const struct ct_probe_plan plan = {
		.config = &probe->config,
		.stored = &probe->store.policy,
		.if_stale = options.if_stale,
		.force = options.force,
		.private_fd = probe->store.lock_fd,
	};
	/* A set threshold must reach clients even if there is no GPU, or its driver hangs. */
	int status = options.if_stale ? store(probe, false, error) : 0;

	if (status == 0)
		status = ct_probe_all(&plan, &probe->results, error);
	return status ? status : fit_and_store(probe, error);
}

static int status_of_gpus(const struct probe *probe, struct ct_error *error)
{
	static struct ct_inventory seen;
	int status = 0;

	seen.count = probe->results.count;
	for (int i = 0; i < seen.count; i++) {
		seen.gpus[i] = probe->results.gpus[i].gpu;
		status = ct_worse_status(status, probe->results.gpus[i].status);
	}
	return ct_worse_status(
		status, ct_selection_check(&probe->config.gpus, options.device, &seen, error));
}

static void print_text(const struct probe *probe, const struct ct_gpu_result *result,
		       const struct ct_entry *entry, int ordinal)
{
	if (result->outcome == CT_CURRENT) {
		printf("GPU %d: %s, CUDA %s: current, threshold %s\n", ordinal, result->gpu.name,
		       ct_cuda_text(result->gpu.cuda).text,
		       ct_threshold_text(entry->threshold).text);
		return;
	}
	printf("GPU %d: ", ordinal);
	ct_summary_print(entry, result->samples.recordings, &probe->changes[ordinal]);
	if (*result->message.message)
		printf("  %-13s %s\n", "was stale", result->message.message);
}

static void print_json(const struct probe *probe, const struct ct_gpu_result *result,
		       const struct ct_entry *entry, int ordinal)
{
	static const char *const outcomes[] = { [CT_MEASURED] = "measured",
						[CT_CURRENT] = "current",
						[CT_SKIPPED] = "skipped",
						[CT_FAILED] = "failed" };

	ct_json_begin_object(NULL);
	ct_json_gpu(ordinal, &result->gpu);
	ct_json_string("outcome", outcomes[result->outcome]);
	ct_json_string("message", result->message.message);
	if (entry)
		ct_summary_json(entry, result->samples.recordings, &probe->changes[ordinal]);
	ct_json_end_object();
}

static void print_gpus(const struct probe *probe)
{
	for (int i = 0; i < probe->results.count; i++) {
		const struct ct_gpu_result *result = &probe->results.gpus[i];
		const struct ct_entry *entry =
			result->status ? NULL : ct_policy_find(&probe->store.policy, &result->gpu);

		if (result->outcome == CT_UNSELECTED)
			continue;
		if (probe->json)
			print_json(probe, result, entry, i);
		else if (entry)
			print_text(probe, result, entry, i);
		if (result->status)
			ct_notice("GPU %d (%s) is not measured: %s", i, result->gpu.name,
				  result->message.message);
		else if (entry && result->outcome == CT_MEASURED)
			ct_summary_warn(entry, result->samples.recordings);
	}
}

/* Says what keeps clients from getting the measured threshold. */
static void warn_if_overruled(const struct probe *probe)
{
	const struct ct_policy *policy = &probe->store.policy;
	struct ct_path in_force;

	if (!options.output && ct_locate_policy(&in_force) &&
	    strcmp(in_force.text, probe->path.text) != 0)
		ct_notice("warning: clients read %s first; set COPYTUNE_POLICY=%s for them",
			  in_force.text, probe->path.text);
	if (policy->typed.is_set || policy->configured.threshold.is_set ||
	    policy->configured.gpu_count)
		ct_notice(
			"a threshold that was set overrules the measured one; see 'copytune show'");
}

static void print(const struct probe *probe, int status, const struct ct_error *error)
{
	if (probe->json) {
		ct_json_begin_object(NULL);
		ct_json_string("policy", probe->path.text);
		ct_json_bool("written", probe->written);
		ct_json_size("status", (size_t)status);
		ct_json_string("error", status ? error->message : NULL);
		ct_json_begin_array("gpus");
		print_gpus(probe);
		ct_json_end_array();
		ct_json_end_object();
		return;
	}
	print_gpus(probe);
	fflush(stdout);
	if (probe->written) {
		ct_notice("wrote %s", probe->path.text);
		warn_if_overruled(probe);
	} else if (options.dry_run && status == 0) {
		ct_notice("dry run: %s is left as it was", probe->path.text);
	}
}

static int run(char *const *operands, int operand_count, struct ct_error *error)
{
	static struct probe probe = { .store.lock_fd = -1 };
	int status = read_settings(&probe, error);

	(void)operands, (void)operand_count;
	if (status == 0)
		status = open_store(&probe, error);
	if (status == 0)
		status = measure(&probe, error);
	if (status == 0) {
		*error->message = '\0';
		status = status_of_gpus(&probe, error);
	}
	print(&probe, status, error);

	for (int i = 0; i < probe.results.count; i++)
		ct_samples_free(&probe.results.gpus[i].samples);
	ct_store_close(&probe.store);
	ct_config_free(&probe.config);
	return status;
}

const struct ct_command ct_probe_command = {
	.name = "probe",
	.summary = "Measure this host's GPUs and write the policy",
	.options =
		(const struct ct_option[]){
			{ "device", "GPU", CT_DEVICE_HELP, &options.device, true },
			{ "output", "FILE", "write this policy, not the host's", &options.output,
			  false },
			{ "samples", "FILE", "write the measurements too, as CSV", &options.samples,
			  false },
			{ "dry-run", NULL, "leave the policy as it is", &options.dry_run, false },
			{ "if-stale", NULL, "measure only GPUs whose entry is missing or stale",
			  &options.if_stale, false },
			{ "force", NULL, CT_FORCE_HELP, &options.force, false },
			{ "budget", "SECONDS", "measure each GPU for this long", &options.budget,
			  false },
			{ "config", "FILE", CT_CONFIG_HELP, &options.config, false },
			{ "format", "text|json", "how to print the results", &options.format,
			  false },
			{ 0 },
		},
	.run = run,
};
