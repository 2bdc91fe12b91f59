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

bool ct_thread_spawn(void *(*run)(void *unused), const cpu_set_t *cpus)
{
	pthread_attr_t attributes;
	cpu_set_t inherited;
	pthread_t thread;
	sigset_t before;
	bool is_spawned;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	/* On the one CPU of a bound creator, it would not run until the creator's job had ended. */
	if (sched_getaffinity(0, sizeof(inherited), &inherited) == 0 &&
	    !CPU_EQUAL(&inherited, cpus))
		pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus);
	ct_block_signals(&before);
	is_spawned = pthread_create(&thread, &attributes, run, NULL) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return is_spawned;
}
