/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What an intercepted call may become. A program must not be able to tell, so by default:
 *
 * - a copy stays in the queue that the driver would put it in, and waits for nothing more;
 * - the call blocks only where the driver's would;
 * - pageable memory is read and written when the driver would do that.
 *
 * The other promises hold for every caller, and are kept by staged/pool.h and staged/faults.h.
 */
#pragma once

#include "copy/plan/planner.h"

/*
 * Fills in the strategies, options and constraints under which a call on this route keeps those
 * promises. False if only the program's own call keeps them.
 */
bool ct_promises_apply(struct ct_request *request, const struct ct_batch *batch, int route);

/* A single copy of up to this size always goes to the driver as it was made. */
size_t ct_promises_untouched_bytes(void);

/* Whether any intercepted call on this device can come to the copy kernel. */
bool ct_promises_leave_kernel(CUdevice device);
