/* SPDX-License-Identifier: Apache-2.0 */
#include "python/native/exports.h"

#include <pthread.h>
#include <sys/syscall.h>

#include "copy/driver/driver.h"

#define NS_PER_S 1000000000L

/* How long a stream waits for the GIL: twenty of Python's switch intervals. */
#define MOST_WAIT_NS 100000000L

/* The lock guards the rest, and is never held while waiting for the GIL. */
static struct state {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct ct_exports *reached;
	pthread_t thread;
	bool has_thread, has_pending_call, has_timed_out, is_stopped;
} state = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

/* Returns a list that its stream has reached, or NULL. */
static PyObject *take_list(void)
{
	PyObject *list = NULL;

	pthread_mutex_lock(&state.lock);
	if (state.reached) {
		list = state.reached->list;
		state.reached->list = NULL;
		state.reached = state.reached->next;
		state.has_timed_out = false;
		pthread_cond_broadcast(&state.changed);
	}
	pthread_mutex_unlock(&state.lock);
	return list;
}

void ct_exports_release(void)
{
	for (PyObject *list; (list = Py_XNewRef(take_list())); Py_DECREF(list))
		PyList_SetSlice(list, 0, PY_SSIZE_T_MAX, NULL);
}

static int release_on_main_thread(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&state.lock);
	state.has_pending_call = false;
	pthread_mutex_unlock(&state.lock);
	ct_exports_release();
	return 0;
}

static bool await_work(void)
{
	bool has_work;

	pthread_mutex_lock(&state.lock);
	while (!state.reached && !state.is_stopped)
		pthread_cond_wait(&state.changed, &state.lock);
	has_work = !state.is_stopped;
	pthread_mutex_unlock(&state.lock);
	return has_work;
}

static void *release_for_other_threads(void *unused)
{
	while (await_work()) {
		PyGILState_STATE gil = PyGILState_Ensure();

		ct_exports_release();
		PyGILState_Release(gil);
	}
	return unused;
}

/* Under the lock. After one timeout no stream waits again until the GIL has been free. */
static void await_release(const struct ct_exports *exports)
{
	struct timespec deadline;

	if (!state.has_thread)
		state.has_thread =
			!pthread_create(&state.thread, NULL, release_for_other_threads, NULL);
	pthread_cond_broadcast(&state.changed);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += (deadline.tv_nsec + MOST_WAIT_NS) / NS_PER_S;
	deadline.tv_nsec = (deadline.tv_nsec + MOST_WAIT_NS) % NS_PER_S;
	while (exports->list && !state.has_timed_out)
		if (pthread_cond_timedwait(&state.changed, &state.lock, &deadline) && exports->list)
			state.has_timed_out = true;
}

/*
 * The main thread runs a pending call before its next Python statement, so its stream need not
 * wait. No other thread runs them, so there the stream waits until our thread has had the GIL.
 */
static void on_reached(void *argument)
{
	struct ct_exports *exports = argument;

	pthread_mutex_lock(&state.lock);
	if (!state.is_stopped) {
		exports->next = state.reached;
		state.reached = exports;
		if (!exports->is_for_main_thread)
			await_release(exports);
		else if (!state.has_pending_call)
			state.has_pending_call = !Py_AddPendingCall(release_on_main_thread, NULL);
	}
	pthread_mutex_unlock(&state.lock);
}

void ct_exports_follow(struct ct_exports *exports, PyObject *list, CUstream stream)
{
	*exports = (struct ct_exports){ .list = list,
					.is_for_main_thread = syscall(SYS_gettid) == getpid() };
	/* If this fails, the list goes with the call's other arrays. */
	ct_cuda.cuLaunchHostFunc(stream, on_reached, exports);
}

void ct_exports_stop(void)
{
	PyThreadState *python = PyEval_SaveThread();

	pthread_mutex_lock(&state.lock);
	state.is_stopped = true;
	pthread_cond_broadcast(&state.changed);
	pthread_mutex_unlock(&state.lock);
	if (state.has_thread)
		pthread_join(state.thread, NULL);
	PyEval_RestoreThread(python);
}

void ct_exports_forget(void)
{
	state = (struct state){ .lock = PTHREAD_MUTEX_INITIALIZER,
				.changed = PTHREAD_COND_INITIALIZER };
}
