/* SPDX-License-Identifier: Apache-2.0 */
/* The reporter: a process that the program cannot notice, and that outlives it. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/quantity.h"
#include "cli/command.h"
#include "cli/run/run.h"

/* The program's folder in /proc is the reporter's descriptor 0, which a reused pid cannot fool. */
#define PROGRAM "/proc/self/fd/0"

/* No event says that another process has closed a descriptor, so the reporter polls. */
#define POLL_MS 20

/* Whether a path that matches the pattern passes the test. `last` is the one that passed before. */
static bool find(const char *pattern, bool (*test)(const char *path), struct ct_path *last)
{
	bool found = *last->text && test(last->text);
	glob_t paths;

	if (found || glob(pattern, GLOB_NOSORT, NULL, &paths) != 0)
		return found;
	for (size_t i = 0; i < paths.gl_pathc && !found; i++)
		if ((found = test(paths.gl_pathv[i])))
			ct_text_copy(last->text, sizeof(last->text), paths.gl_pathv[i]);
	globfree(&paths);
	return found;
}

/* An exiting thread gives up its memory first: before its descriptors, and so before its GPU. */
static bool has_memory(const char *thread)
{
	char path[64], pages = '0';
	int fd;

	snprintf(path, sizeof(path), "%.50s/statm", thread);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	if (read(fd, &pages, 1) != 1)
		pages = '0';
	close(fd);
	return pages != '0';
}

/* By name, since stat() could wait for the server of one of the program's files. */
static bool is_our_stderr(const char *descriptor)
{
	char its[256] = "", ours[256] = "";

	return readlink(descriptor, its, sizeof(its) - 1) > 0 &&
	       readlink("/proc/self/fd/2", ours, sizeof(ours) - 1) > 0 && strcmp(its, ours) == 0;
}

static void reopen_stderr(int flags)
{
	int fd = open("/proc/self/fd/2", flags | O_CLOEXEC);

	if (fd >= 0) {
		dup2(fd, STDERR_FILENO);
		close(fd);
	}
}

/*
 * Returns when the program exits. The reader of a pipe, socket or terminal must see the program
 * close it, so from then on the reporter keeps only a path to it, in case the reader stays.
 *
 * Each change must be seen twice, since /proc is not read atomically, and many programs close
 * standard error just before they exit.
 */
static void watch(struct ct_shared *run)
{
	struct ct_path thread = { "" }, descriptor = { "" };
	struct stat info;
	bool has_reader = fstat(STDERR_FILENO, &info) == 0 && !S_ISREG(info.st_mode);
	int misses = 0;

	while (!ct_shared_wait(run, CT_RUN_EXITING, POLL_MS)) {
		bool is_running = false;
		char descriptors[64];

		for (int look = 0; look < 2 && !is_running; look++)
			is_running = find(PROGRAM "/task/*", has_memory, &thread);
		if (!is_running)
			break;
		if (!has_reader || misses == 2)
			continue;
		snprintf(descriptors, sizeof(descriptors), "%.50s/fd/*", thread.text);
		misses = find(descriptors, is_our_stderr, &descriptor) ? 0 : misses + 1;
		if (misses == 2)
			reopen_stderr(O_PATH);
	}
	if (misses == 2)
		reopen_stderr(O_WRONLY | O_NONBLOCK | O_NOCTTY);
}

static void keep_only_stderr_and(int folder)
{
	glob_t paths;

	dup2(folder, STDIN_FILENO);
	if (folder != STDIN_FILENO)
		close(folder);
	if (glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &paths) != 0)
		return;
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		int fd = (int)strtol(basename(paths.gl_pathv[i]), NULL, 10);

		if (fd != STDIN_FILENO && fd != STDERR_FILENO)
			close(fd);
	}
	globfree(&paths);
}

struct start {
	ct_run_report *report;
	pid_t program;
	int folder;  /* the program's, in /proc */
	int pipe[2]; /* for the reporter's answer: the segment's number, or -errno */
};

static void answer(const struct start *start, int segment)
{
	if (write(start->pipe[1], &segment, sizeof(segment)) < 0 || segment < 0)
		_exit(0);
	close(start->pipe[0]);
	close(start->pipe[1]);
}

/* All signals stay blocked, since a job's manager may send its own to every process of the job. */
static _Noreturn void be_reporter(const struct start *start)
{
	struct ct_shared *run = NULL;

	/* First, since SIGKILL to the program's group could leave a half-made segment behind. */
	setsid();
	/* `pkill -f` with the program's name must not find this process. */
	for (char *const *word = ct_operands; *word; word++)
		memset(*word, 0, strlen(*word));
	answer(start, ct_shared_create(start->program, &run));
	keep_only_stderr_and(start->folder);

	watch(run);
	if (run->stage != CT_RUN_OVER)
		start->report(run);
	fclose(stderr);
	ct_shared_advance(run, CT_RUN_OVER);
	/* Any child's exit sends SIGCHLD to a parent that has called exec. */
	while (getppid() == run->program)
		usleep(POLL_MS * CT_MS);
	_exit(0);
}

/*
 * A child with no exit signal is not seen by wait(). It leaves the reporter as an orphan, unless
 * orphans come back to this process as ordinary children. Then it is the reporter itself.
 */
static int detach(const struct start *start)
{
	int adopts_orphans = getpid() == 1, segment = -ESRCH;
	pid_t child;

	if (!adopts_orphans)
		prctl(PR_GET_CHILD_SUBREAPER, &adopts_orphans);
	child = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
	if (child == 0) {
		child = adopts_orphans ? 0 : fork();
		if (child == 0)
			be_reporter(start);
		if (child < 0)
			answer(start, -errno);
		_exit(0);
	}
	close(start->pipe[1]);
	if (child < 0 || read(start->pipe[0], &segment, sizeof(segment)) < 0)
		segment = -errno;
	close(start->pipe[0]);
	if (child > 0 && (!adopts_orphans || segment < 0))
		waitpid(child, NULL, __WCLONE);
	return segment;
}

int ct_run_start_reporter(ct_run_report *report, struct ct_shared **run, struct ct_error *error)
{
	struct start start = { .report = report,
			       .program = getpid(),
			       .folder = open("/proc/self", O_PATH | O_CLOEXEC) };
	sigset_t all, before;
	int segment;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	segment = start.folder >= 0 && pipe2(start.pipe, O_CLOEXEC) == 0 ? detach(&start) : -errno;
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (start.folder >= 0)
		close(start.folder);
	*run = segment < 0 ? NULL : ct_shared_join(segment);
	if (*run)
		return 0;
	return ct_fail(error, EX_OSERR,
		       "cannot count the copies: %s; that needs /proc, System V shared memory and "
		       "one more process",
		       strerror(segment < 0 ? -segment : errno));
}
