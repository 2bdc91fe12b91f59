/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of `copytune probe`. */
#pragma once

#include "cli/entry.h"
#include "cli/worker.h"
#include "policy/store/rollback.h"

struct ct_probe_options {
	const char *device, *output, *samples, *dry_run, *if_stale, *full, *force, *budget, *config,
		*format, *verbose;
};

struct ct_probe {
	const struct ct_probe_options *options;
	struct ct_config config;
	/* For the worker's task. The context of `work` is the probe. */
	int (*work)(void *context, struct ct_session *session, FILE *output,
		    struct ct_error *message);
	double deadline_us;

	struct ct_path path;
	struct ct_store store;
	struct ct_hold hold; /* never on without --if-stale */
	struct ct_results results;
	struct {
		const struct ct_recording *recording; /* NULL unless it was measured */
		struct ct_samples samples;
		struct ct_entry_update update;
	} gpus[CT_MAX_GPUS];
	bool json, written;
};

/* A hold covers the entries that it finds, and not one that this probe has just measured. */
static inline bool ct_probe_is_held(const struct ct_probe *probe, int ordinal)
{
	return !probe->gpus[ordinal].recording &&
	       ct_hold_covers(&probe->hold, &probe->results.inventory.gpus[ordinal]);
}

/* Locks the policy's folder, and reads the policy. `options` and `config` must be set. */
int ct_probe_open_store(struct ct_probe *probe, struct ct_error *error);

/* Runs `work` on each GPU, and stores what it measured. Each GPU has a status of its own. */
int ct_probe_run(struct ct_probe *probe, struct ct_error *error);

/* The usual `work`. It changes only the worker's copy of the probe. */
int ct_probe_gpu(void *context, struct ct_session *session, FILE *output, struct ct_error *message);

/* Measures on a session that is already open. */
int ct_probe_measure(struct ct_probe *probe, struct ct_session *session, FILE *output,
		     struct ct_error *message);

/* The least time that opening the session and measuring will take. */
uint64_t ct_probe_least_us(const struct ct_probe *probe, const struct ct_session *session);

/* As ct_fit_into(), for what ct_probe_measure() recorded. */
int ct_probe_fit(struct ct_probe *probe, const struct ct_recording *recording,
		 struct ct_entry_update *update, struct ct_error *error);

void ct_probe_print(const struct ct_probe *probe, int status, const struct ct_error *error);
