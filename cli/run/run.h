/* The parts of `copytune run`. */
#pragma once

#include "cli/in_force.h"
#include "copy/tally/trace.h"

/* Puts the preloaded library into this process's environment. */
int ct_run_preload(struct ct_error *error);

/* Finds or measures a policy for the program. False if there is no GPU. */
bool ct_run_provide_policy(bool is_quiet);

/* Becomes the program. If that fails, returns 126 or 127. */
int ct_run_exec(char *const *argv, struct ct_error *error);

/* Runs the program, passing signals on, and gives what waitpid() did. Fails as the above. */
int ct_run_child(char *const *argv, int *ending, struct ct_error *error);

/* Dies of the same signal as the program, or returns its status. */
int ct_run_end_alike(int ending);

/* Fills in each row's `saved_ns`. Fails if the samples behind that GPU's entry are not at hand. */
int ct_run_estimate(struct ct_trace *trace, const struct ct_gpu *gpu, struct ct_error *error);
