/* SPDX-License-Identifier: Apache-2.0 */
#include "copy/device_policy.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "copy/driver/context.h"
#include "copy/plan/choose.h"

/* Threads that race may each add a record for one device. Either record is right. */
struct record {
	CUdevice device;
	unsigned generation;
	struct record *older;
	struct ct_run_policy policy;
};

static _Atomic(struct record *) newest;

static void load(struct ct_run_policy *policy, CUdevice device)
{
	struct ct_gpu gpu = { 0 };
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	ct_device_identify(device, &gpu);
	ct_run_policy_load(policy, &gpu,
			   ct_device_has(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS));
	if (policy->uses_built_in)
		ct_log("device %d: the built-in policy is in use, %s", device,
		       policy->has_entry ? "for what the entry lacks" : "since no entry applies");
	else if (!policy->has_entry)
		ct_log("device %d: %s", device, policy->why_not_built_in.message);
	pthread_setcancelstate(cancel_state, NULL);
}

static const struct ct_run_policy *add_record(CUdevice device, unsigned generation)
{
	static const struct ct_run_policy none;
	int saved_errno = errno;
	struct record *record = malloc(sizeof(*record));

	if (record) {
		record->device = device;
		record->generation = generation;
		load(&record->policy, device);
		record->older = newest;
		while (!atomic_compare_exchange_weak(&newest, &record->older, record))
			continue;
	}
	errno = saved_errno;
	return record ? &record->policy : &none;
}

const struct ct_run_policy *ct_device_policy(CUdevice device)
{
	static const struct copytune_question nothing = { .size = sizeof(nothing),
							  .device = COPYTUNE_ANY_DEVICE,
							  .route = COPYTUNE_ROUTE_D2D };
	unsigned generation = ct_ask(NULL, &nothing).generation;

	for (const struct record *record = newest; record; record = record->older)
		if (record->device == device && record->generation == generation)
			return &record->policy;
	return add_record(device, generation);
}
