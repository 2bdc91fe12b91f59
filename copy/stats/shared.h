/* SPDX-License-Identifier: Apache-2.0 */
/* The memory that the processes of one `copytune run` share with its reporter. It has no file. */
#pragma once

#include <sys/types.h>

#include "copy/stats/counters.h"

/* Lists "SEGMENT.PID" for each run that a process is part of, the innermost first. */
#define CT_SHARED_VARIABLE "COPYTUNE_TALLY"

/* If runs are nested, a process counts its copies for at most this many. */
#define CT_MAX_RUNS 4

/* Takes the path of the other library. */
#define CT_OTHER_HOOK_FORMAT                                                                       \
	"%s also answers lookups of CUDA calls; nothing is tuned if it hooks any"

/* A run only moves forward through these. */
enum ct_run_stage {
	CT_RUN_RUNNING,
	CT_RUN_EXITING, /* the program waits for the report */
	CT_RUN_OVER,
};

struct ct_shared {
	char release[32]; /* PACKAGE_STRING, since another may have another layout */
	pid_t program, reporter;
	atomic_int stage;
	atomic_bool has_other_hook;
	char other_hook[256]; /* its path, written by whoever sets the flag */
	struct ct_counters counters;
};

/* For the reporter. Returns the segment's number, or -errno. */
int ct_shared_create(pid_t program, struct ct_shared **run);

/* For the process that will become the program: adds the run to its environment, or gives NULL. */
struct ct_shared *ct_shared_join(int segment);

/* Attaches the runs of the environment, or only those that this process began. Returns how many. */
int ct_shared_attach(struct ct_shared *runs[CT_MAX_RUNS], bool only_own);

/* Both are async-signal-safe. The wait returns whether the stage was reached. */
void ct_shared_advance(struct ct_shared *run, enum ct_run_stage stage);
bool ct_shared_wait(struct ct_shared *run, enum ct_run_stage stage, int limit_ms);
