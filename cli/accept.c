/* SPDX-License-Identifier: Apache-2.0 */
/* copytune accept */
#include <stdio.h>
#include <time.h>

#include "cli/command.h"
#include "cli/gpu_table.h"
#include "cli/in_force.h"
#include "cli/worker.h"
#include "policy/store/store.h"
#include "probe/measure/missing.h"

static const char *policy_path, *name;
static struct ct_inventory inventory;

/* An entry with no address is never missing. The retired entries are removed after `max_age`. */
static void accept_absence(struct ct_policy *policy, struct ct_origin gone)
{
	for (size_t i = 0; i < policy->entry_count; i++) {
		struct ct_entry *entry = &policy->entries[i];

		if (!ct_same_place(&entry->origin, &gone) ||
		    ct_inventory_ordinal(&inventory, &entry->origin.gpu) >= 0)
			continue;
		*entry->origin.gpu.pci = '\0';
		entry->missing_s = 0;
		entry->retired_s = entry->retired_s ? entry->retired_s : time(NULL);
	}
}

/* Writes a line to `said` for each fault that it accepts. */
static void accept_faults(struct ct_policy *policy, struct ct_entry *entry, int ordinal, FILE *said)
{
	const struct ct_gpu *now = ordinal >= 0 ? &inventory.gpus[ordinal] : NULL;
	const struct ct_phrase label = ct_gpu_label(ordinal, now ? now : &entry->origin.gpu);
	const struct ct_health health = ct_health_judge(entry, now);

	for (const struct ct_fault *fault = health.faults; fault < health.faults + health.count;
	     fault++) {
		switch (fault->kind) {
		case CT_FAULT_MISSING:
			/* In a shared policy, that is for the GPU's own host to accept. */
			if (inventory.count && !ct_is_missing_here(entry))
				return;
			accept_absence(policy, entry->origin);
			fprintf(said, "%s: accepted that it is gone\n", label.text);
			return;
		case CT_FAULT_WRONG_BYTES:
			ct_notice("%s: wrong bytes cannot be accepted; after a repair run "
				  "'copytune probe'",
				  label.text);
			break;
		case CT_FAULT_NARROW_LINK:
			fprintf(said, "%s: accepted a link of %zu lanes\n", label.text,
				ct_health_lanes(entry, now));
			break;
		default:
			fprintf(said, "%s: accepted %s at %s GB/s\n", label.text,
				ct_word_name(&ct_routes, fault->route),
				ct_figure_phrase(entry->peak_gb_s[fault->route]).text);
		}
	}
	if (health.count)
		ct_health_accept(entry, now);
}

static int accept_named(struct ct_store *store, FILE *said, struct ct_error *error)
{
	struct ct_policy *policy = &store->policy;
	bool is_known = !name;

	ct_inventory_note_missing(&inventory, policy);
	for (size_t i = 0; i < policy->entry_count; i++) {
		struct ct_entry *entry = &policy->entries[i];
		int ordinal = ct_inventory_ordinal(&inventory, &entry->origin.gpu);
		const struct ct_gpu *gpu =
			ordinal >= 0 ? &inventory.gpus[ordinal] : &entry->origin.gpu;

		/* Other hosts' GPUs have the same addresses, so only a UUID names one of those. */
		if (name && ordinal < 0 && inventory.count && !entry->missing_s &&
		    ct_uuid_compare(name, gpu->uuid) != 0)
			continue;
		if (name && !ct_gpu_is_named(name, ordinal, gpu))
			continue;
		is_known = true;
		accept_faults(policy, entry, ordinal, said);
	}
	if (is_known)
		return 0;
	return ct_fail(error, EX_USAGE,
		       "--gpu: %s has no entry for '%s'; copy an ordinal or a PCI address from "
		       "'copytune show'",
		       store->path, name);
}

/* Says what it has accepted only once that is stored. */
static int accept_and_store(struct ct_store *store, struct ct_error *error)
{
	struct ct_input said = { 0 };
	FILE *stream = open_memstream(&said.text, &said.length);
	int status = stream ? accept_named(store, stream, error) : ct_fail_memory(error);

	if (stream && fclose(stream) != 0)
		status = ct_fail_memory(error);
	if (status == 0 && said.length == 0)
		ct_notice("nothing is unwell that can be accepted, so %s is left as it was",
			  store->path);
	else if (status == 0 && ct_store_commit(store, error))
		status = EX_CANTCREAT;
	if (status == 0 && said.length) {
		fputs(said.text, stdout);
		fflush(stdout);
		ct_notice(CT_RELOAD_ADVICE);
	}
	ct_input_free(&said);
	return status;
}

/* With no GPU, the entries alone are judged. */
static int find_gpus(struct ct_error *error)
{
	struct ct_config config = { 0 };
	struct ct_error why;
	int status = ct_config_read(NULL, &config, error);

	if (status == 0 && ct_find_gpus(&config, &inventory, &why) == EX_TEMPFAIL)
		ct_notice("%s", why.message);
	ct_config_free(&config);
	return status;
}

static int run(struct ct_error *error)
{
	struct ct_store store = { .lock_fd = -1 };
	struct ct_policy readable;
	struct ct_path path;
	int status;

	/* A writer would start afresh where the policy is missing or broken. */
	ct_in_force_path(policy_path, &path);
	status = ct_policy_read(path.text, &readable, error);
	ct_policy_free(&readable);
	if (status == 0)
		status = find_gpus(error);
	if (status == 0)
		status = ct_store_open(&store, path.text, CT_LOCK_WAIT_US, error);
	if (status == 0)
		status = accept_and_store(&store, error);
	ct_store_close(&store);
	return status;
}

const struct ct_command ct_accept_command = {
	.name = "accept",
	.summary = "Stop reporting a slow GPU, a narrow link or a GPU that was removed",
	.options =
		(const struct ct_option[]){
			{ "gpu", "GPU", "only this GPU, by ordinal, PCI address or UUID", &name,
			  false },
			{ "policy", "FILE", CT_CHANGED_POLICY_HELP, &policy_path, false },
			{ 0 },
		},
	.run = run,
};
