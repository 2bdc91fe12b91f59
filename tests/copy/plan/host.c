/* SPDX-License-Identifier: Apache-2.0 */
#include "tests/copy/plan/host.h"

#include "copy/contention/monitor.h"
#include "copy/driver/driver.h"
#include "copy/host/cpu_copy.h"
#include "copy/host/openmp.h"
#include "copy/host/pool.h"
#include "copy/stats/counters.h"
#include "copy/strategies/staged/faults.h"
#include "policy/cost.h"
#include "tests/support.h"

struct host host;
bool ct_is_counting;

static CUresult get_pointer_attributes(unsigned count, const int *attributes, void **values,
				       CUdeviceptr address)
{
	static const unsigned types[] = { 0, CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST, 0 };
	unsigned type = types[address >> 40];

	host.pointer_queries++;
	for (unsigned i = 0; i < count && type; i++) {
		if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
			*(unsigned *)values[i] = type;
		else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
			*(int *)values[i] = 0;
		else if (attributes[i] == CU_POINTER_ATTRIBUTE_ACCESS_FLAGS)
			*(unsigned *)values[i] = CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
		else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
			*(uintptr_t *)values[i] = address;
		else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)
			*(uintptr_t *)values[i] = address / CT_GIB * CT_GIB;
		else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
			*(size_t *)values[i] = CT_GIB;
	}
	return CUDA_SUCCESS;
}

static CUresult get_device_attribute(int *value, int attribute, CUdevice device)
{
	(void)device;
	*value = attribute == CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM;
	return CUDA_SUCCESS;
}

static CUresult is_capturing(CUstream stream, int *status)
{
	(void)stream;
	*status = host.is_captured;
	return CUDA_SUCCESS;
}

static CUresult get_stream_flags(CUstream stream, unsigned *flags)
{
	(void)stream;
	*flags = CU_STREAM_NON_BLOCKING;
	return CUDA_SUCCESS;
}

static CUresult query_stream(CUstream stream)
{
	(void)stream;
	return host.is_stream_busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

static CUresult exchange_capture_mode(int *mode)
{
	*mode = 0;
	return CUDA_SUCCESS;
}

void host_reset(const char *entry_keys)
{
	static struct ct_policy policy;
	char *text;

	assert_true(asprintf(&text, "gpus:\n- uuid: " UUID_A "\n  cuda: 13.2\n%s", entry_keys) > 0);
	ct_policy_free(&policy);
	assert_ok(parse_policy(text, &policy));
	free(text);
	host = (struct host){ .view = ct_view_of_entry(policy.entries) };
	/* The planner only tests that there is a batch call. Any other call would crash. */
	ct_cuda = (struct ct_driver){ .cuPointerGetAttributes = get_pointer_attributes,
				      .cuDeviceGetAttribute = get_device_attribute,
				      .cuStreamIsCapturing = is_capturing,
				      .cuStreamGetFlags = get_stream_flags,
				      .cuStreamQuery = query_stream,
				      .cuThreadExchangeStreamCaptureMode = exchange_capture_mode,
				      .batch_13 = (void *)abort };
}

void copytune_ask(const struct copytune_question *question, struct copytune_answer *answer)
{
	*answer = ct_view_answer(&host.view, question);
}

unsigned copytune_host_threads(int device, enum copytune_host_task task, size_t bytes)
{
	(void)device;
	return ct_view_host_threads(&host.view, (int)task, bytes);
}

enum copytune_goal copytune_default_goal(void)
{
	return host.view.goal;
}

enum copytune_source copytune_threshold_source(int device)
{
	(void)device;
	return host.view.source;
}

CUresult ct_strategy_prepare(int strategy, const struct ct_context *context, bool may_wait)
{
	(void)context;
	if (strategy != COPYTUNE_STRATEGY_KERNEL)
		return CUDA_SUCCESS;
	host.lacks_kernel &= !may_wait;
	return host.lacks_kernel ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

struct ct_cpu_budget ct_pool_budget(void)
{
	return (struct ct_cpu_budget){ .threads = HOST_CPUS - host.busy_cpus,
				       .most_threads = HOST_CPUS };
}

void ct_openmp_find_places(void)
{
}

unsigned ct_thread_limit(void)
{
	return UINT_MAX;
}

bool ct_page_was_unmapped(const void *address)
{
	(void)address;
	return false;
}

bool ct_faults_are_handled(void)
{
	return false;
}

struct ct_monitor *ct_monitor_find(const struct ct_target *target)
{
	(void)target;
	return (struct ct_monitor *)&host;
}

void ct_monitor_fill_question(struct ct_monitor *monitor, struct copytune_question *question)
{
	(void)monitor;
	question->knows_waits = true;
	question->wait_us[COPYTUNE_QUEUE_SM] = host.sm_wait_us;
	question->wait_us[COPYTUNE_QUEUE_KERNEL] = host.sm_wait_us;
}

bool ct_monitor_is_due(struct ct_monitor *monitor, int strategy, bool on_any_route)
{
	(void)monitor, (void)strategy, (void)on_any_route;
	return host.is_sample_due;
}
