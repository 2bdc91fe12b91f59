/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/stats/shared.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOT_ATTACHED ((void *)-1)

int ct_shared_create(pid_t program, struct ct_shared **run)
{
	int segment = shmget(IPC_PRIVATE, sizeof(**run), 0600);

	if (segment < 0)
		return -errno;
	*run = shmat(segment, NULL, 0);
	/* Linux frees the segment when its last user ends, and lets others attach until then. */
	shmctl(segment, IPC_RMID, NULL);
	if (*run == NOT_ATTACHED)
		return -ENOMEM;
	strcpy((*run)->release, PACKAGE_STRING);
	(*run)->program = program;
	(*run)->reporter = getpid();
	return segment;
}

/*
 * The variable may have come from another host, where the number meant another segment. A process
 * in another pid namespace may have the program's pid, but sees another `shm_cpid`.
 */
static struct ct_shared *attach(int segment, pid_t program, bool only_own)
{
	struct shmid_ds info;
	struct ct_shared *run;

	if ((only_own && program != getpid()) || shmctl(segment, IPC_STAT, &info) != 0 ||
	    info.shm_segsz != sizeof(*run))
		return NULL;
	run = shmat(segment, NULL, 0);
	if (run == NOT_ATTACHED)
		return NULL;
	if (run->program == program && (!only_own || info.shm_cpid == run->reporter) &&
	    strncmp(run->release, PACKAGE_STRING, sizeof(run->release)) == 0)
		return run;
	shmdt(run);
	return NULL;
}

struct ct_shared *ct_shared_join(int segment)
{
	const char *outer = getenv(CT_SHARED_VARIABLE);
	char list[CT_MAX_RUNS * 32];

	snprintf(list, sizeof(list), "%d.%d%s%s", segment, getpid(), outer ? " " : "",
		 outer ? outer : "");
	return setenv(CT_SHARED_VARIABLE, list, 1) == 0 ? attach(segment, getpid(), false) : NULL;
}

int ct_shared_attach(struct ct_shared *runs[CT_MAX_RUNS], bool only_own)
{
	char *list = secure_getenv(CT_SHARED_VARIABLE);
	int count = 0;

	while (list && count < CT_MAX_RUNS) {
		int segment = (int)strtol(list, &list, 10);

		if (*list != '.')
			break;
		runs[count] = attach(segment, (pid_t)strtol(list + 1, &list, 10), only_own);
		count += runs[count] != NULL;
	}
	return count;
}

void ct_shared_advance(struct ct_shared *run, enum ct_run_stage stage)
{
	int now = run->stage;

	while (now < (int)stage && !atomic_compare_exchange_weak(&run->stage, &now, stage))
		continue;
	syscall(SYS_futex, &run->stage, FUTEX_WAKE, INT_MAX);
}

bool ct_shared_wait(struct ct_shared *run, enum ct_run_stage stage, int limit_ms)
{
	struct timespec limit = { limit_ms / 1000, limit_ms % 1000 * 1000000L };

	for (int now; (now = run->stage) < (int)stage;)
		if (syscall(SYS_futex, &run->stage, FUTEX_WAIT, now, &limit) && errno != EAGAIN)
			return false;
	return true;
}
