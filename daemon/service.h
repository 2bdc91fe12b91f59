/* SPDX-License-Identifier: Apache-2.0 */
/* When to probe, and what to tell the service manager. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct ct_service_options {
	const char *program;     /* copytune */
	const char *config_path; /* or NULL */
	bool exit_if_locked_out, exit_without_gpu;
};

/* Runs until SIGTERM or SIGINT. */
int ct_service_run(const struct ct_service_options *options, struct ct_error *error);
