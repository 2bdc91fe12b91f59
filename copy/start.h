/* SPDX-License-Identifier: Apache-2.0 */
/* What the library does before its first call. */
#pragma once

#include <stdbool.h>

/* Loads the driver and reads the environment, once. False if there is no usable driver. */
bool ct_start(void);

extern struct ct_environment {
	unsigned strategies; /* that are switched on */
	bool always_kernel;  /* an intercepted copy may move to another queue */
	bool only_observes;
} ct_environment __attribute__((visibility("hidden")));
