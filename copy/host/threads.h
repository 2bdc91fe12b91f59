/* SPDX-License-Identifier: Apache-2.0 */
/* Creating threads that take none of the program's signals. */
#pragma once

#include <sched.h>
#include <signal.h>
#include <stdbool.h>

/* Blocks all signals but faults: Linux kills a process that faults with those blocked. */
void ct_block_signals(sigset_t *before);

/* A thread keeps its creator's priority, so one of low priority would delay other callers. */
bool ct_thread_may_spawn(void);

/* Creates a detached thread on `cpus`, with signals blocked as above. False if it cannot. */
bool ct_thread_spawn(void *(*run)(void *unused), const cpu_set_t *cpus);
