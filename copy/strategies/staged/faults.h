/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Faults in the program's memory. A handler may fill the page, or jump out of the call, and both
 * work only on the calling thread with no job under way. So where the process has a handler, a
 * piece is moved only if it cannot fault, and otherwise the driver makes the whole copy again.
 */
#pragma once

#include "copy/strategies/staged/layout.h"

/* Whether SIGSEGV or SIGBUS has a handler. If not, a fault on any thread ends the process. */
bool ct_faults_are_handled(void);

/* Has Linux copy one byte of each page of the extent, so that a fault is an error and no signal. */
bool ct_extent_is_accessible(const struct ct_layout *layout, struct ct_extent extent);

/* Raises any fault in the destinations now, on this thread. It changes no byte. */
void ct_destinations_touch(const struct ct_batch *batch);
