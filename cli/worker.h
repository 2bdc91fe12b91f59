/*
 * Measuring in a child process, so that a driver that crashes or hangs on one GPU costs only that
 * GPU. The process that writes the policy never loads CUDA.
 */
#pragma once

#include "policy/store/config.h"
#include "probe/samples/samples.h"

enum ct_outcome {
	CT_UNSELECTED,
	CT_MEASURED,
	CT_CURRENT, /* --if-stale, and it is not */
	CT_SKIPPED, /* for now */
	CT_FAILED,
};

struct ct_gpu_result {
	struct ct_gpu gpu;
	enum ct_outcome outcome;
	int status;
	struct ct_error message;   /* why it was skipped, failed or stale; else "" */
	struct ct_samples samples; /* one recording, if measured */
};

struct ct_probe_plan {
	const struct ct_config *config;
	const struct ct_policy *stored;
	bool if_stale, force;
	int private_fd; /* the worker closes it, unless it is -1 */
};

struct ct_probe_results {
	struct ct_gpu_result gpus[CT_MAX_GPUS]; /* by ordinal */
	int count;
};

/* Fails only where there is no GPU to try; each GPU has a status of its own. */
int ct_probe_all(const struct ct_probe_plan *plan, struct ct_probe_results *results,
		 struct ct_error *error);
