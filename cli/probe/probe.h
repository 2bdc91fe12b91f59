/* SPDX-License-Identifier: Apache-2.0 */
/* The parts of `copytune probe`. */
#pragma once

#include "cli/summary.h"
#include "cli/worker.h"
#include "policy/store/rollback.h"

struct ct_probe_options {
	const char *device, *output, *samples, *dry_run, *if_stale, *full, *force, *budget, *config,
		*format;
};

struct ct_probe {
	const struct ct_probe_options *options;
	struct ct_config config;
	struct ct_path path;
	struct ct_store store;
	struct ct_hold hold; /* never on without --if-stale */
	struct ct_results results;
	struct {
		const struct ct_recording *recording; /* NULL unless it was measured */
		struct ct_samples samples;
		struct ct_entry_update update;
		bool is_held;
	} gpus[CT_MAX_GPUS];
	bool json, written;
};

/* The job's work, for which `context` is the probe. It changes only the worker's copy of that. */
int ct_probe_gpu(void *context, struct ct_session *session, FILE *output, struct ct_error *message);

/* As ct_fit_into(), for what that recorded. */
int ct_probe_fit(struct ct_probe *probe, const struct ct_recording *recording,
		 struct ct_entry_update *update, struct ct_error *error);

void ct_probe_print(const struct ct_probe *probe, int status, const struct ct_error *error);
