/* SPDX-License-Identifier: Apache-2.0 */
/* The visible GPUs, which are H100s unless the scenario says otherwise. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

static struct gpu gpus[MOST_GPUS];
static int visible_count;

static void add_gpu(int index)
{
	gpus[visible_count] = (struct gpu){
		.index = index,
		.ordinal = visible_count,
		.free_bytes = setting_number("free_memory", index, 79 * CT_GIB),
		.sm_gb_s = (double)setting_number("sm_gb_s", index, 1490),
		.link_gb_s = (double)setting_number("link_gb_s", index, 52),
		.crossover_bytes = (double)setting_number("crossover", index, 200 * CT_KIB),
		.noise = (double)setting_number("noise_percent", index, 1) / 100,
		.flag_works = cuda_version() >= 13010,
		.time_sliced = setting_number("time_sliced", index, 0),
		.has_one_connection = setting_number("connections", index, 8) == 1,
		.has_other_process = setting_number("other_process", index, 0),
		.moves_late = setting_number("late", index, 0),
		.wrong = setting("wrong", index, NULL),
	};
	visible_count++;
}

/* As in the real driver, the list ends at the first name that is not a GPU's. */
static void add_listed_gpus(const char *list)
{
	while (*list && visible_count < MOST_GPUS) {
		long index = isdigit((unsigned char)*list) ? strtol(list, NULL, 10)
							   : gpu_with_uuid(list);

		if (index < 0 || index >= gpu_count())
			return;
		add_gpu((int)index);
		list += strcspn(list, ",");
		list += *list == ',';
	}
}

CUresult find_gpus(void)
{
	const char *list = getenv("CUDA_VISIBLE_DEVICES");

	if (list)
		add_listed_gpus(list);
	for (int index = 0; !list && index < gpu_count(); index++)
		add_gpu(index);
	return visible_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

struct gpu *gpu_at(CUdevice ordinal)
{
	return ordinal >= 0 && ordinal < visible_count ? &gpus[ordinal] : NULL;
}

CUresult cuDeviceGetCount(int *count)
{
	ENTER();
	*count = visible_count;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
	ENTER_DEVICE(ordinal);
	*device = ordinal;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device)
{
	ENTER_DEVICE(device);
	snprintf(name, capacity, "%s", setting("name", gpus[device].index, "Stand-in H100"));
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(unsigned char *bytes, CUdevice device)
{
	ENTER_DEVICE(device);
	gpu_uuid(gpus[device].index, bytes);
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(unsigned char *bytes, CUdevice device)
{
	return cuDeviceGetUuid(bytes, device);
}

CUresult cuDeviceGetPCIBusId(char *id, int capacity, CUdevice device)
{
	ENTER_DEVICE(device);
	snprintf(id, capacity, "%04X:%02X:00.0", PCI_DOMAIN, gpu_bus(gpus[device].index));
	return CUDA_SUCCESS;
}

/* The attributes that a setting turns on or off. */
static const struct feature {
	const char *setting;
	int attribute, usual;
} features[] = {
	{ "can_register", CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, 1 },
	{ "pageable_access", CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0 },
	{ "host_page_tables", CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 0 },
	{ "multicast", CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, 0 },
	{ "host_dma_buf", CU_DEVICE_ATTRIBUTE_HOST_ALLOC_DMA_BUF_SUPPORTED, 0 },
};

CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device)
{
	static const int values[] = {
		[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = SM_COUNT,
		[CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = 2619000,
		[CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 5120,
		[CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = THREADS_PER_SM,
	};

	ENTER_DEVICE(device);
	if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) {
		*value = setting_number("exclusive", gpus[device].index, 0)
				 ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS
				 : CU_COMPUTEMODE_DEFAULT;
		return CUDA_SUCCESS;
	}
	if (attribute == CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) {
		*value = !setting_is("registered", WHOLE_HOST, "aliased");
		return CUDA_SUCCESS;
	}
	for (const struct feature *it = features; it < features + CT_LENGTH(features); it++) {
		if (it->attribute == attribute) {
			*value = (int)setting_number(it->setting, WHOLE_HOST, it->usual);
			return CUDA_SUCCESS;
		}
	}
	REQUIRE((size_t)attribute < CT_LENGTH(values) && values[attribute],
		CUDA_ERROR_INVALID_VALUE);
	*value = values[attribute];
	return CUDA_SUCCESS;
}
