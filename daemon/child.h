/* SPDX-License-Identifier: Apache-2.0 */
/* A run of the copytune program, in a process group of its own and under a time limit. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/input.h"
#include "daemon/timer.h"

/* Where the child finds its configuration: the name to give to --config. */
#define CT_CHILD_CONFIG "/proc/self/fd/3"

struct ct_child_result {
	int status;           /* EX_TEMPFAIL if it did not run to its end */
	struct ct_error why;  /* why it did not, or "" */
	struct ct_input out;  /* `text` is NULL if there is none to be had */
	struct ct_input said; /* standard error, likewise */
};

typedef void ct_child_done(const struct ct_child_result *result, void *context);

struct ct_child {
	ct_child_done *done;
	void *context;
	struct ct_timer deadline;
	pid_t pid; /* 0 unless running */
	uint64_t limit_us;
	int out_fd, said_fd;
};

/* Returns a negative errno value on failure. */
int ct_child_init(struct ct_child *child, sd_event *loop, ct_child_done *done, void *context);
void ct_child_free(struct ct_child *child);

/* Runs `argv`, in place of any run under way. `done` is called once, perhaps from here. */
void ct_child_start(struct ct_child *child, const char *const *argv, const struct ct_input *config,
		    uint64_t limit_us);

/* Ends a run without calling `done`. It waits for the processes, but for less than a second. */
void ct_child_cancel(struct ct_child *child);

/* For SIGCHLD: finishes those of `children` that have ended, and reaps every other process. */
void ct_children_reap(struct ct_child *const *children, size_t count);
