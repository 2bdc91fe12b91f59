/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Every use of the driver by a command. It happens in a child process and under a time limit, so a
 * driver that crashes or hangs on one GPU costs only that GPU.
 */
#pragma once

#include <stdio.h>

#include "probe/measure/inventory.h"
#include "probe/measure/session.h"

/* Only `copytune run` sets a deadline. */
#define CT_OUT_OF_TIME "the job cannot wait that long; run 'copytune probe'"

struct ct_worker_task {
	const struct ct_config *config;
	bool force;
	bool only_lists;    /* the inventory is ct_inventory_list()'s, and there is no `work` */
	double deadline_us; /* by ct_real_us(), when the worker is killed; or 0 */
	int private_fd;     /* the child closes it, unless it is 0 */

	/* Runs in the child for each selected GPU. The session is not open yet. */
	int (*work)(void *context, struct ct_session *session, FILE *output,
		    struct ct_error *message);
	/* Runs in the parent as soon as `work` has returned on a GPU. May be NULL. */
	int (*on_result)(void *context, int ordinal, struct ct_error *error);
	void *context;
};

struct ct_gpu_result {
	bool is_selected;
	int status;
	bool has_failed;  /* the driver crashed or hung, which has the status of a GPU in use */
	unsigned dropped; /* the strategies that copied wrongly, even if `work` failed */
	struct ct_error message;
	struct ct_input output; /* what `work` wrote, if it succeeded */
};

struct ct_results {
	struct ct_inventory inventory;
	struct ct_gpu_result gpus[CT_MAX_GPUS]; /* by ordinal */
};

/*
 * Each GPU has a status of its own. The call fails only if there is no GPU to try, or if
 * `on_result` fails, which ends the work. `results` must be zeroed if there is `work`.
 */
int ct_worker_run(const struct ct_worker_task *task, struct ct_results *results,
		  struct ct_error *error);
void ct_results_free(struct ct_results *results);

/* As ct_inventory_take(). A driver that hangs or crashes gives EX_TEMPFAIL. */
int ct_find_gpus(const struct ct_config *config, struct ct_inventory *inventory,
		 struct ct_error *error);
