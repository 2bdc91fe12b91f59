/* SPDX-License-Identifier: Apache-2.0 */
/*
 * With OMP_PROC_BIND and its like, OpenMP binds the main thread to the first of its places. The
 * other places are still the process's own: OpenMP divided the CPUs that it had into them.
 */
#pragma once

#include <sched.h>

/*
 * Reads the places of the program's OpenMP runtime, if the calling thread is bound to one core and
 * they are not known yet. It is cheap to call often, but it is not async-signal-safe.
 */
void ct_openmp_find_places(void);

/*
 * Widens the calling thread's affinity mask `cpus` to all the places found, if OpenMP's binding is
 * still in force. It is async-signal-safe.
 */
void ct_openmp_widen(cpu_set_t *cpus);
