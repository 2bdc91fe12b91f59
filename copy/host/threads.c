/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/host/threads.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

void ct_block_signals(sigset_t *before)
{
	sigset_t blocked;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	sigdelset(&blocked, SIGBUS);
	pthread_sigmask(SIG_BLOCK, &blocked, before);
}

bool ct_thread_may_spawn(void)
{
	return getpriority(PRIO_PROCESS, 0) <= getpriority(PRIO_PROCESS, (id_t)getpid()) &&
	       sched_getscheduler(0) != SCHED_IDLE;
}

bool ct_thread_spawn(void *(*run)(void *unused))
{
	pthread_t thread;
	sigset_t before;
	bool is_spawned;

	ct_block_signals(&before);
	is_spawned = pthread_create(&thread, NULL, run, NULL) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (is_spawned)
		pthread_detach(thread);
	return is_spawned;
}
