/* What `probe` and `verify` share in going through the GPUs. */
#pragma once

#include "probe/measure/inventory.h"

#define CT_DEVICE_HELP "only this GPU, by ordinal or UUID; may be repeated"
#define CT_FORCE_HELP "measure even a GPU that is in use"

/* Reads the configuration; `devices` is --device, which replaces its `gpus`, or NULL. */
int ct_config_with_devices(const char *path, const char *devices, struct ct_config *config,
			   struct ct_error *error);

/*
 * Fails if --device names a GPU that is not there. A configuration may serve unlike hosts, so it
 * need only name one that is.
 */
int ct_selection_check(const struct ct_selection *selection, const char *devices,
		       const struct ct_inventory *inventory, struct ct_error *error);

/* The exit status for two GPUs together. "Try later" prevails, since a retry can still help. */
int ct_worse_status(int a, int b);

/* Adds the members that say which GPU to the open JSON object. */
void ct_json_gpu(int ordinal, const struct ct_gpu *gpu);
