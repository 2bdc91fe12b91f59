/* SPDX-License-Identifier: Apache-2.0 */
/* copytune probe */
#include "cli/probe/probe.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/output.h"
#include "base/warning.h"
#include "cli/command.h"
#include "cli/in_force.h"
#include "cli/selection.h"
#include "policy/store/retire.h"
#include "probe/fit/renew.h"
#include "probe/measure/host.h"
#include "probe/measure/missing.h"

static struct ct_probe_options options;

static int read_settings(struct ct_probe *probe, struct ct_error *error)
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

int ct_probe_open_store(struct ct_probe *probe, struct ct_error *error)
{
	struct ct_error unused;

	if (probe->options->output)
		snprintf(probe->path.text, sizeof(probe->path.text), "%s", probe->options->output);
	else
		ct_store_default_path(&probe->path);
	if (ct_store_spare(probe->path.text, probe->options->samples, error))
		return EX_USAGE;
	if (probe->options->dry_run) {
		ct_policy_read(probe->path.text, &probe->store.policy, &unused);
		return 0;
	}
	if (!probe->options->output)
		ct_output_make_folders(probe->path.text);
	return ct_store_open(&probe->store, probe->path.text, CT_LOCK_WAIT_US, error);
}

/* Writes the policy if it, or what it carries of the configuration, has changed. */
static int store(struct ct_probe *probe, bool changed, struct ct_error *error)
{
	int status = ct_policy_configure(&probe->store.policy, &probe->config.configured, &changed,
					 error);

	if (status || !changed || probe->options->dry_run)
		return status;
	status = ct_store_commit(&probe->store, error);
	probe->written |= status == 0;
	return status;
}

