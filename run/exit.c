/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The process that `copytune run` started waits at its exit for the reporter. Otherwise its caller
 * could look for the trace too early, or end the container or job step, and the reporter with it.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "copy/stats/shared.h"
#include "run/calls.h"

#define WAIT_LIMIT_MS 2000
#define WAIT_STEP_MS 100

static struct ct_shared *runs[CT_MAX_RUNS];
static int run_count;
static void (*next_exit)(int status);

/* A forked child inherits the runs. */
static bool is_the_program(void)
{
	return run_count && runs[0]->program == getpid();
}

static void stop_thread(int signal)
{
	(void)signal;
	for (;;)
		pause();
}

static void wait_for_reports(void)
{
	static const int crashes[] = { SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE };
	sigset_t all;

	/*
	 * The program has chosen its exit status, and no signal may change that now. Its other
	 * threads would have ended by now, but they keep running and may crash on destroyed
	 * objects.
	 */
	for (size_t i = 0; i < CT_LENGTH(crashes); i++)
		signal(crashes[i], stop_thread);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	for (int i = 0; i < run_count; i++) {
		ct_shared_advance(runs[i], CT_RUN_EXITING);
		for (int waited_ms = 0; waited_ms < WAIT_LIMIT_MS; waited_ms += WAIT_STEP_MS)
			if (ct_shared_wait(runs[i], CT_RUN_OVER, WAIT_STEP_MS) ||
			    getsid(runs[i]->reporter) != runs[i]->reporter)
				break;
	}
}

static void after_destructors(int status, void *unused)
{
	(void)status, (void)unused;
	if (!is_the_program())
		return;
	fcloseall(); /* the flush that exit() does next, so that the summary follows the output */
	wait_for_reports();
}

/* Shells call _exit(), not exit(). */
void _exit(int status)
{
	if (is_the_program())
		wait_for_reports();
	if (next_exit)
		next_exit(status);
	for (;;)
		syscall(SYS_exit_group, status);
}

void _Exit(int status) __attribute__((alias("_exit")));

/* A handler that is registered before the program starts runs after all destructors. */
__attribute__((constructor)) static void find_runs(void)
{
	int saved_errno = errno;

	next_exit = (void (*)(int))ct_next_symbol("_exit");
	run_count = ct_shared_attach(runs, true);
	if (run_count)
		on_exit(after_destructors, NULL);
	errno = saved_errno;
}
