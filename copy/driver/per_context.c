/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/driver/per_context.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "copy/driver/driver.h"

static struct ct_per_context *find(struct ct_per_context *record, unsigned long long id)
{
	while (record && record->id != id)
		record = record->next;
	return record;
}

static struct ct_per_context *add(ct_per_context_list *list, size_t bytes, CUcontext owner,
				  unsigned long long id)
{
	struct ct_per_context *record = *list;

	while (record && record->owner != owner)
		record = record->next;
	if (record && record->id != id) {
		memset(record + 1, 0, bytes - sizeof(*record));
		record->id = id;
	} else if (!record && (record = calloc(1, bytes))) {
		record->next = *list;
		record->owner = owner;
		record->id = id;
		*list = record;
	}
	return record;
}

void *ct_per_context(ct_per_context_list *list, size_t bytes, const struct ct_context *context)
{
	static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
	struct ct_per_context *record = find(*list, context->id);
	unsigned long long id = context->id;
	CUcontext owner = context->handle;
	void *green;

	if (record || id == CT_NO_CONTEXT_ID)
		return record;
	if (ct_cuda.stream_contexts && (ct_cuda.stream_contexts(CU_STREAM_LEGACY, &owner, &green) ||
					ct_cuda.cuCtxGetId(owner, &id)))
		return NULL;
	pthread_mutex_lock(&adding);
	record = add(list, bytes, owner, id);
	pthread_mutex_unlock(&adding);
	return record;
}

int ct_owner_enter(const struct ct_per_context *record)
{
	int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;

	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
	ct_cuda.cuCtxPushCurrent(record->owner);
	return capture_mode;
}

void ct_owner_leave(int capture_mode)
{
	CUcontext popped;

	ct_cuda.cuCtxPopCurrent(&popped);
	ct_cuda.cuThreadExchangeStreamCaptureMode(&capture_mode);
}
