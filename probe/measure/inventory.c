/* SPDX-License-Identifier: Apache-2.0 */
#include "probe/measure/inventory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "copy/driver/context.h"
#include "copy/driver/driver.h"
#include "probe/measure/host.h"
#include "probe/measure/nvml.h"

static int start_cuda(struct ct_error *error)
{
	const char *failure = ct_driver_load();
	CUresult result;

	if (failure)
		return ct_fail(error, EX_UNAVAILABLE,
			       "no usable CUDA driver: %s; install NVIDIA's driver, or give the "
			       "container a GPU",
			       failure);
	if (ct_cuda.version < CT_CUDA_WITH_BATCH)
		return ct_fail(error, EX_UNAVAILABLE,
			       "the driver supports CUDA %s, and batched copies need 12.8; upgrade "
			       "the driver",
			       ct_cuda_text(ct_cuda.version).text);
	if (!ct_cuda.batch_12 && !ct_cuda.batch_13)
		return ct_fail(error, EX_UNAVAILABLE,
			       "libcuda.so.1 lacks cuMemcpyBatchAsync; reinstall the driver");
	result = ct_cuda.cuInit(0);
	switch (result) {
	case CUDA_SUCCESS:
		return 0;
	case CUDA_ERROR_NO_DEVICE:
		return ct_fail(error, EX_UNAVAILABLE,
			       "no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES");
	case CUDA_ERROR_SYSTEM_NOT_READY:
		return ct_fail(error, EX_TEMPFAIL,
			       "the GPUs are not ready (CUDA error 802); try again once "
			       "nvidia-fabricmanager is up");
	case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
		return ct_fail(error, EX_UNAVAILABLE,
			       "the kernel driver and libcuda do not match (CUDA error 803); "
			       "reboot to finish the driver upgrade");
	default:
		return ct_fail(error, EX_UNAVAILABLE,
			       "CUDA does not start: %s (error %d); check nvidia-smi and the "
			       "permissions of /dev/nvidia*",
			       ct_result_text(result), result);
	}
}

/* What all of a host's GPUs have in common. */
static struct ct_gpu describe_host(void)
{
	struct ct_gpu host = { .cuda = ct_cuda.version };

	ct_host_cpu(host.cpu, sizeof(host.cpu));
	if (!ct_nvml_driver_version(host.driver, sizeof(host.driver)))
		ct_host_driver_version(host.driver, sizeof(host.driver));
	return host;
}

void ct_inventory_list(struct ct_inventory *inventory)
{
	const struct ct_gpu host = describe_host();

	inventory->count = 0;
	for (unsigned index = 0; index < CT_MAX_GPUS; index++) {
		struct ct_gpu gpu = host;

		if (!ct_nvml_identify(index, &gpu))
			break;
		if (*gpu.name)
			inventory->gpus[inventory->count++] = gpu;
	}
}

static void describe_gpu(CUdevice device, struct ct_gpu *gpu)
{
	ct_device_identify(device, gpu);
	ct_cuda.cuDeviceGetPCIBusId(gpu->pci, sizeof(gpu->pci) - 1, device);
	for (char *digit = gpu->pci; *digit; digit++)
		*digit = (char)tolower((unsigned char)*digit);
	if (*gpu->uuid)
		ct_nvml_link_state(gpu);
}

static void list_answering(struct ct_inventory *inventory)
{
	for (unsigned index = 0; index < CT_MAX_GPUS; index++) {
		char *pci = inventory->answering[inventory->answering_count];

		if (!ct_nvml_address(index, pci, CT_PCI_BYTES))
			break;
		inventory->answering_count += *pci != '\0';
	}
}

int ct_inventory_take(struct ct_inventory *inventory, struct ct_error *error)
{
	int status = start_cuda(error), count = 0;
	struct ct_gpu host;

	inventory->count = inventory->answering_count = 0;
	if (status)
		return status;
	if (ct_cuda.cuDeviceGetCount(&count) || count == 0)
		return ct_fail(error, EX_UNAVAILABLE,
			       "no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES");

	host = describe_host();
	inventory->count = CT_MIN(count, CT_MAX_GPUS);
	for (int ordinal = 0; ordinal < inventory->count; ordinal++) {
		CUdevice device;

		inventory->gpus[ordinal] = host;
		if (ct_cuda.cuDeviceGet(&device, ordinal) == CUDA_SUCCESS)
			describe_gpu(device, &inventory->gpus[ordinal]);
	}
	/* A job must not wait for GPUs that it has hidden, which may hang. */
	if (!getenv("CUDA_VISIBLE_DEVICES"))
		list_answering(inventory);
	return 0;
}

int ct_inventory_ordinal(const struct ct_inventory *inventory, const struct ct_gpu *gpu)
{
	for (int ordinal = 0; ordinal < inventory->count; ordinal++)
		if (ct_uuid_compare(inventory->gpus[ordinal].uuid, gpu->uuid) == 0)
			return ordinal;
	return -1;
}