/* Writes the samples of the GPUs from `first` up to `end` that have any. */
static int write_samples(const struct ct_probe *probe, const char *path, int first, int end,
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
static void keep_samples(const struct ct_probe *probe, int ordinal)
{
	struct ct_error error;
	struct ct_path path;

	ct_kept_samples_path(probe->path.text, &probe->gpus[ordinal].recording->origin.gpu, &path);
	ct_output_make_folders(path.text);
	if (write_samples(probe, path.text, ordinal, ordinal + 1, &error))
		ct_warn("warning: %s", error.message);
}

static void forget_samples(const struct ct_entry *entry, const void *context)
{
	const struct ct_probe *probe = context;
	struct ct_error unused;
	struct ct_path path;

	/* Only a true UUID, and so no other path, was ever part of such a name. */
	if (probe->options->output || probe->options->dry_run ||
	    ct_uuid_check(entry->origin.gpu.uuid, &unused))
		return;
	ct_kept_samples_path(probe->path.text, &entry->origin.gpu, &path);
	unlink(path.text);
}

static bool retire_absent(struct ct_probe *probe)
{
	struct ct_origin here = { 0 };
	const struct ct_presence presence = {
		.host = here.host,
		.owns_nameless = !probe->options->output,
		.gpus = probe->results.inventory.gpus,
		.gpu_count = (size_t)probe->results.inventory.count,
		.sees_every_gpu = !getenv("CUDA_VISIBLE_DEVICES"),
		.now_s = time(NULL),
		.max_age_s = (int64_t)(probe->config.max_age_us / CT_SECOND),
	};

	ct_host_name(here.host, sizeof(here.host));
	return ct_policy_retire_absent(&probe->store.policy, &presence, forget_samples, probe);
}

static bool is_any_held(const struct ct_probe *probe)
{
	const struct ct_inventory *inventory = &probe->results.inventory;

	for (int i = 0; i < inventory->count; i++)
		if (ct_probe_is_held(probe, i))
			return true;
	return false;
}

/* No entry can be fitted without the batch call, and the old entry must not pass for healthy. */
static int store_failure(struct ct_probe *probe, int ordinal, struct ct_error *error)
{
	unsigned dropped = probe->results.gpus[ordinal].dropped;
	struct ct_entry *entry =
		ct_policy_find(&probe->store.policy, &probe->results.inventory.gpus[ordinal]);

	if (!entry || (dropped & CT_BATCH_CALLS) != CT_BATCH_CALLS)
		return 0;
	entry->dropped |= dropped;
	return store(probe, true, error);
}

/*
 * Stores each GPU's entry when it arrives, so that it survives if the probe is killed. Every commit
 * keeps the file that the store was opened with as the previous policy, so a rollback undoes them
 * all.
 */
static int store_gpu(void *context, int ordinal, struct ct_error *error)
{
	struct ct_probe *probe = context;
	struct ct_gpu_result *result = &probe->results.gpus[ordinal];
	struct ct_samples *samples = &probe->gpus[ordinal].samples;
	int status;

	if (result->status)
		return store_failure(probe, ordinal, error);
	if (result->output.length == 0)
		return 0;
	if (ct_samples_parse(&result->output, samples, &result->message)) {
		result->status = EX_UNAVAILABLE;
		return 0;
	}
	probe->gpus[ordinal].recording = samples->recordings;
	status = ct_probe_fit(probe, samples->recordings, &probe->gpus[ordinal].update, error);
	if (status == 0 && probe->options->samples)
		status = write_samples(probe, probe->options->samples, 0,
				       probe->results.inventory.count, error);
	if (status == 0)
		status = store(probe, true, error);
	if (status || probe->options->dry_run)
		return status;
	if (!is_any_held(probe))
		ct_hold_end(probe->path.text);
	if (!probe->options->output && !ct_recording_is_check(samples->recordings))
		keep_samples(probe, ordinal);
	return 0;
}

int ct_probe_run(struct ct_probe *probe, struct ct_error *error)
{
	const struct ct_worker_task task = {
		.config = &probe->config,
		.force = probe->options->force,
		.private_fd = probe->store.lock_fd,
		.deadline_us = probe->deadline_us,
		.work = probe->work,
		.on_result = store_gpu,
		.context = probe,
	};
	bool changed;
	int status = 0;

	if (probe->options->if_stale) {
		if (access(probe->path.text, F_OK) == 0 && !probe->store.unreadable)
			ct_hold_read(&probe->hold, probe->path.text, &probe->store.policy);
		/* What is configured must reach clients even if there is no GPU, or its driver
		 * hangs. */
		status = store(probe, false, error);
	}
	if (status == 0)
		status = ct_worker_run(&task, &probe->results, error);
	if (status)
		return status;
	changed = ct_inventory_note_missing(&probe->results.inventory, &probe->store.policy);
	/* Not sooner: the worker may have checked a GPU against an entry that this removes. */
	if (!is_any_held(probe) && (retire_absent(probe) || changed))
		status = store(probe, true, error);
	return status;
}

static int run(struct ct_error *error)
{
	static struct ct_probe probe = { .options = &options,
					 .work = ct_probe_gpu,
					 .store.lock_fd = -1 };
	int status = read_settings(&probe, error);

	if (status == 0)
		status = ct_probe_open_store(&probe, error);
	if (status == 0)
		status = ct_probe_run(&probe, error);
	if (status == 0) {
		*error->message = '\0';
		status = ct_selection_status(&probe.config.gpus, options.device, &probe.results,
					     error);
	}
	ct_probe_print(&probe, status, error);

	for (int i = 0; i < probe.results.inventory.count; i++) {
		ct_samples_free(&probe.gpus[i].samples);
		free(probe.gpus[i].update.changes.items);
	}
	ct_policy_free(&probe.hold.rejected);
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
			{ "full", NULL, "measure everything, even where a quick check would do",
			  &options.full, false },
			{ "force", NULL, CT_FORCE_HELP, &options.force, false },
			{ "budget", "SECONDS", "measure each GPU for this long", &options.budget,
			  false },
			{ "verbose", NULL, "print each measured GPU in detail", &options.verbose,
			  false },
			{ "config", "FILE", CT_CONFIG_HELP, &options.config, false },
			{ "format", "text|json", "how to print the results", &options.format,
			  false },
			{ 0 },
		},
	.run = run,
};
