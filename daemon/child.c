/* SPDX-License-Identifier: Apache-2.0 */
#include "daemon/child.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/format.h"
#include "base/quantity.h"

#define CONFIG_FD 3
#define OUTPUT_MAX_BYTES (4 * CT_MIB)
#define KILL_WAIT_US (700 * CT_MS)
#define KILL_PAUSE_US (2 * CT_MS)

/* A process that is stuck inside the driver may never die, so the wait is bounded. */
static void kill_group(pid_t leader)
{
	double deadline_us = ct_now_us() + KILL_WAIT_US;
	pid_t reaped;

	kill(-leader, SIGKILL);
	while ((reaped = waitpid(-leader, NULL, WNOHANG)) >= 0 && ct_now_us() < deadline_us)
		if (reaped == 0)
			usleep(KILL_PAUSE_US);
}

static void close_file(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void ct_child_cancel(struct ct_child *child)
{
	if (child->pid > 0)
		kill_group(child->pid);
	child->pid = 0;
	ct_timer_stop(&child->deadline);
	close_file(&child->out_fd);
	close_file(&child->said_fd);
}

static void collect(int fd, struct ct_input *output)
{
	struct ct_error unused;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	ct_input_read(path, OUTPUT_MAX_BYTES, output, &unused);
	output->name = "copytune's output";
}

static void finish(struct ct_child *child, struct ct_child_result *result)
{
	collect(child->out_fd, &result->out);
	collect(child->said_fd, &result->said);
	ct_child_cancel(child);
	child->done(result, child->context);
	ct_input_free(&result->out);
	ct_input_free(&result->said);
}

static void on_deadline(void *context)
{
	struct ct_child *child = context;
	struct ct_child_result result = { .status = EX_TEMPFAIL };

	ct_error_set(&result.why, "did not finish within %s, and was killed",
		     ct_duration_text(child->limit_us).text);
	finish(child, &result);
}

static void on_ended(struct ct_child *child, const siginfo_t *info)
{
	struct ct_child_result result = { .status = info->si_status };

	if (info->si_code != CLD_EXITED)
		result.status = ct_fail(&result.why, EX_TEMPFAIL, "died of signal %d (%s)",
					info->si_status, strsignal(info->si_status));
	finish(child, &result);
}

void ct_children_reap(struct ct_child *const *children, size_t count)
{
	for (;;) {
		siginfo_t info = { 0 };
		size_t i = 0;

		/* Left a zombie for now, a leader keeps its group's number from being reused. */
		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == 0)
			return;
		while (i < count && children[i]->pid != info.si_pid)
			i++;
		if (i < count)
			on_ended(children[i], &info);
		else
			waitpid(info.si_pid, NULL, 0);
	}
}

static _Noreturn void become(const struct ct_child *child, const char *const *argv, int config_fd)
{
	sigset_t none;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	dup2(child->out_fd, STDOUT_FILENO);
	dup2(child->said_fd, STDERR_FILENO);
	dup2(config_fd, CONFIG_FD);
	fcntl(CONFIG_FD, F_SETFD, 0);
	execv(argv[0], (char *const *)argv);
	dprintf(STDERR_FILENO, "cannot run %s: %m\n", argv[0]);
	_exit(EX_OSERR);
}

void ct_child_start(struct ct_child *child, const char *const *argv, const struct ct_input *config,
		    uint64_t limit_us)
{
	struct ct_child_result failure = { .status = EX_TEMPFAIL };
	int config_fd = memfd_create("configuration", MFD_CLOEXEC);
	pid_t pid = -1;

	/* Files, not pipes: the child never waits for the daemon, which wakes only at the end. */
	ct_child_cancel(child);
	child->out_fd = memfd_create("stdout", MFD_CLOEXEC);
	child->said_fd = memfd_create("stderr", MFD_CLOEXEC);
	if (config_fd >= 0 && child->out_fd >= 0 && child->said_fd >= 0 &&
	    write(config_fd, config->text, config->length) == (ssize_t)config->length)
		pid = fork();
	if (pid == 0)
		become(child, argv, config_fd);
	if (pid < 0)
		ct_error_set(&failure.why, "could not be started: %m");
	close_file(&config_fd);
	if (pid < 0) {
		finish(child, &failure);
		return;
	}
	setpgid(pid, pid); /* on both sides, so that it holds whichever runs first */
	child->pid = pid;
	child->limit_us = limit_us;
	ct_timer_set(&child->deadline, limit_us);
}

int ct_child_init(struct ct_child *child, sd_event *loop, ct_child_done *done, void *context)
{
	*child = (struct ct_child){ .done = done, .context = context, .out_fd = -1, .said_fd = -1 };
	/* Workers that outlive a killed child come to this process, which can wait for them. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	return ct_timer_init(&child->deadline, loop, on_deadline, child);
}

void ct_child_free(struct ct_child *child)
{
	if (child->deadline.source)
		ct_child_cancel(child);
	ct_timer_free(&child->deadline);
}
