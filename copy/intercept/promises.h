/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The constraints of an intercepted call. A program must not be able to tell that its call was
 * replaced, so by default:
 *
 * - a copy stays in the queue that the driver would put it in, and waits for nothing more;
 * - the call blocks only where the driver's call would;
 * - pageable memory is read and written when the driver would do that.
 *
 * Two more promises hold for every caller: copy/host/pool.h takes only idle CPUs, and
 * copy/strategies/staged/faults.h keeps faults on the calling thread.
 */
#pragma once

#include "copy/batch/constraints.h"
#include "copy/intercept/driver_call.h"

/*
 * Fills in the constraints under which a scanned batch on this route keeps those promises. Returns
 * NULL, or the reason why only the program's own call keeps them.
 */
const char *ct_promises_constrain(const struct ct_driver_call *call, CUdevice device,
				  const struct ct_batch *batch, int route,
				  struct ct_constraints *constraints);

/* From now on, a stream's pending work may write pageable memory. */
void ct_promises_note_host_writer(void);

/* Call this before passing a call to the driver. `route` may be COPYTUNE_ROUTE_UNKNOWN. */
void ct_promises_note_passed_on(const struct ct_driver_call *call, int route);

/* A single copy of up to this size always goes to the driver. */
size_t ct_promises_short_copy_bytes(void);

/* Whether any intercepted call on this device can get the copy kernel. */
bool ct_promises_allow_kernel(CUdevice device);
