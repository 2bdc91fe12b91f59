/* copytune probe */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/format.h"
#include "base/output.h"
#include "base/quantity.h"
#include "base/warning.h"
#include "cli/command.h"
#include "cli/in_force.h"
#include "cli/json.h"
#include "cli/selection.h"
#include "cli/summary.h"
#include "policy/store/stale.h"
#include "probe/measure/sweep.h"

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
	struct ct_results results;
	struct {
		const struct ct_recording *recording; /* NULL unless it was measured */
		struct ct_samples samples;
		struct ct_change change;
	} gpus[CT_MAX_GPUS];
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
static int write_samples(const struct probe *probe, const char *path, int first, int end,
			 struct ct_error *error)
{
	struct ct_draft draft;

	if (ct_draft_begin(&draft, path, false, error))
		return EX_CANTCREAT;
	for (int i = first; i < end; i++)
		if (probe->gpus[i].recording)
			ct_recording_print(draft.stream, probe->gpus[i].recording);
	return ct_draft_commit(&draft, error);
}

/* They are for `query --explain` and `report`; the policy is good without them. */
static void keep_samples(const struct probe *probe, int ordinal)
{
	struct ct_error error;
	struct ct_path path;

	ct_kept_samples_path(probe->path.text, &probe->results.inventory.gpus[ordinal], &path);
	ct_output_make_folders(path.text);
	if (write_samples(probe, path.text, ordinal, ordinal + 1, &error))
		ct_warn("warning: %s", error.message);
}

static int fit_and_store(struct probe *probe, struct ct_error *error)
{
	int count = probe->results.inventory.count, status = 0;
	bool measured = false;

	for (int i = 0; i < count && !status; i++) {
		struct ct_gpu_result *result = &probe->results.gpus[i];

		if (result->status || result->output.length == 0)
			continue;
		if (ct_samples_parse(&result->output, &probe->gpus[i].samples, &result->message)) {
			result->status = EX_UNAVAILABLE;
			continue;
		}
		measured = true;
		probe->gpus[i].recording = probe->gpus[i].samples.recordings;
		status = ct_fit_into(&probe->store.policy, probe->gpus[i].recording,
				     &probe->gpus[i].change, error);
	}
	if (status || !measured)
		return status;
	if (options.samples)
		status = write_samples(probe, options.samples, 0, count, error);
	if (status == 0)
		status = store(probe, true, error);
	for (int i = 0; i < count && !status && !options.output && !options.dry_run; i++)
		if (probe->gpus[i].recording)
			keep_samples(probe, i);
	return status;
}

/* The samples travel as the text of a samples file, so a probe equals its own replay. */
static int measure_gpu(const void *context, struct ct_session *session, FILE *output,
		       struct ct_error *message)
{
	const struct ct_entry *stored = ct_policy_find(context, session->gpu);
	struct ct_recording recording = { 0 };
	int status;

	if (options.if_stale &&
	    !ct_entry_is_stale(stored, session->gpu, session->config, time(NULL), message))
		return 0;
	status = ct_session_open(session, message);
	if (status == 0)
		status = ct_sweep(session, &recording, message);
	if (status == 0)
		ct_recording_print(output, &recording);
	free(recording.samples);
	return status;
}

static int measure(struct probe *probe, struct ct_error *error)
{
	const struct ct_job job = {
		.config = &probe->config,
		.force = options.force,
		.private_fd = probe->store.lock_fd,
		.work = measure_gpu,
		.context = &probe->store.policy,
	};
	/* A set threshold must reach clients even if there is no GPU, or its driver hangs. */
	int status = options.if_stale ? store(probe, false, error) : 0;

	if (status == 0)
		status = ct_job_run(&job, &probe->results, error);
	return status ? status : fit_and_store(probe, error);
}

static const char *outcome_of(const struct ct_gpu_result *result)
{
	if (result->status)
		return result->status == EX_TEMPFAIL && !result->has_failed ? "skipped" : "failed";
	return result->output.length ? "measured" : "current";
}

static void print_gpu(const struct probe *probe, int ordinal)
{
	const struct ct_gpu_result *result = &probe->results.gpus[ordinal];
	const struct ct_gpu *gpu = &probe->results.inventory.gpus[ordinal];
	const struct ct_entry *entry =
		result->status ? NULL : ct_policy_find(&probe->store.policy, gpu);
	const struct ct_recording *recording = probe->gpus[ordinal].recording;

	if (probe->json) {
		ct_json_begin_object(NULL);
		ct_json_gpu(ordinal, gpu);
		ct_json_string("outcome", outcome_of(result));
		ct_json_string("message", result->message.message);
		if (entry)
			ct_summary_json(entry, recording, &probe->gpus[ordinal].change);
		ct_json_end_object();
	} else if (entry && recording) {
		printf("GPU %d: ", ordinal);
		ct_summary_print(entry, recording, &probe->gpus[ordinal].change);
		if (*result->message.message)
			printf("  %-13s %s\n", "was stale", result->message.message);
	} else if (entry) {
		printf("GPU %d: %s, CUDA %s: current, threshold %s\n", ordinal, gpu->name,
		       ct_cuda_text(gpu->cuda).text, ct_threshold_text(entry->threshold).text);
	}
	if (result->status)
		ct_notice("GPU %d (%s) is not measured: %s", ordinal, gpu->name,
			  result->message.message);
	else if (entry && recording)
		ct_summary_warn(entry, recording);
}

static void print_gpus(const struct probe *probe)
{
	for (int i = 0; i < probe->results.inventory.count; i++)
		if (probe->results.gpus[i].is_selected)
			print_gpu(probe, i);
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
	} else if (options.dry_run && status == 0) {
		ct_notice("dry run: %s is left as it was", probe->path.text);
	}
}

static int run(struct ct_error *error)
{
	static struct probe probe = { .store.lock_fd = -1 };
	int status = read_settings(&probe, error);

	if (status == 0)
		status = open_store(&probe, error);
	if (status == 0)
		status = measure(&probe, error);
	if (status == 0) {
		*error->message = '\0';
		status = ct_selection_status(&probe.config.gpus, options.device, &probe.results,
					     error);
	}
	print(&probe, status, error);

	for (int i = 0; i < probe.results.inventory.count; i++)
		ct_samples_free(&probe.gpus[i].samples);
	ct_results_free(&probe.results);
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
