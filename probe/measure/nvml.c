/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/nvml.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "policy/policy.h"

#define NVML_ERROR_INVALID_ARGUMENT 2
#define NVML_ERROR_INSUFFICIENT_SIZE 7

/* Hardware slowdown, software and hardware thermal slowdown, and the power brake. */
#define THROTTLED_REASONS (0x08ULL | 0x20ULL | 0x40ULL | 0x80ULL)

/* P0 to P2 are the performance states for compute. The higher ones save power. */
#define LAST_AWAKE_STATE 2

/* nvmlPciInfo_t, as nvmlDeviceGetPciInfo_v3 fills it in. */
struct pci_info {
	char legacy_bus_id[16];
	unsigned domain, bus, device, device_id, subsystem_id;
	char bus_id[32];
};

static void *symbol(const char *name)
{
	static void *library;
	static bool tried;

	if (!tried) {
		int (*init)(void);

		tried = true;
		library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
		init = library ? dlsym(library, "nvmlInit_v2") : NULL;
		if (!init || init() != 0)
			library = NULL;
	}
	return library ? dlsym(library, name) : NULL;
}

static void *find_device(const char *uuid)
{
	int (*get)(const char *uuid, void **device) = symbol("nvmlDeviceGetHandleByUUID");
	char slice[CT_UUID_BYTES];
	void *device = NULL;

	snprintf(slice, sizeof(slice), "MIG%s", uuid + strlen("GPU"));
	return get && (get(uuid, &device) == 0 || get(slice, &device) == 0) ? device : NULL;
}

/* Calls a function of the form int f(device, T *value). */
static bool ask(const char *function, const char *uuid, void *value)
{
	int (*get)(void *device, void *value) = symbol(function);
	void *device = find_device(uuid);

	return get && device && get(device, value) == 0;
}

/* As ask(). Where copies cross NVLink-C2C, as on a Grace host, PCIe figures say nothing of them. */
static bool ask_pcie(const char *function, const char *uuid, unsigned *value)
{
	unsigned has_c2c = 0;

	ask("nvmlDeviceGetC2cModeInfoV", uuid, &has_c2c);
	return !has_c2c && ask(function, uuid, value);
}

bool ct_nvml_driver_version(char *version, size_t capacity)
{
	int (*get)(char *version, unsigned capacity) = symbol("nvmlSystemGetDriverVersion");
	char text[96] = "";

	if (!get || get(text, sizeof(text) - 1) != 0)
		return false;
	ct_text_copy(version, capacity, text);
	return true;
}

bool ct_nvml_identify(unsigned index, struct ct_gpu *gpu)
{
	int (*get_device)(unsigned index, void **device) = symbol("nvmlDeviceGetHandleByIndex_v2");
	int (*get_uuid)(void *device, char *uuid, unsigned capacity) = symbol("nvmlDeviceGetUUID");
	int (*get_name)(void *device, char *name, unsigned capacity) = symbol("nvmlDeviceGetName");
	void *device;
	int result;

	if (!get_device || !get_uuid || !get_name)
		return false;
	result = get_device(index, &device);
	if (result == 0 && get_uuid(device, gpu->uuid, sizeof(gpu->uuid) - 1) == 0)
		get_name(device, gpu->name, sizeof(gpu->name) - 1);
	ct_text_clean(gpu->name);
	return result != NVML_ERROR_INVALID_ARGUMENT;
}

bool ct_nvml_address(unsigned index, char *pci, size_t capacity)
{
	int (*get_device)(unsigned index, void **device) = symbol("nvmlDeviceGetHandleByIndex_v2");
	int (*get_info)(void *device, struct pci_info *info) = symbol("nvmlDeviceGetPciInfo_v3");
	struct pci_info info;
	void *device;
	int result;

	*pci = '\0';
	if (!get_device || !get_info)
		return false;
	result = get_device(index, &device);
	if (result == 0 && get_info(device, &info) == 0)
		snprintf(pci, capacity, "%04x:%02x:%02x.0", info.domain, info.bus, info.device);
	return result != NVML_ERROR_INVALID_ARGUMENT;
}

static bool is_awake(const char *uuid)
{
	unsigned state;

	return ask("nvmlDeviceGetPerformanceState", uuid, &state) && state <= LAST_AWAKE_STATE;
}

void ct_nvml_link_state(struct ct_gpu *gpu)
{
	/* Asked before and after, since the GPU may be changing its state. */
	bool was_awake = is_awake(gpu->uuid);
	unsigned lanes;

	gpu->lanes_now = ask_pcie("nvmlDeviceGetCurrPcieLinkWidth", gpu->uuid, &lanes) ? lanes : 0;
	gpu->is_awake = was_awake && is_awake(gpu->uuid);
}

unsigned ct_nvml_process_count(const char *uuid)
{
	int (*list)(void *device, unsigned *count, void *processes) =
		symbol("nvmlDeviceGetComputeRunningProcesses_v3");
	void *device = find_device(uuid);
	unsigned count = 0;

	/* Given no room for the list, it says how much it needs. */
	return list && device && list(device, &count, NULL) == NVML_ERROR_INSUFFICIENT_SIZE ? count
											    : 0;
}

bool ct_nvml_is_throttled(const char *uuid)
{
	unsigned long long reasons = 0;

	return ask("nvmlDeviceGetCurrentClocksEventReasons", uuid, &reasons) &&
	       (reasons & THROTTLED_REASONS);
}

double ct_nvml_link_gb_s(const char *uuid)
{
	static const double lane_gb_s[] = { 0, 0.25, 0.5, 0.985, 1.969, 3.938, 7.563 };
	unsigned generation = 0, lanes = 0;

	/* The maximum, since an idle link drops to a lower speed. */
	if (!ask_pcie("nvmlDeviceGetMaxPcieLinkGeneration", uuid, &generation) ||
	    !ask_pcie("nvmlDeviceGetMaxPcieLinkWidth", uuid, &lanes) ||
	    generation >= CT_LENGTH(lane_gb_s))
		return 0;
	return lane_gb_s[generation] * lanes;
}

void ct_nvml_link_now(const char *uuid, size_t *generation, size_t *width)
{
	unsigned value;

	*generation = ask_pcie("nvmlDeviceGetCurrPcieLinkGeneration", uuid, &value) ? value : 0;
	*width = ask_pcie("nvmlDeviceGetCurrPcieLinkWidth", uuid, &value) ? value : 0;
}
