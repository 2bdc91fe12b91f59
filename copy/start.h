/* SPDX-License-Identifier: Apache-2.0 */
/* What the library does before its first call. */
#pragma once

#include <stdbool.h>

/* Loads the driver and reads the environment, once. False if there is no usable driver. */
bool ct_start(void);

/* Valid after ct_start() has succeeded. */
extern struct ct_environment {
	unsigned strategies; /* that $COPYTUNE_KERNEL and $COPYTUNE_STAGED leave */
	bool always_kernel; /* $COPYTUNE_KERNEL=always: intercepted copies may change their queue */
	bool tunes_pinning; /* $COPYTUNE_PINNING */
	bool tunes_memcpy;  /* $COPYTUNE_MEMCPY */
	bool only_observes; /* $COPYTUNE_OBSERVE */
	bool logs;          /* $COPYTUNE_LOG */
} ct_environment __attribute__((visibility("hidden")));
