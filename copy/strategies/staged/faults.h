/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Faults during a staged copy; see copy/host/faults.h. If a piece could fault, the driver makes the
 * whole copy again.
 */
#pragma once

#include "copy/host/faults.h"
#include "copy/strategies/staged/layout.h"

/* Checks each page of the extent. */
bool ct_extent_is_accessible(const struct ct_layout *layout, struct ct_extent extent);

/* Raises any fault in the destinations now, on this thread. It changes no byte. */
void ct_destinations_touch(const struct ct_batch *batch);
