/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Pinning, memcpy and uploads from a mapped file on the pool's threads, timed against the driver
 * and the C library.
 */
#pragma once

#include "probe/measure/session.h"
#include "probe/verify/verdict.h"

/* Finds an entry's `host_threads`. A task whose bytes come out wrong gets no threads. Sizes that a
 * short budget does not reach keep the threads of `stored`, which may be NULL. */
void ct_measure_host_threads(struct ct_session *session, const struct ct_entry *stored,
			     struct ct_steps by_task[CT_HOST_TASK_END]);

/*
 * Times the view's threads on sizes that the probe does not use, and starts no size after
 * `longest_us`.
 */
struct ct_host_check ct_check_host_threads(struct ct_session *session, const struct ct_view *view,
					   int task, double longest_us);
