/* SPDX-License-Identifier: Apache-2.0 */
/* The stand-in libnvidia-ml.so.1. A device's handle points to its physical index. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/standin/scenario.h"

enum {
	NVML_SUCCESS = 0,
	NVML_ERROR_INVALID_ARGUMENT = 2,
	NVML_ERROR_NOT_FOUND = 6,
	NVML_ERROR_INSUFFICIENT_SIZE = 7,
	NVML_ERROR_DRIVER_NOT_LOADED = 9,
};

#define HARDWARE_THERMAL_SLOWDOWN 0x40

#define EXPORT(name, parameters)                                                                   \
	int name parameters;                                                                       \
	int name parameters

EXPORT(nvmlInit_v2, (void))
{
	while (setting_is("hang", WHOLE_HOST, "nvml"))
		pause();
	return setting_number("nvml", WHOLE_HOST, 1) ? NVML_SUCCESS : NVML_ERROR_DRIVER_NOT_LOADED;
}

EXPORT(nvmlSystemGetDriverVersion, (char *version, unsigned capacity))
{
	snprintf(version, capacity, "%s", setting("driver", WHOLE_HOST, "580.178.04"));
	return NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetHandleByIndex_v2, (unsigned gpu, const int **device))
{
	static int indexes[MOST_GPUS];

	if (gpu >= (unsigned)gpu_count())
		return NVML_ERROR_INVALID_ARGUMENT;
	indexes[gpu] = (int)gpu;
	*device = &indexes[gpu];
	return NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetHandleByUUID, (const char *uuid, const int **device))
{
	int gpu = gpu_with_uuid(uuid);

	return gpu < 0 ? NVML_ERROR_NOT_FOUND : nvmlDeviceGetHandleByIndex_v2(gpu, device);
}

EXPORT(nvmlDeviceGetUUID, (const int *device, char *uuid, unsigned capacity))
{
	gpu_uuid_text(*device, uuid, capacity);
	return NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetName, (const int *device, char *name, unsigned capacity))
{
	snprintf(name, capacity, "%s", setting("name", *device, "Stand-in H100"));
	return NVML_SUCCESS;
}

static bool has_context(int gpu)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
	bool (*ask)(int gpu) = driver ? dlsym(driver, "standin_has_context") : NULL;

	return ask && ask(gpu);
}

/* It never has room for the list. */
EXPORT(nvmlDeviceGetComputeRunningProcesses_v3, (const int *device, unsigned *count, void *list))
{
	(void)list;
	*count = setting_number("processes", *device, 0);
	if (has_context(*device))
		*count += 1 + setting_number("late_processes", *device, 0);
	return *count ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetCurrentClocksEventReasons, (const int *device, unsigned long long *reasons))
{
	*reasons = setting_number("throttled", *device, 0) ? HARDWARE_THERMAL_SLOWDOWN : 0;
	return NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetC2cModeInfoV, (const int *device, unsigned *is_enabled))
{
	*is_enabled = setting_number("c2c", *device, 0);
	return NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetMaxPcieLinkGeneration, (const int *device, unsigned *generation))
{
	(void)device;
	*generation = 5;
	return NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetMaxPcieLinkWidth, (const int *device, unsigned *lanes))
{
	(void)device;
	*lanes = 16;
	return NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetCurrPcieLinkGeneration, (const int *device, unsigned *generation))
{
	return nvmlDeviceGetMaxPcieLinkGeneration(device, generation);
}

EXPORT(nvmlDeviceGetCurrPcieLinkWidth, (const int *device, unsigned *lanes))
{
	*lanes = setting_number("link_width", *device, 16);
	if (!has_context(*device))
		*lanes = setting_number("idle_link_width", *device, *lanes);
	return NVML_SUCCESS;
}

EXPORT(nvmlDeviceGetPerformanceState, (const int *device, unsigned *state))
{
	*state = setting_number("idle", *device, 0) && !has_context(*device) ? 8 : 0;
	return NVML_SUCCESS;
}

/* The domain, the bus and the device follow 16 bytes of text. */
EXPORT(nvmlDeviceGetPciInfo_v3, (const int *device, unsigned *words))
{
	words[4] = PCI_DOMAIN;
	words[5] = gpu_bus(*device);
	words[6] = 0;
	return NVML_SUCCESS;
}
