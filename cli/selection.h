/* SPDX-License-Identifier: Apache-2.0 */
/* What `probe` and `verify` share in going through the GPUs. */
#pragma once

#include "cli/worker.h"

#define CT_DEVICE_HELP "only this GPU, by ordinal or UUID; may be repeated"
#define CT_FORCE_HELP "measure even a GPU that is in use"

/* Reads the configuration; `devices` is --device, which replaces its `gpus`, or NULL. */
int ct_config_with_devices(const char *path, const char *devices, struct ct_config *config,
			   struct ct_error *error);

/*
 * The exit status for all GPUs together. "Try later" prevails, since a retry can still help. It is
 * a failure if --device names a GPU that is not there. A configuration may serve unlike hosts, so
 * it need only name one that is.
 */
int ct_selection_status(const struct ct_selection *selection, const char *devices,
			const struct ct_results *results, struct ct_error *error);

/* Adds the members that say which GPU to the open JSON object. `ordinal` may be -1. */
void ct_json_gpu(int ordinal, const struct ct_gpu *gpu);
