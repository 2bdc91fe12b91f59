/* SPDX-License-Identifier: Apache-2.0 */
/* copytune run */
#include "cli/run/run.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/command.h"
#include "copy/stats/summary.h"

/* As in env(1). */
#define CANNOT_START 126
#define NOT_FOUND 127

static const char *observe, *kernel, *trace_path, *quiet;
static struct ct_trace_output trace_output;
static double start_us;
static bool has_gpu;

/* The program's status is the answer, so a failure here is only said. */
static void explain(const struct ct_shared *shared)
{
	const struct ct_counters *counters = &shared->counters;
	double wall_us = ct_real_us() - start_us;
	struct ct_trace trace;
	struct ct_error error;
	int status = ct_trace_from_counters(counters, 1e3 * wall_us, &trace, &error);

	trace.is_observed |= observe != NULL;
	if (!quiet && (trace.count || counters->contexts))
		ct_summary_write(stderr, &trace);
	else if (!quiet && has_gpu && shared->has_other_hook)
		ct_notice("no CUDA call was seen: " CT_OTHER_HOOK_FORMAT, shared->other_hook);
	else if (!quiet && has_gpu)
		ct_notice("the program was not seen to use CUDA");
	if (status == 0 && trace_path)
		status = ct_trace_output_write(&trace_output, &trace, &error);
	if (status)
		ct_notice("%s", error.message);
	free(trace.rows);
}

static int run(struct ct_error *error)
{
	int status = trace_path ? ct_trace_output_begin(&trace_output, trace_path, error) : 0;
	struct ct_shared *shared = NULL;

	if (status)
		return status;
	has_gpu = ct_run_provide_policy(quiet);
	status = ct_run_preload(error);
	if (status == 0 && observe && setenv(CT_OBSERVE_VARIABLE, "1", 1) != 0)
		status = ct_fail_memory(error);
	if (status == 0 && kernel && setenv("COPYTUNE_KERNEL", "always", 1) != 0)
		status = ct_fail_memory(error);
	if (status)
		return status;
	start_us = ct_real_us();
	if (trace_path || (has_gpu && !quiet))
		status = ct_run_start_reporter(explain, &shared, error);
	if (status && trace_path)
		return status;
	if (status)
		ct_notice("%s", error->message);
	execvp(ct_operands[0], ct_operands);
	status = errno == ENOENT ? NOT_FOUND : CANNOT_START;
	ct_error_set(error, "cannot run %s: %m", ct_operands[0]);
	if (shared)
		ct_shared_advance(shared, CT_RUN_OVER);
	return status;
}

const struct ct_command ct_run_command = {
	.name = "run",
	.operands = "PROGRAM [ARG]...",
	.takes_program = true,
	.summary = "Run a program with its copies tuned, and say what that saved",
	.options =
		(const struct ct_option[]){
			{ "observe", NULL, "change nothing, and estimate what would be saved",
			  &observe, false },
			{ "kernel", NULL, "allow the copy kernel where the driver would use no SM",
			  &kernel, false },
			{ "trace", "FILE", "keep the counts as CSV; %h is the host, %p the pid",
			  &trace_path, false },
			{ "quiet", NULL, "print nothing", &quiet, false },
			{ 0 },
		},
	.run = run,
};
