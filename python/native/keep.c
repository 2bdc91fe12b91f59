/* SPDX-License-Identifier: Apache-2.0 */
#include "python/native/keep.h"

#include <pthread.h>

#include "copy/driver/driver.h"
#include "copy/driver/per_context.h"
#include "python/native/exports.h"

struct pool {
	struct ct_per_context record;
	struct ct_ticket *spare;
};

struct ct_ticket {
	struct ct_ticket *next;
	struct pool *pool;
	unsigned long long context_id; /* the pool's, until a reset ends the event */
	CUevent event;
	CUstream stream;
	unsigned *flag; /* or NULL */
	PyObject *held; /* or NULL */
	struct ct_exports exports;
};

/* It guards the lists, and is never held across a call to the driver or to Python. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ct_ticket *pending, **pending_end = &pending;

/* Under the GIL. */
static size_t issued;
static bool is_watched;

struct ct_ticket *ct_ticket_take(const struct ct_context *context)
{
	static ct_per_context_list pools;
	struct pool *pool = ct_per_context(&pools, sizeof(*pool), context);
	struct ct_ticket *ticket;
	int capture_mode;

	if (!pool)
		return NULL;
	pthread_mutex_lock(&lock);
	ticket = pool->spare;
	if (ticket)
		pool->spare = ticket->next;
	pthread_mutex_unlock(&lock);
	if (!ticket && (ticket = calloc(1, sizeof(*ticket)))) {
		*ticket = (struct ct_ticket){ .pool = pool, .context_id = pool->record.id };
		capture_mode = ct_owner_enter(&pool->record);
		ct_cuda.cuEventCreate(&ticket->event, CU_EVENT_DISABLE_TIMING);
		ct_owner_leave(capture_mode);
	}
	if (ticket && ticket->event) {
		ticket->next = NULL;
		return ticket;
	}
	free(ticket);
	return NULL;
}

CUresult ct_ticket_record(struct ct_ticket *ticket, CUstream stream, PyObject *exports)
{
	ticket->stream = stream;
	if (exports)
		ct_exports_follow(&ticket->exports, exports, stream);
	return ct_cuda.cuEventRecord(ticket->event, stream);
}

unsigned *ct_ticket_flag(struct ct_ticket *ticket)
{
	if (!ticket->flag) {
		int capture_mode = ct_owner_enter(&ticket->pool->record);

		ct_cuda.cuMemHostAlloc((void **)&ticket->flag, sizeof(*ticket->flag),
				       CU_MEMHOSTALLOC_DEVICEMAP);
		ct_owner_leave(capture_mode);
	}
	if (ticket->flag)
		*ticket->flag = 0;
	return ticket->flag;
}

static bool has_outlived_context(const struct ct_ticket *ticket)
{
	return ticket->context_id != ticket->pool->record.id;
}

/* After a failure the stream will make no more copies either. */
static bool has_ended(const struct ct_ticket *ticket)
{
	return has_outlived_context(ticket) ||
	       ct_cuda.cuEventQuery(ticket->event) != CUDA_ERROR_NOT_READY;
}

/* Moves those that have ended from `*list` to a chain of their own. */
static struct ct_ticket *sift(struct ct_ticket **list, struct ct_ticket ***end, bool is_thorough)
{
	const struct ct_ticket *blocked = NULL;
	struct ct_ticket *ended = NULL, **link = list;

	while (*link && (is_thorough || !blocked)) {
		struct ct_ticket *ticket = *link;

		if ((blocked && ticket->stream == blocked->stream &&
		     ticket->pool == blocked->pool) ||
		    !has_ended(ticket)) {
			blocked = ticket;
			link = &ticket->next;
			continue;
		}
		*link = ticket->next;
		ticket->next = ended;
		ended = ticket;
	}
	if (!*link)
		*end = link;
	return ended;
}

struct ct_ticket *ct_tickets_collect(bool is_thorough)
{
	int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
	struct ct_ticket *list, **end, *ended;

	pthread_mutex_lock(&lock);
	list = pending;
	end = pending_end;
	pending = NULL;
	pending_end = &pending;
	pthread_mutex_unlock(&lock);
	if (!list)
		return NULL;

	/* In the default mode, to query an event spoils a capture on any other stream. */
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	ended = sift(&list, &end, is_thorough);
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	if (!list)
		return ended;

	pthread_mutex_lock(&lock);
	*end = pending;
	if (!pending)
		pending_end = end;
	pending = list;
	pthread_mutex_unlock(&lock);
	return ended;
}

bool ct_ticket_issue(struct ct_ticket *ticket, PyObject *held)
{
	bool was_watched = is_watched;

	ticket->held = Py_NewRef(held);
	issued++;
	is_watched = true;
	pthread_mutex_lock(&lock);
	*pending_end = ticket;
	pending_end = &ticket->next;
	pthread_mutex_unlock(&lock);
	return !was_watched;
}

void ct_tickets_release(struct ct_ticket *tickets)
{
	if (tickets)
		ct_exports_release();
	while (tickets) {
		struct ct_ticket *ticket = tickets;
		PyObject *held = ticket->held;

		tickets = ticket->next;
		issued -= held != NULL;
		ticket->held = NULL;
		if (has_outlived_context(ticket)) {
			free(ticket);
		} else {
			pthread_mutex_lock(&lock);
			ticket->next = ticket->pool->spare;
			ticket->pool->spare = ticket;
			pthread_mutex_unlock(&lock);
		}
		Py_XDECREF(held);
	}
}

bool ct_tickets_remain(void)
{
	is_watched = issued > 0;
	return is_watched;
}

void ct_tickets_forget(void)
{
	pthread_mutex_init(&lock, NULL);
	pending = NULL;
	pending_end = &pending;
	issued = 0;
	is_watched = false;
	ct_exports_forget();
}
